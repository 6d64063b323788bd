"""The parts of a timeline: events, entries, citations, conflicts and replies, and Allen's relations."""

import dataclasses
import re
import unicodedata
from typing import Protocol

from symtime_jax.core.errors import InputError
from symtime_jax.times.calendar import Moment

DOUBTFUL_BELOW = 0.84  # Chosen on dev.
# Events in files of release 0.1.0 have no reason, and their confidence counts only their neighbours.
_DOUBTFUL_WITH_NO_REASON = 0.7
STATED, DERIVED, ESTIMATED, CORRECTED = "stated", "derived", "estimated", "corrected"
HAPPENED, PLANNED, ALLEGED, DISCUSSED = STANDINGS = ("happened", "planned", "alleged", "discussed")
AXIS_NOTE = "The axis shows order. Lengths are only rough: a bar for years is a few times as long as one for minutes."

# The row is for how the two starts compare, and the column for how the two ends do: earlier, the same, later.
_INTERSECTING = (
    ("overlaps", "finished by", "contains"),
    ("starts", "equals", "started by"),
    ("during", "finishes", "overlapped by"),
)


@dataclasses.dataclass(frozen=True)
class Citation:
    """A quoted sentence, with the name of its source and its start and end in that source's original text.

    `page` counts from 1, and is None for a source that has no pages.
    """

    source: str
    start: int
    end: int
    quotation: str
    page: int | None = None


@dataclasses.dataclass(frozen=True)
class Conflict:
    """Statements that cannot all hold. `problem` says so in words, and the last citation is the one left out."""

    problem: str
    citations: tuple[Citation, ...]

    def __str__(self) -> str:
        cited = []
        for citation in self.citations:
            source = f" ({citation.source})" if citation.source else ""
            cited.append(f'"{citation.quotation}"{source}')
        return f"{self.problem} {' / '.join(cited)}"


@dataclasses.dataclass(frozen=True)
class TimelineEvent:
    """One mention of an event, placed on a timeline.

    Attributes:
        text: The event as a phrase.
        implicit: Whether the user named it, rather than it being found in the story.
        start, end: Its places on the timeline's axis, which has no unit.
        duration: The unit in which it likely lasts, such as "days". None if neither the text nor the model tells.
        duration_is_stated: Whether the text says how long it lasts.
        confidence: How likely it is to be in the right place among the events told near it, from 0 to 1.
        spans: The start and end of each run of its words in the timeline's `story`.
        head: The start and end of its main word in the original text.
        date: When it starts, in ISO 8601 at the precision that the text gives. None if the text does not fix it.
        until: When it ends, in the same form.
        earliest, latest: The limits of its start, from its own date or else from the dates of its neighbours.
        basis: Whether its place is `stated`, `derived` from statements, `estimated`, or `corrected` by the user.
        reason: Why it has its place: the words that state it, a chain of such words, or the model's estimate.
        planned: Whether it is still to come.
        citations: The sentences that tell it.
        word: Its main word.
        hours: How long it lasts, if the text gives an amount.
        corrections: The lines of the user's corrections that name it.
        status: Whether it `happened`, or is only `planned`, `alleged` or `discussed`.
        attributed_to: On whose word it is told, if the text says.
        denied_by: Who denies what is alleged, if the text says.
        day_of_no_year: Its day, such as "26 March", if `date` is only a clock time because the text gives no year.
    """

    text: str
    implicit: bool
    start: float
    end: float
    duration: str | None
    duration_is_stated: bool
    confidence: float
    spans: tuple[tuple[int, int], ...]
    head: tuple[int, int] | None = None
    date: str | None = None
    until: str | None = None
    earliest: str | None = None
    latest: str | None = None
    basis: str = ESTIMATED
    reason: str = ""
    planned: bool = False
    citations: tuple[Citation, ...] = ()
    word: str = ""
    hours: float | None = None
    corrections: tuple[str, ...] = ()
    status: str = HAPPENED
    attributed_to: str = ""
    denied_by: str = ""
    day_of_no_year: str | None = None

    def __post_init__(self) -> None:
        if self.status not in STANDINGS:
            raise InputError(f"the status is {self.status[:40]!r}. Use one of: {', '.join(STANDINGS)}.")
        if self.planned and self.status == HAPPENED:  # Files of releases up to 0.2.0 have only `planned`.
            object.__setattr__(self, "status", PLANNED)
        for value in filter(None, (self.date, self.until, self.earliest, self.latest)):
            Moment.parse(value)
        if self.basis not in (STATED, DERIVED, ESTIMATED, CORRECTED):
            raise InputError(f"the basis is {self.basis[:40]!r}. Use {STATED}, {DERIVED}, {ESTIMATED} or {CORRECTED}.")

    @property
    def title(self) -> str:
        """The event's text with a capital first letter."""
        return self.text[:1].upper() + self.text[1:]

    @property
    def caveat(self) -> str:
        """What keeps the event from being a plain fact, such as "alleged by the tenant". Empty if nothing does."""
        if self.status == HAPPENED:
            is_in_text = self.attributed_to.casefold() in self.text.casefold()
            return "" if is_in_text else f"according to {self.attributed_to}"
        caveat = f"{self.status} by {self.attributed_to}" if self.attributed_to else self.status
        return f"{caveat}, denied by {self.denied_by}" if self.denied_by else caveat

    @property
    def doubtful(self) -> bool:
        """Whether the confidence is so low that the event's place is worth checking."""
        return self.confidence < (DOUBTFUL_BELOW if self.reason else _DOUBTFUL_WITH_NO_REASON)

    @property
    def when(self) -> str:
        """The event's date in a few words, or else its limits, such as "1990 or later". Empty if it has neither."""
        if self.date:
            return f"{self.date} to {self.until}" if self.until else self.date
        if self.earliest and self.latest:
            return f"in {self.latest}" if self.earliest == self.latest else f"between {self.earliest} and {self.latest}"
        if self.earliest:
            return f"{self.earliest} or later"
        if self.latest:
            return f"{self.latest} or earlier"
        return ""

    @property
    def has_whole_date(self) -> bool:
        """Whether the event's own sentence states its date, including the year."""
        words = self.reason.strip('"')
        is_own = self.basis == STATED and any(words in each.quotation for each in self.citations)
        return is_own and self.date is not None and self.date[:4] in words

    @property
    def threads(self) -> set[str]:
        """The names of the event's sources, and the corrections that name it.

        Without dates, only a shared thread can put two events in order.
        """
        return {each.source for each in self.citations} | set(self.corrections)

    def shares_thread(self, other: "TimelineEvent") -> bool:
        """Whether one source tells both, or one correction names both. An implicit event is taken to be in any."""
        return (
            self.implicit
            or other.implicit
            or not (self.threads and other.threads)
            or bool(self.threads & other.threads)
        )

    def word_in(self, story: str) -> int | None:
        """Returns where the event's main word starts in the timeline's `story`, or None if it is not there."""
        if not self.word:
            return None
        word = re.compile(rf"(?<![^\W_]){re.escape(self.word)}")
        for start, end in self.spans:
            if match := word.search(story, start, end):
                return match.start()
        return None

    def surely_precedes(self, other: "TimelineEvent") -> bool:
        """Whether the two events' dates show that this one starts before `other`.

        Clock times with no day may lie on either side of midnight, so they count only if the axis agrees.
        """
        if not (self.date and other.date):
            return False
        ours, theirs = Moment.parse(self.date), Moment.parse(other.date)
        is_earlier = ours.frame is theirs.frame and ours.bounds(theirs.zone)[1] < theirs.bounds()[0]
        return is_earlier and (ours.frame is None or self.start < other.start)

    def relation_to(self, other: "TimelineEvent") -> str:
        """Returns which of Allen's thirteen relations this event has to `other`, such as `before` or `during`."""
        if self.end <= other.start:
            return "meets" if self.end == other.start else "before"
        if other.end <= self.start:
            return "met by" if other.end == self.start else "after"
        return _INTERSECTING[_compare(self.start, other.start)][_compare(self.end, other.end)]


