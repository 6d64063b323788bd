// What clicks and keys do, and keeping the view while the user is away.

const PICKING = {
  merge: "Choose the entry to merge it into.",
  before: "Choose the entry that it starts before.",
  after: "Choose the entry that it starts after.",
};
const MESSAGE_MILLISECONDS = 6000;
let messageTimer;
let savedText = null; // The corrections as they were last downloaded.

function choose(id) {
  view.chosenId = id;
  markChosenRow();
  drawChosen();
  $("#date").reset();
  readTypedDate();
  $("#chosen").scrollTop = 0;
  const row = chosenRow();
  if (!row) return;
  const across = (row.bar[0] - view.from) * 2 ** filters.zoom.value;
  if (across < 0 || across > 0.95) centreAxis(row.bar[0]);
  showInStory(row.citations[0] ?? {});
  keepChosenInView();
}

/** Only the story's own pane scrolls, or the row would move from under the pointer. */
function showInStory({ at, place }) {
  $("#told-in").textContent = place || "Source";
  const words = document.getElementById(`at${at}`);
  const pane = $("#told"),
    top = words ? words.offsetTop - pane.scrollTop : 0;
  if (words && (top < 0 || top + words.offsetHeight > pane.clientHeight)) pane.scrollTop += top - pane.clientHeight / 3;
}

const keepChosenInView = () => rowElements.get(view.chosenId)?.scrollIntoView({ block: "nearest" });

function centreAxis(place) {
  view.from = place - 0.4 / 2 ** filters.zoom.value;
  drawAxis();
}

/** Redraws after a change, and tells of it. */
function changed(text) {
  draw();
  say(isKept ? text : `${text} Save before you leave: this page cannot keep changes.`, "Undo", "undo");
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => view.picking || say(), MESSAGE_MILLISECONDS);
}

function change(action, row, value, other) {
  if (correctionLines().length >= DATA.most_corrections) {
    return say(`A file holds ${DATA.most_corrections.toLocaleString("en")} corrections. Take some back first.`);
  }
  correct(action, row, value, other);
  changed(`${capitalised(CHANGE_NAMES[action])}.`);
  if ([row.id, other?.id].includes(view.chosenId)) keepChosenInView();
}

function takeBack(lines) {
  revise(lines);
  changed("Taken back.");
}

function setPicking(kind) {
  view.picking = kind;
  drawChosen();
  say(PICKING[kind], "Cancel", "cancel");
  if (kind) (rowElements.get(view.chosenId) ?? $("#rows").firstElementChild)?.focus();
}

function pick(other) {
  const kind = view.picking,
    row = chosenRow();
  if (other.id === row.id || isDropped(other)) return say(`Choose another entry. ${PICKING[kind]}`, "Cancel", "cancel");
  view.picking = null;
  if (kind === "merge") view.chosenId = other.id;
  change(kind === "merge" ? "merge" : "order", row, kind, other);
}

function clearFilters() {
  for (const name of ["search", "person", "source", "status", "doubt"]) filters[name].value = "";
  refilter();
}

function refilter() {
  drawRows();
  drawChosen();
  keepChosenInView();
}

// What a button does, by its `data-act`. Each is given the button's data.
const ACTS = {
  keep({ id }) {
    const lines = linesOf(rowWith(id), "keep");
    if (lines.length) takeBack(lines);
    else change("keep", rowWith(id));
  },
  drop: ({ id }) => isDropped(rowWith(id)) || change("drop", rowWith(id)),
  restore: ({ id }) => takeBack(linesOf(rowWith(id), "drop")),
  takeBack: ({ line }) => takeBack([line]),
  reveal({ id }) {
    if (rowWith(id).kind === "entry" && !rowElements.has(id)) clearFilters();
    choose(id);
    rowElements.get(id)?.focus();
  },
  showInStory,
  showMinor() {
    filters.minor.checked = true;
    refilter();
  },
  undo() {
    undo();
    view.picking = null;
    draw();
    say();
  },
  cancel: () => setPicking(null),
};

