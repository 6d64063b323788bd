"""What is known of a document's events before they are placed: the events, the statements and the model's guesses."""

import dataclasses
import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.timeline.events import Citation, TimelineEvent
from symtime_jax.times.calendar import Moment
from symtime_jax.times.phrases import AT, TimePhrase

_JOINED = ("spans", "citations", "corrections")


class Rank(enum.IntEnum):
    """Which of two statements that cannot both hold is kept. Only a `HINT` gives way in silence."""

    USER = enum.auto()
    WORDS = enum.auto()
    HINT = enum.auto()  # A tense, a "then", or a date that may not be meant for this event.


class Statement(NamedTuple):
    """The words that state something, and their sentence."""

    words: str
    citation: Citation
    rank: Rank = Rank.WORDS

    def __str__(self) -> str:
        return f"your correction ({self.words})" if self.rank == Rank.USER else f'"{self.words}"'


@dataclasses.dataclass(frozen=True)
class EventDate:
    """An event's time. If that was worked out from other events', `chain` has the statements, from the date on."""

    event: int
    moment: Moment
    statement: Statement
    role: str = AT
    chain: tuple[Statement, ...] = ()


@dataclasses.dataclass(frozen=True)
class EventLink:
    """`event` starts from `low` to `high` seconds after `anchor` does.

    Attributes:
        offset: The phrase by which one's date gives the other's.
        shares_date: It has the anchor's date, as with "the strike began" and "the strike".
        is_over: Whether the earlier has ended when the later starts, if that is told.
    """

    anchor: int
    event: int
    statement: Statement
    low: float = 1
    high: float = math.inf
    offset: TimePhrase | None = None
    shares_date: bool = False
    is_over: bool | None = None


class PairScores(NamedTuple):
    """The model's answers, a row for each of `pairs`, which has two events either way round.

    Attributes:
        starts: The probability that the first starts before the second.
        ends: The probability that it is over by then, if it does.
        distances: The unit of the time between the starts.
    """

    pairs: np.ndarray = np.zeros((0, 2), int)
    starts: np.ndarray = np.zeros(0)
    ends: np.ndarray = np.zeros(0)
    distances: np.ndarray = np.zeros(0, int)

    def __add__(self, other: "PairScores") -> "PairScores":  # type: ignore[override]
        return PairScores(*map(np.concatenate, zip(self, other, strict=True)))

    def renumbered(self, numbers: Sequence[int]) -> "PairScores":
        """Without the pairs of an event whose new number is -1, or of two that become one."""
        pairs = np.array(numbers, int)[self.pairs]
        kept = (pairs.min(axis=1) >= 0) & (pairs[:, 0] != pairs[:, 1])
        return PairScores(pairs[kept], *(part[kept] for part in self[1:]))


@dataclasses.dataclass
class EventGraph:
    """Events are numbered in the order of telling. Their places, dates and reasons are still empty.

    Attributes:
        dropped, corrections: As in a `Timeline`.
    """

    story: str
    events: list[TimelineEvent]
    dates: list[EventDate] = dataclasses.field(default_factory=list)
    links: list[EventLink] = dataclasses.field(default_factory=list)
    scores: PairScores = dataclasses.field(default_factory=PairScores)
    not_happened: list[TimelineEvent] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    corrections: list[str] = dataclasses.field(default_factory=list)
    dropped: list[TimelineEvent] = dataclasses.field(default_factory=list)

    def append(self, other: "EventGraph") -> None:
        """Its story follows this one's."""
        self.story += "\n\n\n" * bool(self.story)
        count, length = len(self.events), len(self.story)

        def moved(event: TimelineEvent) -> TimelineEvent:
            return dataclasses.replace(event, spans=tuple((a + length, b + length) for a, b in event.spans))

        self.story += other.story
        self.events += map(moved, other.events)
        self.not_happened += map(moved, other.not_happened)
        self.notes += other.notes
        self._add_statements(other, range(count, len(self.events)))

    def regrouped(self, leaders: Sequence[int]) -> "EventGraph":
        """Each event joins its leader, which is mostly itself, or is left out if that is -1."""
        kept = {leader: self.events[leader] for leader in sorted(set(leaders) - {-1})}
        for number, (leader, event) in enumerate(zip(leaders, self.events, strict=True)):
            if leader not in (-1, number):
                parts = {name: getattr(kept[leader], name) + getattr(event, name) for name in _JOINED}
                parts = {name: tuple(dict.fromkeys(values)) for name, values in parts.items()}
                kept[leader] = dataclasses.replace(kept[leader], **parts, hours=kept[leader].hours or event.hours)
        numbers = {leader: number for number, leader in enumerate(kept)}
        result = dataclasses.replace(self, events=list(kept.values()), dates=[], links=[], scores=PairScores())
        result._add_statements(self, [numbers.get(leader, -1) for leader in leaders])
        return result

    def _add_statements(self, other: "EventGraph", numbers: Sequence[int]) -> None:
        dates = (dataclasses.replace(date, event=numbers[date.event]) for date in other.dates)
        links = (
            dataclasses.replace(link, anchor=numbers[link.anchor], event=numbers[link.event]) for link in other.links
        )
        self.dates += [date for date in dates if date.event >= 0]
        self.links += [link for link in links if min(link.anchor, link.event) >= 0 and link.anchor != link.event]
        self.scores += other.scores.renumbered(numbers)
