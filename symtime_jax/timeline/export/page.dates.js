// Dates: reading them as people type them, and writing them as `written_dates.py` does.
// A date is {year, month, day, hour, minute, second, zone, vague}. What is not known is undefined, `zone` is in seconds
// east of Greenwich, and `vague` counts the unknown figures of a decade's or a century's year.

const ISO = /^(?:(-?\d\d[\dX]{2})(?:-(\d\d)(?:-(\d\d))?)?)?(?:T(\d\d):(\d\d)(?::(\d\d))?(Z|[+-]\d\d:\d\d)?)?$/;
const CLOCK =
  /(?:^|[\s,]+(?:at\s+)?|(?<=\d)t)(\d\d?)(?=:|\s*[ap]\.?m)(?::(\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?m\.?)?\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::\d\d)?)?$/;
const CLOCK_FIRST = /^(\d\d?(?::\d\d)*\s*[ap]\.?m\.?|\d\d?(?::\d\d)+),?\s+(?:on\s+)?(.*\d{4}.*)$/;
const WEEKDAY = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?[\s,.]+/;
const STAND_IN_DAY = { year: 2000, month: 1, day: 3 }; // On which `Moment` puts a clock time that has no day.
const HOW_TO_TYPE = "Write a date as 7 April 2025, April 2025 or 2025-04-07 09:00.";

const number = (figures) => (figures === undefined ? undefined : Number(figures));
const padded = (value, width = 2) => String(value).padStart(width, "0");

function zoneOf(text) {
  if (!text) return undefined;
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d+)(?::(\d\d))?/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (hours * 3600 + minutes * 60);
}

function fromIso(iso) {
  const [, year, month, day, hour, minute, second, zone] = ISO.exec(iso) ?? [];
  const parts = Object.entries({ year: year?.replaceAll("X", "0"), month, day, hour, minute, second });
  const figures = Object.fromEntries(parts.map(([name, part]) => [name, number(part)]));
  return { ...figures, zone: zoneOf(zone), vague: year?.match(/X/g)?.length ?? 0 };
}

function toIso({ year, month, day, hour, minute, second, zone, vague }) {
  let iso = "";
  if (year !== undefined)
    iso = (year < 0 ? "-" : "") + padded(Math.abs(year), 4).slice(0, 4 - vague) + "X".repeat(vague);
  for (const part of [month, day]) if (part) iso += `-${padded(part)}`;
  if (hour === undefined) return iso;
  iso += `T${padded(hour)}:${padded(minute)}` + (second === undefined ? "" : `:${padded(second)}`);
  if (zone === undefined) return iso;
  const minutes = Math.abs(zone) / 60;
  return `${iso}${zone < 0 ? "-" : "+"}${padded(Math.floor(minutes / 60))}:${padded(minutes % 60)}`;
}

/** Returns typed words as a date in ISO 8601. Throws a RangeError that says why, if they are none. */
function typedDate(typed) {
  const words = plainWords(typed);
  const clock = CLOCK.exec(words);
  const dayWords = words.slice(0, clock?.index).replace(WEEKDAY, "");
  const date = { vague: 0, ...(dayWords || !clock ? typedDay(dayWords) : {}), ...(clock ? typedClock(clock) : {}) };
  if (clock && dayWords && !date.day) throw new RangeError("A time of day needs the whole date.");
  return toIso(date);
}

/** Returns typed words in lower case, with any clock time last and written with a colon. */
function plainWords(typed) {
  const lower = typed
    .trim()
    .toLowerCase()
    .replace(/^t(?=\d)/, "");
  const withColon = lower.replace("noon", "12:00").replace(/(?<=\d)\.(?=\d\d\s*[ap]\.?m)/, ":");
  return withColon.replace(CLOCK_FIRST, "$2 $1");
}

function typedClock([, hours, minutes = "0", seconds, half, zone]) {
  const hour = Number(hours),
    isReal = half ? hour >= 1 && hour <= 12 : hour <= 23;
  if (!isReal || minutes > 59 || seconds > 59 || Math.abs(zoneOf(zone)) > 14 * 3600) {
    throw new RangeError("There is no such time of day.");
  }
  const inDay = half ? (hour % 12) + (half === "p" ? 12 : 0) : hour;
  return { hour: inDay, minute: Number(minutes), second: number(seconds), zone: zoneOf(zone) };
}

