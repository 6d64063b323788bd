"""What is known of a document's events before they are placed: the events, the statements and the model's scores."""

import dataclasses
import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from symtime_jax.timeline.events import ALLEGED, DISCUSSED, HAPPENED, PLANNED, Citation, TimelineEvent
from symtime_jax.times.calendar import Moment
from symtime_jax.times.phrases import AT, NAMED, TimePhrase

_JOINED = ("spans", "citations", "corrections")  # The fields that add up when two events become one.
# Of two tellings, an allegation prevails, so that it is never shown as a fact. A fact prevails over a plan for it.
_PRECEDENCE = (ALLEGED, HAPPENED, PLANNED, DISCUSSED)


class Rank(enum.IntEnum):
    """How far a statement is trusted. Of two that cannot both hold, the one whose rank is listed first is kept.

    Only a `HINT` is left out without a conflict being reported.
    """

    USER = enum.auto()
    WORDS = enum.auto()
    HINT = enum.auto()  # A tense, a "then", or a date that may not be meant for this event.


class Statement(NamedTuple):
    """Words that state a date or an order, with the sentence that they stand in and how far they are trusted."""

    words: str
    citation: Citation
    rank: Rank = Rank.WORDS

    def __str__(self) -> str:
        return f"your correction ({self.words})" if self.rank == Rank.USER else f'"{self.words}"'

    def as_hint(self) -> "Statement":
        """Returns the same words at the lowest rank, so that they give way to any other statement."""
        return self._replace(rank=Rank.HINT)


@dataclasses.dataclass(frozen=True)
class EventDate:
    """A time that is given to an event.

    Attributes:
        event: The event's number in its graph.
        moment: The time.
        statement: The words that give it.
        role: How the time bears on the event, such as `AT`, `BEFORE` or `UNTIL`.
        chain: For a time worked out from another event's, the statements that lead to it, starting with that date.
        is_counted: Whether an offset such as "two days after the arrest" gives it. Unless it is an estimate, the
            offset's starting point is sure.
        is_estimate: Whether a model, and not the wording, ties the time to the event.
        probability: How likely a model holds the time to be right, if one was asked.
    """

    event: int
    moment: Moment
    statement: Statement
    role: str = AT
    chain: tuple[Statement, ...] = ()
    is_counted: bool = False
    is_estimate: bool = False
    probability: float | None = None


@dataclasses.dataclass(frozen=True)
class EventLink:
    """A statement that `event` starts from `low` to `high` seconds after `anchor` does. By default it is just later.

    Attributes:
        offset: A phrase such as "two days later", by which the date of one event gives the date of the other.
        shares_date: Whether the event has the anchor's date, as with "the strike began" and "the strike".
        is_over: Whether the earlier event has ended when the later one starts. None if the text does not say.
    """

    anchor: int
    event: int
    statement: Statement
    low: float = 1
    high: float = math.inf
    offset: TimePhrase | None = None
    shares_date: bool = False
    is_over: bool | None = None

    def other_than(self, event: int) -> int:
        """Given one of the link's two events, returns the other."""
        return self.event if event == self.anchor else self.anchor


class PairScores(NamedTuple):
    """The model's scores for pairs of events, with one row for each pair. Adding two of these joins their rows.

    Attributes:
        pairs: The numbers of the two events. Each pair appears both ways round.
        starts: The probability that the first event starts before the second.
        ends: The probability that the first is over when the second starts, given that it starts first.
        distances: The time between the two starts, as an index into `UNITS`.
    """

    pairs: np.ndarray = np.zeros((0, 2), int)
    starts: np.ndarray = np.zeros(0)
    ends: np.ndarray = np.zeros(0)
    distances: np.ndarray = np.zeros(0, int)

    def __add__(self, other: "PairScores") -> "PairScores":  # type: ignore[override]
        return PairScores(*map(np.concatenate, zip(self, other, strict=True)))

    def renumbered(self, numbers: Sequence[int]) -> "PairScores":
        """Returns the scores with each event `n` renumbered to `numbers[n]`.

        A pair is left out if either new number is -1, or if both are the same.
        """
        pairs = np.array(numbers, int)[self.pairs]
        kept = (pairs.min(axis=1) >= 0) & (pairs[:, 0] != pairs[:, 1])
        return PairScores(pairs[kept], *(part[kept] for part in self[1:]))


@dataclasses.dataclass(frozen=True)
class MentionGroup:
    """The mentions of one real event, which become an entry if it is shown.

    Attributes:
        mentions: Their numbers in the graph. The first is the lead, which tells the event best.
        label: The lead's clause, in the source's words.
        is_shown: Whether the event matters enough for a row.
        date: The date that was chosen for it, if any. Its `event` means nothing.
        names: The people and organisations in it.
    """

    mentions: tuple[int, ...]
    label: str
    is_shown: bool = True
    date: EventDate | None = None
    names: tuple[str, ...] = ()


