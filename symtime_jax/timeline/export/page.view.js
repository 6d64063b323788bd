// Drawing the page from the reviewed rows, the filters and the choice. The document's words only ever become text nodes.

const $ = (selector) => document.querySelector(selector);
const filters = $("#filters").elements;
const rowElements = new Map(); // By the row's id.
const view = { chosenId: null, from: 0, picking: null }; // `from` is the place at the left edge of the axis.
let rows = [];

const DOUBT_FILTERS = {
  doubtful: (row) => row.doubt,
  unstated: (row) => !row.date || row.basis !== "stated",
  unreviewed: (row) => !row.lines.length || row.id === view.chosenId,
  yours: (row) => row.lines.length,
};

const rowWith = (id) => rows.find((row) => row.id === id);
const chosenRow = () => rowWith(view.chosenId);
const isDropped = (row) => row.isStruck || row.kind === "dropped";
const counted = (count, one, several = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** Makes an element from a tag with its classes, such as "span.note", and those children that are not empty. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  made.append(...children.flat().filter(Boolean));
  return made;
}

function button(kind, label, data) {
  const made = element(kind, label);
  Object.assign(made.dataset, data);
  return made;
}

/** Returns a pattern for each searched word, in which straight and curly quotation marks are alike. */
function searchPatterns() {
  const words = filters.search.value.split(/\s+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.map((word) => new RegExp(word.replace(/['‘’]/g, "['‘’]").replace(/["“”]/g, '["“”]'), "i"));
}

function withHits(text, patterns) {
  if (!patterns.length || !text) return text;
  const pieces = text.split(new RegExp(`(${patterns.map((each) => each.source).join("|")})`, "i"));
  return pieces.map((piece, number) => (number % 2 ? element("mark", piece) : piece));
}

function passesFilters(row, patterns) {
  const { person, source, status, doubt } = filters;
  const quoted = row.citations.flatMap(({ quotation, place }) => [quotation, place]);
  const words = patterns.length ? [row.text, row.when, row.date, row.caveat, ...row.names, ...quoted].join("\n") : "";
  return (
    (!person.value || row.names.includes(person.value)) &&
    (!source.value || row.sources.includes(source.value)) &&
    (!status.value || row.status === status.value) &&
    (!doubt.value || DOUBT_FILTERS[doubt.value](row)) &&
    patterns.every((pattern) => pattern.test(words))
  );
}

function draw() {
  rows = reviewedRows();
  fillBars(rows);
  if (["merged", undefined].includes(chosenRow()?.kind)) view.chosenId = view.picking = null;
  drawRows();
  drawChosen();
  drawRemarks();
  drawCorrections();
}

function drawRows() {
  const patterns = searchPatterns(),
    hadFocus = $("#rows").contains(document.activeElement);
  const passing = rows.filter((row) => passesFilters(row, patterns));
  const isListed = (row) => row.kind === "entry" || (row.kind === "minor" && filters.minor.checked);
  const earlier = new Map(rowElements);
  rowElements.clear();
  for (const row of passing.filter(isListed)) {
    const content = JSON.stringify([row, filters.search.value]);
    const made = earlier.get(row.id)?.content === content ? earlier.get(row.id) : rowElement(row, patterns);
    rowElements.set(row.id, Object.assign(made, { content }));
  }
  setChildren($("#rows"), [...rowElements.values()]);
  markChosenRow();
  if (hadFocus) rowElements.get(view.chosenId)?.focus({ preventScroll: true });
  drawCounts(passing);
}

/** Leaves alone the children that are in place already, since laying out a long table again is slow. */
function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function rowElement(row, patterns) {
  const isUnexplained = (pattern) => !pattern.test(`${row.text} ${row.when} ${row.caveat}`);
  const hit = row.citations.find(({ quotation }) =>
    patterns.some((each) => isUnexplained(each) && each.test(quotation)),
  );
  const track = element("div", element("i.range"), element("i.bar"));
  ["left", "right", "low", "high"].forEach((edge, number) => track.style.setProperty(`--${edge}`, row.bar[number]));
  const states = [row.kind, row.basis, row.doubt && "doubtful", row.isStruck && "struck", !row.date && "undated"];
  const made = element(
    ["tr.row", ...states.filter(Boolean)].join("."),
    element(
      "td.when",
      element("span.date", withHits(row.when, patterns)),
      row.note && element("span.note", row.note),
      doubtTag(row),
    ),
    element(
      "td.event",
      row.caveat && [element("span.tag.caveat", withHits(row.caveat, patterns)), " "],
      element("span.name", withHits(row.text, patterns)),
      row.cited && [" ", element("cite", row.cited)],
      changeTags(row),
      hit && element("q", withHits(hit.quotation, patterns)),
    ),
    element(
      "td.cited",
      [...new Set(row.citations.map(({ place }) => place))].map((place) => element("div", place)),
    ),
    element("td.track", track),
    element("td.actions", reviewButtons(row)),
  );
  made.dataset.id = row.id;
  for (const each of [made, ...made.lastChild.children]) each.tabIndex = -1;
  return made;
}

