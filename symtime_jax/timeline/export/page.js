const byId = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll(".row")];
const texts = rows.map((row) => row.textContent.toLowerCase());
const DATE = "-?\\d\\d[\\dX]{2}(-\\d\\d){0,2}(T\\d\\d:\\d\\d\\S*)?|T\\d\\d:\\d\\d\\S*";
let chosen = rows[0];

function choose(row) {
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  chosen.tabIndex = -1;
  chosen = row;
  row.tabIndex = 0;
  const twins = document.querySelectorAll(`[data-event="${row.dataset.event}"]`);
  for (const element of twins) element.classList.add("lit");
  const parts = [".name", ".when", ".details", ".cited"].map((part) => row.querySelector(part).cloneNode(true));
  byId("chosen").replaceChildren(...parts);
  // Only the text's own pane scrolls, or the bar would move from under the pointer.
  const pane = byId("told"), words = twins[1];
  const top = words ? words.offsetTop - pane.scrollTop : 0;
  if (words && (top < 0 || top + words.offsetHeight > pane.clientHeight)) pane.scrollTop += top - pane.clientHeight / 3;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  rows.forEach((row, number) => {
    const isWanted = !byId("doubtful").checked || row.matches(".doubtful");
    row.hidden = !(isWanted && words.every((word) => texts[number].includes(word)));
  });
  const shown = rows.filter((row) => !row.hidden);
  byId("count").value = `${shown.length} of ${rows.length} events`;
  if (chosen.hidden && shown.length) choose(shown[0]);
}

function showFields() {
  const action = byId("action").value, value = byId("value"), other = byId("other");
  value.hidden = value.disabled = !["date", "rename", "add"].includes(action);
  value.placeholder = action === "date" ? "2024-03-11T14:00" : "The event";
  value.pattern = action === "date" ? DATE : ".*\\S.*";
  other.hidden = !["before", "after", "merge"].includes(action);
  if (!other.hidden && !other.length) {
    other.append(...rows.map((row) => new Option(row.querySelector(".name").textContent, row.dataset.name)));
  }
}

function correction() {
  const name = chosen.dataset.name, value = byId("value").value.trim(), other = byId("other").value;
  return {
    date: `date ${name} ${value}`,
    before: `order ${name} before ${other}`,
    after: `order ${name} after ${other}`,
    rename: `rename ${name} to ${JSON.stringify(value)}`,
    merge: `merge ${name} into ${other}`,
    drop: `drop ${name}`,
    add: `add ${JSON.stringify(value)}`,
  }[byId("action").value];
}

byId("search").oninput = byId("doubtful").onchange = filter;
byId("table").onchange = (event) => byId("chart").classList.toggle("table", event.target.checked);
byId("zoom").oninput = (event) => byId("chart").style.setProperty("--zoom", 2 ** event.target.value);
byId("action").onchange = showFields;
byId("chart").addEventListener("focusin", (event) => event.target.matches(".row") && choose(event.target));
byId("story").onclick = (event) => rows[event.target.dataset.event]?.focus();

byId("correct").onsubmit = (event) => {
  event.preventDefault();
  const lines = byId("corrections");
  lines.value = `${lines.value.trim()}\n${correction()}\n`.trimStart();
  byId("value").value = "";
  if (byId("action").value !== "add") chosen.classList.add("corrected");
};

byId("save").onclick = () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["# symtime corrections, version 1\n", byId("corrections").value]));
  link.download = "corrections.txt";
  link.click();
};

document.onkeydown = (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    byId("search").focus();
  } else if (!event.target.matches(".row")) {
    return;
  } else if (event.key === "Enter") {
    byId("correcting").open = true;
    byId("action").focus();
  } else {
    const shown = rows.filter((row) => !row.hidden), place = shown.indexOf(chosen);
    const next = shown[{ ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: shown.length - 1 }[event.key]];
    if (!next) return;
    next.focus();
  }
  event.preventDefault();
};

filter();
showFields();
