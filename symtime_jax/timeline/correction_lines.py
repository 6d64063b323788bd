"""The file of a user's corrections: what its lines may say, and parsing them."""

import json
import re
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import clean_event
from symtime_jax.documents.dates import find_times
from symtime_jax.timeline.event_graph import Rank, Statement
from symtime_jax.timeline.events import Citation
from symtime_jax.times.calendar import Moment

FORMAT_VERSION = 2  # Version 1 has no `keep`, `from` or `@`.
HEADER = f"# symtime corrections, version {FORMAT_VERSION}"
MAX_CORRECTIONS = 2_000
EXAMPLES = {
    "date": 'date "the server crashed" 11 March 2024 14:00',
    "order": 'order "the backup ran" before "the server crashed"',
    "add": 'add "the disk filled up"',
    "rename": 'rename "it crashed" to "the server crashed"',
    "merge": 'merge "the outage" into "the server crashed"',
    "keep": 'keep "the alarm rang"',
    "drop": 'drop "we are sorry"',
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# Its groups are the fields of `Named`.
_EVENT = rf"({_QUOTED})(?:\s+in\s+({_QUOTED}))?(?:\s+from\s+({_QUOTED}))?(?:\s+@(\d{{1,9}})\b)?"
# What follows the first event on a line, by the line's action.
_RESTS = {
    "date": r"\s+(.{1,60})",
    "order": rf"\s+(before|after)\s+{_EVENT}",
    "rename": rf"\s+to\s+({_QUOTED})",
    "merge": rf"\s+(into|with)\s+{_EVENT}",
}
_VERSION = re.compile(r"#\s*symtime corrections,? version (\d+)", re.IGNORECASE)
_CLOCK_ALONE = re.compile(r"\d\d?([:.]\d\d)*\s*([ap]\.?m)?(\s+[A-Z]{1,4})?|noon|midnight|\d\d?\s*[AP]\.?M")


class Named(NamedTuple):
    """How a correction names an event. The words are enough unless they fit several.

    Attributes:
        words: Some of the event's words.
        sentence: Some words of its sentence.
        source: The name of its source, or the last parts of that path.
        place: Where its main word starts in that source, in characters.
    """

    words: str
    sentence: str = ""
    source: str = ""
    place: int | None = None

    def __str__(self) -> str:
        """The name as a line has it, such as `"restarted" in "the second attempt" from "log.txt" @120`."""
        parts = [_quoted(self.words)]
        if self.sentence:
            parts += ["in", _quoted(self.sentence)]
        if self.source:
            parts += ["from", _quoted(self.source)]
        if self.place is not None:
            parts.append(f"@{self.place}")
        return " ".join(parts)


class Correction(NamedTuple):
    """One line of a corrections file.

    Attributes:
        line: The line's text.
        action: Its first word, which is one of the keys of `EXAMPLES`.
        event: The first event that it names.
        value: The date in ISO 8601, the new name, or the word between two events, such as "before".
        other: The second event, for `order` and `merge`.
    """

    line: str
    action: str
    event: Named
    value: str = ""
    other: Named | None = None

    @property
    def statement(self) -> Statement:
        """The line as a statement that outranks anything in the text."""
        return Statement(self.line, Citation("corrections", 0, len(self.line), self.line), Rank.USER)


def parse_corrections(text: str, name: str = "the corrections") -> list[Correction]:
    """Parses the text of a corrections file, skipping blank lines and comments.

    Raises `InputError` for a line that cannot be read. `name` is what the message calls the file.
    """
    version = _VERSION.match(text.lstrip("\ufeff"))
    if version and int(version[1]) > FORMAT_VERSION:
        raise InputError(f"{name} has version {version[1]}, and this release reads {FORMAT_VERSION}. Upgrade it.")
    found = []
    for number, raw_line in enumerate(text.splitlines(), 1):
        line = raw_line.replace("\ufeff", "").strip()
        if not line or line.startswith("#"):
            continue
        try:
            found.append(_parse(line))
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    if len(found) > MAX_CORRECTIONS:
        raise InputError(f"{name} has {len(found):,} lines, and the limit is {MAX_CORRECTIONS:,}. Keep fewer.")
    return found


def _parse(line: str) -> Correction:
    action = line.split()[0].lower()
    if action not in EXAMPLES:
        raise InputError(f"{line[:40]!r} is no correction. Start with one of {', '.join(EXAMPLES)}, or with #.")
    form = re.compile(rf"{action}\s+{_EVENT}{_RESTS.get(action, '')}", re.IGNORECASE)
    if not form.fullmatch(line):
        line = re.sub("[“”]", '"', line)  # A word processor saves curly quotation marks.
    match = form.fullmatch(line)
    if not match:
        raise InputError(f"{line[:40]!r} cannot be read. Write it as: {EXAMPLES[action]}")

    parts = list(map(_unquoted, match.groups("")))
    event, rest = _named(*parts[: len(Named._fields)]), parts[len(Named._fields) :]
    if action in ("order", "merge"):
        return Correction(line, action, event, rest[0].lower(), _named(*rest[1:]))
    if action == "date":
        return Correction(line, action, event, typed_date(rest[0]))
    if action == "rename":
        return Correction(line, action, event, clean_event(rest[0], "the new name"))
    return Correction(line, action, event)


def _named(words: str, sentence: str, source: str, place: str) -> Named:
    return Named(clean_event(words), sentence, source, int(place) if place else None)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(part: str) -> str:
    return json.loads(part, strict=False) if part.startswith('"') else part


def typed_date(text: str) -> str:
    """Returns a date as people type it, such as "7 April 2025 9:00", in ISO 8601.

    Raises `InputError` if there is no such date, if it lacks its year, or if its day and month could be either way
    round.
    """
    words = " ".join(text.split()).rstrip(".")
    try:
        Moment.parse(words)
    except InputError:
        return _spelt_date(words)
    return words.upper().replace(" ", "T")


def _spelt_date(words: str) -> str:
    for time in find_times(words):
        # A day with no year has only its clock time for a value, which would lose the day.
        if time.text == words and time.value and (not time.value.startswith("T") or _CLOCK_ALONE.fullmatch(words)):
            return time.value
    raise InputError(f"the date is {words[:40]!r}. Write a real one as 2019, 5 June 2019 or 2019-06-05 12:00.")