const doubtTag = (row) =>
  row.doubt && element(`span.tag.${row.doubt === "disputed" ? "disputed" : "doubt"}`, row.doubt);

function changeTags(row) {
  const changes = [...new Set(row.lines.map((line) => CHANGE_NAMES[actionOf(line)]))];
  const tags = [];
  if (changes.length) tags.push(" ", element("span.tag.yours", `${capitalised(changes.join(", "))} by you`));
  if (row.awaitsRun) tags.push(" ", element("span.tag.awaiting", "Updated by the next run"));
  return tags;
}

function reviewButtons(row) {
  if (isDropped(row)) return [button("button", "Restore", { act: "restore", id: row.id })];
  const keep = button("button", row.kind === "minor" ? "Promote" : "Keep", { act: "keep", id: row.id });
  keep.setAttribute("aria-pressed", linesOf(row, "keep").length > 0);
  return row.kind === "minor" ? [keep] : [keep, button("button", "Drop", { act: "drop", id: row.id })];
}

/** The Tab key stops at only one row, and its buttons. */
function markChosenRow() {
  const stop = rowElements.get(view.chosenId) ?? $("#rows").firstElementChild;
  for (const [id, made] of rowElements) {
    made.classList.toggle("lit", id === view.chosenId);
    if (made !== stop && made.tabIndex < 0) continue;
    for (const each of [made, ...made.lastChild.children]) each.tabIndex = made === stop ? 0 : -1;
  }
}

function drawCounts(passing) {
  const isEntry = (row) => row.kind === "entry" && !row.isStruck;
  const entries = rows.filter(isEntry),
    doubtful = entries.filter((row) => row.doubt).length;
  const sources = [...new Set(entries.flatMap((row) => row.sources))].filter(Boolean);
  const parts = [counted(entries.length, "entry", "entries"), doubtful && `${doubtful} in doubt or disputed`];
  parts.push(sources.length > 1 ? counted(sources.length, "source") : sources[0] !== document.title && sources[0]);
  $("#summary").textContent = parts.filter(Boolean).join(" · ");

  const selected = ["person", "source", "status", "doubt"].map((name) => filters[name]).filter((each) => each.value);
  const terms = selected.map((each) => each.selectedOptions[0].text);
  if (filters.search.value.trim()) terms.push(`“${filters.search.value.trim()}”`);
  const unlisted = filters.minor.checked ? 0 : passing.filter((row) => row.kind === "minor").length;
  $("#filtered").hidden = !terms.length;
  $("#filtered span").replaceChildren(
    `Showing ${passing.filter(isEntry).length} of ${counted(entries.length, "entry", "entries")}: ${terms.join(", ")}. `,
    unlisted ? button("button.link", `Show ${counted(unlisted, "minor mention")}`, { act: "showMinor" }) : "",
  );
}

function drawAxis() {
  const zoom = 2 ** filters.zoom.value,
    width = 1 / zoom;
  view.from = Math.min(Math.max(view.from, 0), 1 - width);
  $("#chart").style.setProperty("--zoom", zoom);
  $("#chart").style.setProperty("--from", view.from);
  const ticks = ticksBetween(view.from, view.from + width, Math.max($("#axis").clientWidth, 2 * TICK_PIXELS));
  const marks = [...ticks, ...DATA.axis.folds.map((place) => ({ place }))].map(({ place, label }) => {
    const mark = label ? element("span.tick", label) : element("span.fold", "≈");
    mark.style.setProperty("--left", place);
    return mark;
  });
  $("#axis").replaceChildren(...marks);
}

const quotation = ({ quotation, place }) => element("blockquote", element("q", quotation), " ", element("cite", place));

/** A click on its source shows the words in the story. */
function linkedQuotation({ quotation, place, at }) {
  const label = place || "Show in the text",
    isInStory = Number.isInteger(at);
  const source = isInStory ? button("button.link", label, { act: "showInStory", at, place }) : place;
  return element("blockquote", element("q", quotation), " ", element("cite", source));
}

