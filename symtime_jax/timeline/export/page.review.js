// The user's corrections: making them, taking them back, keeping them over a reload, and the rows that they give.
// `review.added` has the changes made here, each {line, action, id, otherId, value}. `review.withdrawn` has the lines
// that the last run applied and that the user has taken back since.

const APPLIED = new Set(DATA.corrections);
const STORAGE_KEY = `symtime:${DATA.key}`;
const CHANGE_NAMES = {
  date: "dated",
  order: "ordered",
  add: "added",
  rename: "renamed",
  merge: "merged",
  keep: "kept",
  drop: "dropped",
};

const HAS_LOST_STORAGE = Boolean(stored("sessionStorage", STORAGE_KEY) && !stored("localStorage", STORAGE_KEY));

const earlierReviews = [];
let review = storedReview();
let isKept = storeReview(); // Also forgets what the last run has applied.

/** A sandboxed frame, such as a notebook's, throws on any use of storage. */
function stored(area, key) {
  try {
    return JSON.parse(window[area].getItem(key));
  } catch {
    return null;
  }
}

function store(area, key, value) {
  try {
    window[area].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** Now and then Chromium gives a reloaded file an empty localStorage that it will not keep. So the tab has a copy. */
function storedReview() {
  const [shared, own] = ["localStorage", "sessionStorage"].map((area) => stored(area, STORAGE_KEY));
  const latest = !shared || own?.changedAt > shared.changedAt ? own : shared;
  const { added = [], withdrawn = [], changedAt = 0 } = latest ?? {};
  return {
    added: added.filter(({ line }) => !APPLIED.has(line)),
    withdrawn: withdrawn.filter((line) => APPLIED.has(line)),
    changedAt,
  };
}

/** Returns whether the review will outlast this tab. */
function storeReview() {
  store("sessionStorage", STORAGE_KEY, review);
  return store("localStorage", STORAGE_KEY, review) && !HAS_LOST_STORAGE;
}

function setReview(next) {
  review = { ...next, changedAt: Date.now() };
  isKept = storeReview();
}

const actionOf = (line) => line.split(/\s/, 1)[0].toLowerCase();
const changeCount = () => review.added.length + review.withdrawn.length;

/** Returns the lines of the corrections file: those of the last run that still stand, and then the new ones. */
function correctionLines() {
  return [
    ...DATA.corrections.filter((line) => !review.withdrawn.includes(line)),
    ...review.added.map(({ line }) => line),
  ];
}

/** Takes some lines back and makes a change, if one is given, as one step that can be undone. */
function revise(takenBack, change) {
  const gone = review.added
    .filter(({ line, action }) => action === "add" && takenBack.includes(line))
    .map(({ id }) => id);
  const stands = ({ line, id, otherId }) => !(takenBack.includes(line) || gone.includes(id) || gone.includes(otherId));
  const added = review.added.filter(stands);
  const withdrawn = new Set([...review.withdrawn, ...takenBack.filter((line) => APPLIED.has(line))]);
  if (change && APPLIED.has(change.line)) withdrawn.delete(change.line);
  else if (change && !added.some(({ line }) => line === change.line)) added.push(change);
  earlierReviews.push(review);
  setReview({ added, withdrawn: [...withdrawn] });
}

/** After a reload there are no earlier steps, and the last change is taken back. */
function undo() {
  const { added, withdrawn } = review;
  const withoutLast = added.length
    ? { added: added.slice(0, -1), withdrawn }
    : { added, withdrawn: withdrawn.slice(0, -1) };
  setReview(earlierReviews.pop() ?? withoutLast);
}

const linesOf = (row, action) => row.lines.filter((line) => actionOf(line) === action);

/** Corrects a row. `value` is the date, the new name, or "before" or "after", and `other` is the second row. */
function correct(action, row, value, other) {
  const rest = {
    date: ` ${value}`,
    rename: ` to ${JSON.stringify(value)}`,
    merge: ` into ${other?.name}`,
    order: ` ${value} ${other?.name}`,
  };
  const replaced = {
    date: linesOf(row, "date"),
    rename: linesOf(row, "rename").filter((line) => !APPLIED.has(line)), // The row's name rests on an applied one.
    order: linesOf(row, "order").filter((line) => other?.lines.includes(line)),
    keep: linesOf(row, "drop"),
    drop: linesOf(row, "keep"),
  };
  const line = `${action} ${row.name}${rest[action] ?? ""}`;
  revise(replaced[action] ?? [], { line, action, id: row.id, otherId: other?.id, value });
}

function addedRow(words) {
  return {
    id: `+${words}`,
    name: JSON.stringify(words),
    text: words,
    kind: "entry",
    when: "Undated",
    note: "placed by the next run",
    basis: "corrected",
    status: "happened",
    caveat: "Implied, not told",
    names: [],
    sources: [],
    citations: [],
    lines: [],
  };
}

/** Returns the rows as the review leaves them, in their order. `numbers` are a row's own and those merged into it. */
function reviewedRows() {
  const rows = DATA.rows.map((row, number) => {
    const lines = row.lines.filter((line) => !review.withdrawn.includes(line));
    const isRestored = row.kind === "dropped" && !lines.some((line) => actionOf(line) === "drop");
    const awaitsRun = row.lines.some((line) => !lines.includes(line) && actionOf(line) !== "keep");
    return { ...row, lines, numbers: [number], kind: isRestored ? "entry" : row.kind, awaitsRun };
  });
  const byId = new Map(rows.map((row) => [row.id, row]));
  for (const change of review.added) {
    if (change.action === "add" && !byId.has(change.id)) {
      rows.push({ ...addedRow(change.value), numbers: [] });
      byId.set(change.id, rows.at(-1));
    }
    const row = byId.get(change.id),
      other = byId.get(change.otherId);
    if (!row || (change.otherId && !other)) continue; // This run lacks its event. The line is still saved.
    for (const named of [row, other]) named?.lines.push(change.line);
    if (row.kind === "minor" && change.action !== "drop") row.kind = "entry";
    if (other?.kind === "minor") other.kind = "entry";
    EFFECTS[change.action]?.(rows, row, change.value, other);
  }
  return rows;
}

const EFFECTS = {
  drop(rows, row) {
    row.isStruck = true;
  },
  rename(rows, row, words) {
    row.text = words[0].toUpperCase() + words.slice(1);
  },
  date(rows, row, date) {
    Object.assign(row, { date, when: writtenDate(date), note: "corrected", basis: "corrected" });
    Object.assign(row, { doubt: "", reason: "", details: "", bar: null, awaitsRun: false });
    moveToItsDate(rows, row);
  },
  order(rows, row, side, other) {
    const [from, to] = [rows.indexOf(row), rows.indexOf(other)];
    if (side === "before" ? from < to : from > to) return;
    rows.splice(to, 0, ...rows.splice(from, 1));
    if (!row.date) Object.assign(row, { note: "", basis: "corrected", doubt: "", reason: "", details: "", bar: null });
  },
  merge(rows, row, value, other) {
    row.kind = "merged";
    for (const part of ["names", "sources", "lines", "numbers"])
      other[part] = [...new Set([...other[part], ...row[part]])];
    const isNew = (citation) =>
      !other.citations.some((each) => each.quotation === citation.quotation && each.place === citation.place);
    other.citations = [...other.citations, ...row.citations.filter(isNew)];
    other.cited = [...new Set([other.cited, row.cited])].filter(Boolean).join("; ");
    if (row.date && !other.date) {
      for (const part of ["date", "when", "note", "basis", "doubt", "reason", "bar"]) other[part] = row[part];
      moveToItsDate(rows, other);
    }
  },
};

/** Moves a row by as little as puts it after every entry with an earlier date, and before every one with a later. */
function moveToItsDate(rows, row) {
  const zone = DATA.axis.calendar?.zone,
    date = fromIso(row.date);
  const [start, end] = [secondsOf(date, zone), secondsAfter(date, zone)];
  const from = rows.indexOf(row);
  rows.splice(from, 1);
  const dates = rows.map((each) => {
    const its = each.kind === "entry" && each.date && fromIso(each.date);
    return its && (its.year === undefined) === (date.year === undefined) ? its : null;
  });
  const lastEarlier = dates.findLastIndex((its) => its && secondsAfter(its, zone) <= start);
  const firstLater = dates.findIndex((its) => its && secondsOf(its, zone) >= end);
  rows.splice(Math.max(lastEarlier + 1, firstLater < 0 ? from : Math.min(from, firstLater)), 0, row);
}