document.addEventListener("click", (event) => {
  const { act, pick: kind } = event.target.dataset,
    id = event.target.closest(".row")?.dataset.id;
  if (event.detail > 1 && act !== "undo") return; // A second click would take back the first, or hit the next row.
  if (act) ACTS[act](event.target.dataset);
  else if (kind) setPicking(kind);
  else if (id && view.picking) pick(rowWith(id));
  else if (id) {
    choose(id);
    if (event.target.matches(".date") && matchMedia("(pointer: fine)").matches) $("#date").elements.typed.focus();
  }
});

$("#story").onclick = (event) => {
  const numbers = event.target.dataset.rows?.split(" ").map(Number) ?? [];
  const told = rows.filter((row) => row.kind !== "merged" && row.numbers.some((number) => numbers.includes(number)));
  const row = told.find((each) => each.kind === "entry") ?? told[0];
  if (row && view.picking) pick(row);
  else if (row) ACTS.reveal(row);
};

/** Shows how the typed date is read, and returns it in ISO 8601. A refusal is shown only if `isFinal`. */
function readTypedDate(isFinal) {
  const input = $("#date").elements.typed;
  let date, reading;
  try {
    date = typedDate(input.value);
    reading = writtenDate(date);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    reading = isFinal ? error.message : "";
  }
  $("#date-reading").value = reading;
  input.setAttribute("aria-invalid", Boolean(isFinal && !date));
  return date;
}

/** Returns the words in a form's field as an event's name, which is empty if they hold none. */
const typedWords = (form) => form.elements.words.value.replace(/[\s\u0085]+/g, " ").replace(/^ |[. ]+$/g, "");
const isName = (words) => /[\p{L}\p{N}]/u.test(words);

document.addEventListener("submit", (event) => event.preventDefault());
$("#date").oninput = () => readTypedDate();
$("#date").onsubmit = () => {
  const date = readTypedDate(true);
  if (!date) return;
  change("date", chosenRow(), date);
  choose(view.chosenId);
  rowElements.get(view.chosenId)?.focus();
};
$("#rename").onsubmit = () => {
  const words = typedWords($("#rename"));
  if (isName(words) && words !== chosenRow().text) change("rename", chosenRow(), words);
};
$("#add").onsubmit = () => {
  const words = typedWords($("#add"));
  if (!isName(words)) return;
  change("add", addedRow(words), words);
  $("#add").reset();
  choose(`+${words}`);
};

filters.search.oninput = refilter;
for (const name of ["person", "source", "status", "doubt", "minor"]) filters[name].onchange = refilter;
filters.zoom.oninput = () => {
  const isInView = (row) =>
    rowElements.get(row.id)?.getBoundingClientRect().top > $("#axis").getBoundingClientRect().top;
  centreAxis((chosenRow() ?? rows.find(isInView))?.bar[0] ?? 0);
};
$("#axis").onpointerdown = (event) => $("#axis").setPointerCapture(event.pointerId);
$("#axis").onpointermove = (event) => {
  if (!event.buttons) return;
  view.from -= event.movementX / $("#axis").clientWidth / 2 ** filters.zoom.value;
  drawAxis();
};
$("#undo").onclick = ACTS.undo;
$("#clear").onclick = clearFilters;
$("#close").onclick = () => choose(null);
$("#print").onclick = () => print();
$("#open-corrections").onclick = () => $("#corrections").showModal();
$("#done").onclick = () => $("#corrections").close();
$("#save").onclick = () => {
  savedText = $("#corrections textarea").value;
  const href = URL.createObjectURL(new Blob([savedText], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "corrections.txt" }).click();
};

function moveTo(made) {
  made?.focus();
  if (made && !view.picking) choose(made.dataset.id);
}