function typedDay(words) {
  const decade = /^(\d{3})(?:0s|x)$/.exec(words),
    beforeChrist = /^([1-9]\d{0,3}) ?bce?$/.exec(words);
  if (decade) return { year: decade[1] * 10, vague: 1 };
  if (/^\d\dxx$/.test(words)) return { year: words.slice(0, 2) * 100, vague: 2 };
  if (beforeChrist) return { year: 1 - beforeChrist[1] };

  const parts = words.replace(/(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b/g, " ").match(/\d+|[^\d\s,./-]+/g) ?? [];
  const shape = parts.map((part) =>
    monthOf(part) ? "M" : /^\d{4}$/.test(part) ? "Y" : /^\d\d?$/.test(part) ? "n" : "?",
  );
  const [first, second, third] = parts.map((part) => monthOf(part) || Number(part));
  if (words.startsWith("-")) throw new RangeError("Write a year before 1 as 44 BC.");
  switch (shape.join("")) {
    case "Y":
    case "Yn":
    case "Ynn":
    case "YMn":
      return realDay(first, second, third);
    case "MY":
    case "nY":
      return realDay(second, first);
    case "nMY":
      return realDay(third, second, first);
    case "MnY":
      return realDay(third, first, second);
    case "nnY":
      if (first <= 12 && second <= 12 && first !== second) {
        throw new RangeError("The day and the month could be either way round. Write the month as a word.");
      }
      return first > 12 ? realDay(third, second, first) : realDay(third, first, second);
    case "nM":
    case "Mn":
    case "M":
      throw new RangeError("Give the year too.");
    default:
      throw new RangeError(HOW_TO_TYPE);
  }
}

function monthOf(word) {
  return word.length < 3 ? 0 : DATA.months.findIndex((name) => name.toLowerCase().startsWith(word)) + 1;
}

function realDay(year, month, day) {
  if (month < 1 || month > 12) throw new RangeError(`There is no month ${month}.`);
  if (day !== undefined && dateAt(secondsOf({ year, month, day })).day !== day) {
    throw new RangeError(`${DATA.months[month - 1]} ${year} has no day ${day}.`);
  }
  return { year, month, day };
}

function writtenDate(iso) {
  const { year, month, day, hour, minute, second, zone, vague } = fromIso(iso);
  const parts = [];
  if (vague) parts.push(`${Math.abs(year)}s${year < 0 ? " BC" : ""}`);
  else if (year !== undefined) parts.push([day, DATA.months[month - 1], writtenYear(year)].filter(Boolean).join(" "));
  if (hour !== undefined) {
    const clock = [hour, minute, second]
      .filter((part) => part !== undefined)
      .map((part) => padded(part))
      .join(":");
    parts.push(zone === undefined ? clock : `${clock} ${writtenZone(zone)}`);
  }
  return parts.join(", ");
}

const writtenYear = (year) => (year > 0 ? `${year}` : `${1 - year} BC`);

function writtenZone(zone) {
  const minutes = Math.abs(zone) / 60;
  if (!minutes) return "UTC";
  return `UTC${zone < 0 ? "-" : "+"}${Math.floor(minutes / 60)}${minutes % 60 ? `:${padded(minutes % 60)}` : ""}`;
}

/** Returns a date's first second, counted from 1970, by the clock of `inZone` if both zones are known. */
function secondsOf(date, inZone) {
  const { year, month = 1, day = 1 } = date.year === undefined ? STAND_IN_DAY : date;
  const midnight = new Date(0).setUTCFullYear(year, month - 1, day) / 1000;
  const shift = (inZone ?? date.zone ?? 0) - (date.zone ?? inZone ?? 0);
  return midnight + (date.hour ?? 0) * 3600 + (date.minute ?? 0) * 60 + (date.second ?? 0) + shift;
}

/** Returns the second after a date's last one. */
function secondsAfter(date, inZone) {
  const finest = ["second", "minute", "day", "month", "year"].find((part) => date[part] !== undefined);
  return secondsOf({ ...date, [finest]: date[finest] + 10 ** date.vague }, inZone);
}

function dateAt(seconds) {
  const time = new Date(seconds * 1000);
  return {
    year: time.getUTCFullYear(),
    month: time.getUTCMonth() + 1,
    day: time.getUTCDate(),
    hour: time.getUTCHours(),
    minute: time.getUTCMinutes(),
    second: time.getUTCSeconds(),
  };
}
