"""An event as a bar on the axis, and Allen's relations between two."""

import dataclasses
import re
from typing import Protocol

from symtime_jax.core.errors import InputError
from symtime_jax.times.calendar import Moment

DOUBTFUL_BELOW = 0.84  # Chosen on dev.
_DOUBTFUL_WITH_NO_REASON = 0.7  # As release 0.1.0 stored events, whose confidence was of neighbours alone.
STATED, DERIVED, ESTIMATED, CORRECTED = "stated", "derived", "estimated", "corrected"
AXIS_NOTE = "The axis shows order. Lengths are only rough: a bar for years is a few times as long as one for minutes."

# By how the two starts compare, and then the two ends: earlier, the same, later.
_INTERSECTING = (
    ("overlaps", "finished by", "contains"),
    ("starts", "equals", "started by"),
    ("during", "finishes", "overlapped by"),
)


@dataclasses.dataclass(frozen=True)
class Citation:
    """A sentence, with its start and end in its source as that was given."""

    source: str
    start: int
    end: int
    quotation: str


@dataclasses.dataclass(frozen=True)
class Conflict:
    """Statements that cannot all hold. The last is the one that was left out."""

    problem: str
    citations: tuple[Citation, ...]

    def __str__(self) -> str:
        cited = (f'"{each.quotation}"' + f" ({each.source})" * bool(each.source) for each in self.citations)
        return f"{self.problem} {' / '.join(cited)}"


@dataclasses.dataclass(frozen=True)
class TimelineEvent:
    """One bar.

    Attributes:
        text: The event as a phrase.
        implicit: The user named it, and it was not found in the story.
        start, end: Its places on the timeline's axis, which has no unit.
        duration: The unit in which it likely lasts. None if neither the text nor the model tells.
        duration_is_stated: The text says how long it lasts.
        confidence: The share of its orderings with the events told near it that is expected to be right.
        spans: The start and end of each run of its words in the timeline's `story`.
        head: The start and end of its main word in the input as that was given.
        date: Its start in ISO 8601, at the precision that the text gives. None if the text does not fix it.
        until: The same for its end.
        earliest, latest: The limits of its start, by its date or else by its neighbours'.
        basis: Whether its place is `stated`, `derived` from statements, `estimated`, or `corrected` by the user.
        reason: The words that state it, the chain of them, or the estimate.
        planned: It is still to come.
        citations: The sentences that tell it.
        word: Its main word.
        hours: How long it lasts, if the text gives an amount.
        corrections: The user's lines that name it.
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

    def __post_init__(self) -> None:
        for value in filter(None, (self.date, self.until, self.earliest, self.latest)):
            Moment.parse(value)
        if self.basis not in (STATED, DERIVED, ESTIMATED, CORRECTED):
            raise InputError(f"the basis is {self.basis[:40]!r}. Use {STATED}, {DERIVED}, {ESTIMATED} or {CORRECTED}.")

    @property
    def title(self) -> str:
        return self.text[:1].upper() + self.text[1:]

    @property
    def doubtful(self) -> bool:
        return self.confidence < (DOUBTFUL_BELOW if self.reason else _DOUBTFUL_WITH_NO_REASON)

    @property
    def when(self) -> str:
        """Its date in a few words, or else its limits."""
        if self.date:
            return f"{self.date} to {self.until}" if self.until else self.date
        if self.earliest and self.latest:
            return f"in {self.latest}" if self.earliest == self.latest else f"between {self.earliest} and {self.latest}"
        return f"{self.earliest} or later" if self.earliest else f"{self.latest} or earlier" if self.latest else ""

    @property
    def has_whole_date(self) -> bool:
        """Its own sentence states its date, year and all."""
        words = self.reason.strip('"')
        is_own = self.basis == STATED and any(words in each.quotation for each in self.citations)
        return is_own and self.date is not None and self.date[:4] in words

    @property
    def threads(self) -> set[str]:
        """Its sources, and the corrections that name it. Without dates, only these order it against another event."""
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
        """Where its main word starts in the timeline's `story`."""
        word = re.compile(rf"(?<![^\W_]){re.escape(self.word)}")
        return next((match.start() for span in self.spans if self.word and (match := word.search(story, *span))), None)

    def surely_precedes(self, other: "TimelineEvent") -> bool:
        """By their dates. Clock times with no day may lie on either side of midnight, and so settle nothing alone."""
        if not (self.date and other.date):
            return False
        ours, theirs = Moment.parse(self.date), Moment.parse(other.date)
        is_earlier = ours.frame is theirs.frame and ours.bounds(theirs.zone)[1] < theirs.bounds()[0]
        return is_earlier and (ours.frame is None or self.start < other.start)

    def relation_to(self, other: "TimelineEvent") -> str:
        """One of Allen's thirteen relations, such as `before`, `overlaps` or `during`."""
        if self.end <= other.start:
            return "meets" if self.end == other.start else "before"
        if other.end <= self.start:
            return "met by" if other.end == self.start else "after"
        return _INTERSECTING[_compare(self.start, other.start)][_compare(self.end, other.end)]


@dataclasses.dataclass(frozen=True)
class Reply:
    """`probability` is that of its being right. `events` are those that a "what happened" finds."""

    answer: str
    probability: float
    reason: str
    events: tuple[TimelineEvent, ...] = ()


class Chronology(Protocol):
    """What the formats need of a `Timeline`."""

    @property
    def story(self) -> str: ...
    @property
    def events(self) -> tuple[TimelineEvent, ...]: ...
    @property
    def conflicts(self) -> tuple[Conflict, ...]: ...
    @property
    def corrections(self) -> tuple[str, ...]: ...
    @property
    def remarks(self) -> list[tuple[str, str]]: ...


def _compare(first: float, second: float) -> int:
    return (first >= second) + (first > second)
