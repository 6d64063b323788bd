// The axis: where a date lies on it, and which ticks fit in the part that is in view. A place is a share of the axis.

const CALENDAR = DATA.axis.calendar;
const TICK_PIXELS = 52;
const SHORT_BAR = 0.01;
// The steps between round times, from the longest. Those in years and months are not a fixed number of seconds.
const TICK_STEPS = [
  ...[1000, 100, 10, 5, 1].map((years) => ({ months: 12 * years })),
  { months: 3 },
  { months: 1 },
  ...[86400, 21600, 3600, 900, 300, 60, 15, 1].map((seconds) => ({ seconds })),
];

function interpolated(value, from, to) {
  const next = from.findIndex((each) => each > value);
  if (next <= 0) return next ? to.at(-1) : to[0];
  return to[next - 1] + ((value - from[next - 1]) / (from[next] - from[next - 1])) * (to[next] - to[next - 1]);
}

/** A time outside the calendar's is put in the margin on its side. */
function placeOf(second) {
  const { seconds, places } = CALENDAR;
  if (second < seconds[0]) return 0;
  return second > seconds.at(-1) ? (1 + places.at(-1)) / 2 : interpolated(second, seconds, places);
}

/** Gives a bar to each row that has none: by its date, or else just after the row before it. */
function fillBars(rows) {
  let previous = 0;
  for (const row of rows) {
    const date = row.date && fromIso(row.date);
    if (!row.bar && date && CALENDAR?.has_days === (date.year !== undefined)) {
      const [left, right] = [secondsOf, secondsAfter].map((edge) => placeOf(edge(date, CALENDAR.zone)));
      row.bar = [left, right, left, left];
    }
    row.bar ??= [previous + SHORT_BAR, previous + 2 * SHORT_BAR, previous, previous];
    if (row.kind === "entry") previous = Math.min(row.bar[0], 1 - 2 * SHORT_BAR);
  }
}

/** Returns {place, label} for the ticks from place `from` to `to`, spaced to be read in this many pixels. */
function ticksBetween(from, to, pixels) {
  if (!CALENDAR)
    return [
      { place: from, label: "earlier" },
      { place: to - (36 * (to - from)) / pixels, label: "later" },
    ];
  const { seconds, places } = CALENDAR;
  const gap = (TICK_PIXELS * (to - from)) / pixels,
    last = Math.min(to - 0.9 * gap, places.at(-1));
  const ticks = [];
  for (let place = Math.max(from, places[0]); place <= last; place = ticks.at(-1).place + gap) {
    const [low, high] = [place, Math.min(place + 0.4 * gap, last)].map((edge) => interpolated(edge, places, seconds));
    const second = outOfShortFold(roundestBetween(Math.ceil(low - 1e-3), high), 3 * gap);
    if (placeOf(second) > last + 0.05 * gap) break;
    ticks.push({ place: Math.max(place, placeOf(second)), label: tickLabel(second) });
  }
  // Zoomed in beyond the dates or within one second, the nearest time is still told.
  return ticks.length ? ticks : [{ place: from, label: edgeLabel(from) }];
}

/** A time within a folded stretch says nothing of the bars beside it, so its tick moves to where the stretch ends. */
function outOfShortFold(second, longest) {
  const { seconds, places } = CALENDAR,
    next = seconds.findIndex((each) => each >= second);
  const isFolded = DATA.axis.folds.some((fold) => places[next - 1] < fold && fold < places[next]);
  return isFolded && places[next] - places[next - 1] < longest ? seconds[next] : second;
}

function edgeLabel(place) {
  const { seconds, places } = CALENDAR;
  const side = place < places[0] ? "before " : place > places.at(-1) ? "after " : "";
  return side + tickLabel(Math.floor(interpolated(place, places, seconds)));
}

function roundestBetween(low, high) {
  const { year, month } = dateAt(low - 1);
  for (const { months, seconds } of TICK_STEPS) {
    const monthCount = Math.ceil((12 * year + month) / months) * months;
    const round = seconds ? Math.ceil(low / seconds) * seconds : secondsOf({ year: 0, month: monthCount + 1 });
    if (round <= high) return round;
  }
  return low;
}

function tickLabel(seconds) {
  const { year, month, day, hour, minute, second } = dateAt(seconds);
  const clock = `${padded(hour)}:${padded(minute)}${second ? `:${padded(second)}` : ""}`;
  if (!CALENDAR.has_days) return clock;
  const dayLabel = `${day} ${DATA.months[month - 1].slice(0, 3)}`;
  if (hour || minute || second) return `${clock}\n${dayLabel}\n${writtenYear(year)}`;
  return month === 1 && day === 1 ? writtenYear(year) : `${dayLabel}\n${writtenYear(year)}`;
}