/** Returns what each key does with the focus on this element. */
function keysAt(target) {
  const first = $("#rows").firstElementChild,
    made = target.closest(".row");
  const leave = () => (view.picking ? setPicking(null) : rowElements.get(view.chosenId)?.focus());
  if (target === filters.search) return { Enter: () => moveTo(first), ArrowDown: () => moveTo(first) };
  if (target.closest("dialog")) return {};
  if (target.matches("input:not([type=checkbox], [type=range]), select")) return { Escape: leave };

  const keys = {
    "/": () => filters.search.focus(),
    u: ACTS.undo,
    Escape: () => (view.picking ? leave() : choose(null)),
  };
  const row = chosenRow(),
    setDate = () => $("#date").elements.typed.focus();
  if (row && !view.picking) {
    Object.assign(keys, { k: () => ACTS.keep(row), x: () => ACTS[isDropped(row) ? "restore" : "drop"](row) });
    if (!isDropped(row)) Object.assign(keys, { d: setDate, m: () => setPicking("merge") });
  }
  if (target === document.body) keys.ArrowDown = () => moveTo(rowElements.get(view.chosenId) ?? first);
  if (made) {
    keys.ArrowDown = () => moveTo(made.nextElementSibling);
    keys.ArrowUp = () => moveTo(made.previousElementSibling);
    keys.Home = () => moveTo(first);
    keys.End = () => moveTo($("#rows").lastElementChild);
  }
  if (made === target) {
    const { id } = made.dataset;
    keys.Enter = () => (view.picking ? pick(rowWith(id)) : id === view.chosenId ? setDate() : choose(id));
  }
  return keys;
}

document.onkeydown = (event) => {
  const keys = keysAt(event.target),
    key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const act = isChord ? key === "z" && !event.shiftKey && keys.u : keys[key];
  if (!act) return;
  event.preventDefault();
  act();
};

function addOptions(select, values, label = (value) => value) {
  const distinct = [...new Set(values)].filter(Boolean).sort((one, other) => one.localeCompare(other));
  select.append(...distinct.map((value) => new Option(label(value), value)));
  select.hidden = distinct.length < (select === filters.person ? 1 : 2);
}

const VIEW_KEY = `${STORAGE_KEY}:view`;
const SCROLLED = ["#sheet", "main", "#told"];

function storeView() {
  const values = [...filters].map((each) => (each.type === "checkbox" ? each.checked : each.value));
  const scrolls = SCROLLED.map((selector) => $(selector).scrollTop);
  store("sessionStorage", VIEW_KEY, { values, scrolls, chosenId: view.chosenId, from: view.from });
}

function start() {
  addOptions(
    filters.person,
    DATA.rows.flatMap((row) => row.names),
  );
  addOptions(
    filters.source,
    DATA.rows.flatMap((row) => row.sources),
  );
  addOptions(
    filters.status,
    DATA.rows.map((row) => row.status),
    capitalised,
  );
  $("#minor-choice").hidden = !DATA.rows.some((row) => row.kind === "minor");
  $("#axis-note").textContent = DATA.axis.note;

  const { values = [], scrolls = [], chosenId = null, from = 0 } = stored("sessionStorage", VIEW_KEY) ?? {};
  values.forEach((value, number) => (filters[number][typeof value === "boolean" ? "checked" : "value"] = value));
  for (const select of document.querySelectorAll("select")) select.selectedIndex = Math.max(select.selectedIndex, 0);
  Object.assign(view, { chosenId, from });
  drawAxis();
  draw();
  scrolls.forEach((top, number) => ($(SCROLLED[number]).scrollTop = top));
  new ResizeObserver(drawAxis).observe($("#axis"));
  if (DATA.remarks.some(([kind, text]) => kind === "Note" && text.startsWith("The correction "))) {
    $("#notes").open = true;
    say("The last run could not use some of your corrections. The notes under the table say why.", "Close", "cancel");
  }
}

addEventListener("pagehide", storeView);
addEventListener("beforeunload", (event) => {
  if (!isKept && changeCount() && savedText !== $("#corrections textarea").value) event.preventDefault();
});
// Another tab has the same document open.
addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY || event.storageArea !== localStorage) return;
  review = storedReview();
  earlierReviews.length = 0;
  draw();
});
start();