function drawChosen() {
  const row = chosenRow();
  $("#chosen").hidden = !row;
  $("#welcome").hidden = Boolean(row);
  $("#told-in").textContent = row?.citations[0]?.place || "Source";
  document.body.classList.toggle("has-chosen", Boolean(row));
  document.body.classList.toggle("picking", Boolean(view.picking));
  for (const words of document.querySelectorAll("#story .lit")) words.classList.remove("lit");
  if (!row) return;
  for (const words of storyWordsOf(row)) words.classList.add("lit");
  const conflicts = DATA.conflicts.filter((conflict) => conflict.rows.some((number) => row.numbers.includes(number)));
  $("#facts").replaceChildren(
    element(
      "div",
      element("p.when", element("span.date", row.when), row.note && ` (${row.note})`, " ", doubtTag(row)),
      element("h2", row.caveat && [element("span.tag.caveat", row.caveat), " "], row.text),
      row.citations.map(linkedQuotation),
      conflicts.map((conflict) => element("p.conflict", conflict.problem)),
      row.reason && element("p.details", `${capitalised(row.basis)}: ${row.reason}`),
      row.details && element("p.details", row.details),
      row.names.length > 0 && element("p.details", `Names: ${row.names.join(", ")}`),
      !rowElements.has(row.id) && element("p.details", whyUnlisted(row), " ", reviewButtons(row)),
    ),
  );
  $("#editor").hidden = isDropped(row);
  $("#rename").elements.words.value = row.text;
  $("#changes").replaceChildren(...row.lines.map(lineItem));
}

function whyUnlisted(row) {
  return (
    { minor: "This is a minor mention.", dropped: "You dropped this." }[row.kind] ?? "The filters hide this entry."
  );
}

const storyWordsOf = (row) =>
  row.numbers.flatMap((number) => [...document.querySelectorAll(`[data-rows~="${number}"]`)]);

function lineItem(line) {
  const remove = button("button.link", "Take back", { act: "takeBack", line });
  return element(APPLIED.has(line) ? "li" : "li.new", element("code", line), remove);
}

function drawList(selector, title, items) {
  $(selector).hidden = !items.length;
  $(`${selector} summary`).textContent = title;
  $(`${selector} ul`).replaceChildren(...items);
}

function conflictItem({ problem, citations, rows: numbers, settled }) {
  const named = rows.filter((row) => row.kind !== "merged" && row.numbers.some((number) => numbers.includes(number)));
  const links = named.map((row) => button("button.link", `→ ${row.text}`, { act: "reveal", id: row.id }));
  return element("li", settled && "Settled by you: ", problem, citations.map(quotation), links);
}

function drawRemarks() {
  const texts = (kind) => DATA.remarks.filter((remark) => remark[0] === kind).map((remark) => element("li", remark[1]));
  const dropped = rows.filter(isDropped).map((row) => element("li", row.text, " ", reviewButtons(row)));
  const notes = texts("Note"),
    denied = texts("Did not happen");
  const settled = DATA.conflicts.filter((conflict) => conflict.settled).length;
  const conflictsTitle = counted(DATA.conflicts.length, "conflict") + (settled ? `, ${settled} settled by you` : "");
  drawList("#conflicts", conflictsTitle, DATA.conflicts.map(conflictItem));
  drawList("#dropped", `Dropped by you (${dropped.length})`, dropped);
  drawList("#notes", `Notes (${notes.length})`, notes);
  drawList("#denied", `Denied or only supposed (${denied.length})`, denied);
  // A closed <details> does not print what it holds.
  const printed = Object.entries({ Conflicts: DATA.conflicts.map(conflictItem), Notes: texts("Note") });
  const sections = printed
    .filter(([, items]) => items.length)
    .map(([title, items]) => [element("h2", title), element("ul", items)]);
  $("#printed-remarks").replaceChildren(...sections.flat());
}

function drawCorrections() {
  const lines = correctionLines();
  $("#undo").disabled = !(changeCount() || earlierReviews.length);
  $("#open-corrections").textContent = changeCount()
    ? `Save ${counted(changeCount(), "change")}…`
    : `Corrections (${lines.length})`;
  $("#open-corrections").classList.toggle("primary", changeCount() > 0);
  $("#corrections ul").replaceChildren(
    ...(lines.length ? lines.map(lineItem) : [element("li", "There are none yet.")]),
  );
  $("#corrections textarea").value = [DATA.header, ...lines, ""].join("\n");
  $("#unkept").hidden = isKept;
}

/** Shows a line at the foot, with a button for one of the `ACTS`. With no text, hides it. */
function say(text, label = "", act = "") {
  $("#message").hidden = !text;
  $("#message span").textContent = text ?? "";
  $("#message button").textContent = label;
  $("#message button").dataset.act = act;
}