@dataclasses.dataclass
class EventGraph:
    """Events, what the text states of their times, and the model's scores for them.

    Attributes:
        events: The events in the order of telling. Dates, links and scores refer to them by their index here. The
            events' own places, dates and reasons stay empty until `Placing` fills them in.
        groups: The events, grouped by the real event that they tell. Two groups that share an event are one.
        group_scores: The model's scores for the order of the groups, each of which is named by its lead.
        story, title, not_happened, notes, corrections, dropped: As in a `Timeline`.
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
    groups: list[MentionGroup] = dataclasses.field(default_factory=list)
    group_scores: PairScores = dataclasses.field(default_factory=PairScores)
    title: str = ""

    def rename(self, number: int, name: str) -> None:
        """Gives an event a new text, and with it the group that it is in."""
        self.events[number] = dataclasses.replace(self.events[number], text=name)
        for index, group in enumerate(self.groups):
            if number in group.mentions:
                self.groups[index] = dataclasses.replace(group, label=name)

    def split_off(self, number: int) -> None:
        """Takes a mention out of any group that it does not lead, and gives it a row of its own."""
        for index, group in enumerate(self.groups):
            if number in group.mentions[1:]:
                others = tuple(each for each in group.mentions if each != number)
                self.groups[index] = dataclasses.replace(group, mentions=others)
                own_dates = (date for date in self.dates if date.event == number and date.role in (AT, NAMED))
                self.groups.append(MentionGroup((number,), self.events[number].text, date=next(own_dates, None)))

    def append(self, other: "EventGraph") -> None:
        """Adds another graph to this one, with its story after this story and its events after these events."""
        if self.story:
            self.story += "\n\n\n"
        count, length = len(self.events), len(self.story)

        def moved(event: TimelineEvent) -> TimelineEvent:
            return dataclasses.replace(event, spans=tuple((a + length, b + length) for a, b in event.spans))

        self.story += other.story
        self.events += map(moved, other.events)
        self.not_happened += map(moved, other.not_happened)
        self.notes += other.notes
        self._add_statements(other, range(count, len(self.events)))

    def regrouped(self, leaders: Sequence[int]) -> "EventGraph":
        """Returns a graph in which some events are merged into others, or left out.

        Args:
            leaders: For each event, the number of the event that it becomes part of. An event that stays as it is has
                its own number, and one that is left out has -1.
        """
        kept = {leader: self.events[leader] for leader in sorted(set(leaders) - {-1})}
        for number, (leader, event) in enumerate(zip(leaders, self.events, strict=True)):
            if leader not in (-1, number):
                kept[leader] = _joined(kept[leader], event)
        new_numbers = {leader: number for number, leader in enumerate(kept)}
        result = dataclasses.replace(
            self,
            events=list(kept.values()),
            dates=[],
            links=[],
            scores=PairScores(),
            groups=[],
            group_scores=PairScores(),
        )
        # Of two groups that become one, the first gives the label. That should be the one whose lead stays.
        groups = sorted(self.groups, key=lambda group: leaders[group.mentions[0]] != group.mentions[0])
        numbers = [new_numbers.get(leader, -1) for leader in leaders]
        result._add_statements(dataclasses.replace(self, groups=groups), numbers)
        return result

    def _add_statements(self, other: "EventGraph", numbers: Sequence[int]) -> None:
        """Copies another graph's dates, links, scores and groups.

        Its event `n` is `numbers[n]` here, or -1 if that is left out. A group that loses its lead falls apart.
        """
        for date in other.dates:
            if numbers[date.event] >= 0:
                self.dates.append(dataclasses.replace(date, event=numbers[date.event]))
        for link in other.links:
            anchor, event = numbers[link.anchor], numbers[link.event]
            if anchor >= 0 and event >= 0 and anchor != event:
                self.links.append(dataclasses.replace(link, anchor=anchor, event=event))
        self.scores += other.scores.renumbered(numbers)
        self.group_scores += other.group_scores.renumbered(numbers)
        for group in other.groups:
            mentions = tuple(dict.fromkeys(numbers[each] for each in group.mentions if numbers[each] >= 0))
            if numbers[group.mentions[0]] >= 0:
                self.groups.append(dataclasses.replace(group, mentions=mentions))
            else:
                self.groups += [MentionGroup((each,), self.events[each].text, is_shown=False) for each in mentions]


def standing_fields(event: TimelineEvent) -> dict[str, Any]:
    """Returns the fields that say whether an event is a fact, and on whose word."""
    return {name: getattr(event, name) for name in ("status", "planned", "attributed_to", "denied_by")}


def _joined(leader: TimelineEvent, other: TimelineEvent) -> TimelineEvent:
    """Returns `leader` with the spans, citations and corrections of both events, and the status that prevails."""
    prevailing = min(leader, other, key=lambda event: (_PRECEDENCE.index(event.status), not event.denied_by))
    fields = standing_fields(prevailing)
    for name in _JOINED:
        values = getattr(leader, name) + getattr(other, name)
        fields[name] = tuple(dict.fromkeys(values))
    return dataclasses.replace(leader, **fields, hours=leader.hours or other.hours)