@dataclasses.dataclass(frozen=True)
class TimelineEntry(TimelineEvent):
    """A row of a chronology: one real event, however often it is told. Its `text` is a clause of the source.

    Attributes:
        mentions: The events that tell it. The first is the one that `text`, `head` and `word` are from.
        names: The people and organisations in it.
        date_probability: How likely the date is to be right, if the model had a part in choosing it.
    """

    mentions: tuple[TimelineEvent, ...] = ()
    names: tuple[str, ...] = ()
    date_probability: float | None = None

    @classmethod
    def of(cls, event: TimelineEvent) -> "TimelineEntry":
        """Returns an entry whose only mention is this event."""
        fields = {field.name: getattr(event, field.name) for field in dataclasses.fields(TimelineEvent)}
        return cls(**fields, mentions=(event,))

    @property
    def doubtful(self) -> bool:
        """Whether the entry's place is worth checking, or its date is an estimate that is more likely wrong."""
        is_date_unlikely = self.basis == ESTIMATED and self.date_probability is not None and self.date_probability < 0.5
        return is_date_unlikely or super().doubtful

    def involves(self, name: str) -> bool:
        """Whether the entry's names, its words or its speaker have a name, in any letter case.

        "Lee" fits the name "Ann Lee", and "Ann Lee" fits "Ann B. Lee" or a bare "Lee", but not "Bo Lee".
        """
        wanted = _words_of(name)
        if not wanted:
            return False
        for known in map(set, map(_words_of, self.names)):
            if known >= set(wanted) or known == {wanted[-1]}:
                return True
        texts = (self.text, self.attributed_to, *(mention.text for mention in self.mentions))
        return any(f" {' '.join(wanted)} " in f" {' '.join(_words_of(text))} " for text in texts)


@dataclasses.dataclass(frozen=True)
class Reply:
    """The answer to a question about a timeline.

    Attributes:
        answer: The answer in a few words, such as "yes", "no", "unknown" or a date.
        probability: How likely the answer is to be right.
        reason: What the answer rests on, with the quotations. It may have several lines.
        events: The entries that the answer rests on or lists, or those that fit an ambiguous question.
    """

    answer: str
    probability: float
    reason: str
    events: tuple[TimelineEvent, ...] = ()


class Chronology(Protocol):
    """What the export formats need of a `Timeline`."""

    @property
    def story(self) -> str:
        """The text that the events' spans refer to."""

    @property
    def events(self) -> tuple[TimelineEvent, ...]:
        """Every mention of an event, in the order of their starts."""

    @property
    def entries(self) -> tuple[TimelineEntry, ...]:
        """The rows of the chronology, in the order of their starts."""

    @property
    def title(self) -> str:
        """What the chronology is of."""

    @property
    def conflicts(self) -> tuple[Conflict, ...]:
        """The statements that contradict each other."""

    @property
    def corrections(self) -> tuple[str, ...]:
        """The lines of the user's corrections."""

    @property
    def dropped(self) -> tuple[TimelineEvent, ...]:
        """The events that the corrections removed."""

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """The kind and the text of each conflict, note and event that the text plainly denies."""


def _compare(first: float, second: float) -> int:
    """Returns 0 if `first` is the smaller, 1 if the two are equal, and 2 if it is the larger."""
    return (first >= second) + (first > second)


def _words_of(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
