"""Which times may date each mention, and what the heads are told of them. A change needs them trained again."""

import bisect
import functools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.blocks import Kind, Span
from symtime_jax.syntax import grammar
from symtime_jax.timeline.entries.mention_features import log
from symtime_jax.timeline.entries.mentions import Mentions, WordStates
from symtime_jax.timeline.event_graph import EventDate, Rank, Statement
from symtime_jax.timeline.read.date_chains import chain_to, document_date_statement
from symtime_jax.times.calendar import Grain, Moment, plain_value
from symtime_jax.times.forms.parts import EVENT
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import AFTER, AT, BEFORE, BETWEEN, BY, FROM, NAMED, UNTIL

GRAINS = (Grain.SECOND, Grain.DAY, Grain.MONTH, Grain.YEAR)  # The first leaves a clock time as fine as it is.
# A mention may be dated by the last few times before it, the next few, the document's first few, its heading's, the
# document's own date, and the date that the rules give it.
_BEFORE, _AFTER, _OPENING = 8, 5, 3
ANCHOR_COUNT = _BEFORE + _AFTER + _OPENING + 3
_FACT_COUNT = 88
_ROLES = (AT, FROM, BETWEEN, UNTIL, BEFORE, AFTER, BY, NAMED)
# Words by which a story leaps ahead, takes one step, and stays where it is.
_CUES = (
    re.compile(r"(?i)\b(?:later|thereafter|subsequently|eventually|ultimately|finally|afterwards?|follow-up)\b"),
    re.compile(r"(?i)\b(?:then|next|after|following|again)\b"),
    re.compile(r"(?i)\b(?:(?:same|that|this) (?:day|time|point|morning|evening|night)|simultaneously|immediately)\b"),
)


class KnownTime(NamedTuple):
    """A moment that may be an event's date.

    Attributes:
        moment: When it is.
        span: Its words in the story or, for a date that was worked out, the main word of the event that has it.
        chain: The statements that give it, with its own last.
        values: Its `plain_value` at each of `GRAINS`, or None where it is not so precise.
        mention: The time phrase that it is, if it is one.
        event: The event for which it was worked out, if it was.
    """

    moment: Moment
    span: Span
    chain: tuple[Statement, ...]
    values: tuple[str | None, ...]
    mention: TimeMention | None = None
    event: int | None = None

    @property
    def is_told(self) -> bool:
        """Whether it has a place in the text. The date that the user gives for a document has none."""
        return self.mention is not None or self.event is not None


class Anchors:
    """The times of a source, and those of them that may date each mention.

    Attributes:
        times: The times, in the order of the text.
        numbers: For each mention, `ANCHOR_COUNT` indices into `times`. Those that are left over are -1.
    """

    def __init__(self, mentions: Mentions) -> None:
        self._mentions = mentions
        self.times = sorted(_known_times(mentions), key=lambda time: time.span)
        self._starts = [time.span[0] for time in self.times]
        self._by_span = {time.span: index for index, time in enumerate(self.times) if time.mention}
        self._by_event = {time.event: index for index, time in enumerate(self.times)}
        self._written = [index for index, time in enumerate(self.times) if self._is_date_of_writing(time)][:1]
        self._places = [mentions.parsed.place_of(start) if start >= 0 else None for start in self._starts]
        self._of_times = [list(self._of_time(index)) for index in range(len(self.times))]
        self._cues = [[cue.start() for cue in kind.finditer(mentions.parsed.story)] for kind in _CUES]
        self.numbers = np.full((len(mentions), ANCHOR_COUNT), -1)
        for number in range(len(mentions)):
            candidates = self._candidates(number)
            self.numbers[number, : len(candidates)] = candidates

    def date(self, index: int, grain: int) -> EventDate:
        """Returns one of `times`, at one of `GRAINS`, as a model's estimate of some event's date."""
        time = self.times[index]
        chain = time.chain if len(time.chain) > 1 or time.chain[-1].rank == Rank.USER else ()
        is_counted = time.mention is not None and time.mention.phrase.origin == EVENT
        moment, statement = time.moment.coarsened(GRAINS[grain]), time.chain[-1].as_hint()
        return EventDate(0, moment, statement, chain=chain, is_counted=is_counted, is_estimate=True)

    def states(self, states: WordStates) -> np.ndarray:
        """Returns a row for each time, with the states of its words and of its sentence, and one row for padding."""
        rows = np.zeros((len(self.times) + 1, 2 * states.width), np.float32)
        for row, time, place in zip(rows, self.times, self._places, strict=False):
            if time.is_told:
                sentence = self._mentions.parsed.places[place[0]] if place else time.span
                row[:] = np.concatenate([states.over([time.span]), states.over([sentence])])
        return rows

    def grains(self) -> np.ndarray:
        """Returns whether each of `numbers` gives a date at each of `GRAINS`."""
        has_value = [[value is not None for value in time.values] for time in self.times]
        return np.array([*has_value, [False] * len(GRAINS)])[self.numbers]

    def facts(self) -> np.ndarray:
        """Returns a row of numbers for each of `numbers`, about the time and about how it lies to the mention."""
        facts = np.zeros((*self.numbers.shape, _FACT_COUNT), np.float32)
        for number, indices in enumerate(self.numbers.tolist()):
            beside = tuple(self._beside(number))
            for column, index in enumerate(each for each in indices if each >= 0):
                of_both = (
                    *self._of_place(number, index),
                    *self._of_parse(number, index),
                    *self._of_telling(number, index),
                )
                agreements = _agreements(self.times[index].values, beside)
                facts[number, column] = [*self._of_times[index], *of_both, *agreements]
        return facts

    def _candidates(self, number: int) -> list[int]:
        mentions = self._mentions
        following = bisect.bisect_left(self._starts, mentions.offsets[number])
        near = range(max(0, following - _BEFORE), min(len(self.times), following + _AFTER))
        heading = mentions.times.headings[mentions.blocks[number]]
        special = self._by_span.get(heading.span) if heading else None, self._by_event.get(number)
        opening = range(min(_OPENING, len(self.times)))
        return sorted({*near, *opening, *self._written, *(index for index in special if index is not None)})

    def _is_date_of_writing(self, time: KnownTime) -> bool:
        written = self._mentions.times.date_mention
        return not time.is_told or (written is not None and time.span == written.span)

    def _of_time(self, index: int) -> Iterator[float]:
        time = self.times[index]
        mention, blocks = time.mention, self._mentions.parsed.layout.blocks
        yield from (mention is not None and mention.phrase.role == role for role in _ROLES)
        yield from (value is not None for value in time.values)
        yield from (time.event is not None, index in self._written, index == 0, time.moment.within is not None)
        yield self._places[index] is None  # It is a stamp, or in a heading or a header.
        yield from (mention is not None and blocks[mention.block].kind == kind for kind in Kind)
        yield mention is not None and mention.is_whole
        yield mention is not None and mention.looks_back
        yield mention is not None and mention.phrase.shift is not None
        yield mention is not None and bool(mention.phrase.origin)
        yield mention is not None and mention.phrase.is_vague
        yield mention is not None and mention.is_topical
        yield mention is not None and mention.phrase.is_cited
        yield mention is not None and mention.phrase.is_deadline
        yield mention is not None and blocks[mention.block].is_footnote
        yield time.chain[-1].rank == Rank.HINT
        for grain in (1, 2, 3):  # How much of the document is about this day, month or year.
            alike = sum(
                each.values[grain] == time.values[grain] for each in self.times[max(0, index - 20) : index + 20]
            )
            yield alike / min(len(self.times), 40) if time.values[grain] else 0

    def _of_place(self, number: int, index: int) -> Iterator[float]:
        mentions, time = self._mentions, self.times[index]
        offset, start = mentions.offsets[number], time.span[0]
        sentence_start, sentence_end = mentions.parsed.places[mentions.sentences[number]]
        block = mentions.parsed.layout.blocks[mentions.blocks[number]]
        heading = mentions.times.headings[mentions.blocks[number]]
        rank = index - bisect.bisect_left(self._starts, offset)
        is_in_sentence, is_before = sentence_start <= start < sentence_end, start < offset
        yield from (is_before, rank == -1, rank == -2, rank == 0, log(abs(rank)))
        yield from (is_in_sentence, is_in_sentence and is_before, block.start <= start < block.end)
        yield start == sentence_start
        yield math.log1p(abs(start - offset)) / 6
        following = bisect.bisect_left(mentions.offsets, start)
        yield from (following == number, log(abs(following - number)))
        nearest = min(following, len(mentions) - 1)
        yield log(abs(mentions.sentences[nearest] - mentions.sentences[number]))
        yield log(abs(mentions.blocks[nearest] - mentions.blocks[number]))
        yield heading is not None and heading.span == time.span
        yield time.event == number
        date = mentions.stated.dates.get(number)
        yield date is not None and date.statement[:2] == time.chain[-1][:2]

    def _of_parse(self, number: int, index: int) -> Iterator[float]:
        """Yields whether the time hangs below the mention's word, or below a verb that the word hangs on."""
        place, event = self._places[index], self._mentions.events[number]
        if place is None or place[0] != event.sentence:
            yield from (0, 0, 0, 0)
            return
        word = event.verb.doc[place[1]]
        verb = grammar.governing_verb(word)
        yield from (event.verb.is_ancestor(word), verb == event.verb)
        yield verb is not None and verb.is_ancestor(event.verb)
        yield verb is not None and event.verb in verb.conjuncts

    def _of_telling(self, number: int, index: int) -> Iterator[float]:
        """Yields whether the story moves on between the time and the mention, and which words their sentences share."""
        mentions, start, place = self._mentions, self.times[index].span[0], self._places[index]
        sentence = mentions.sentences[number]
        sentence_start, sentence_end = mentions.parsed.places[sentence]
        for cues in self._cues:
            own = bisect.bisect_left(cues, sentence_end) - bisect.bisect_left(cues, sentence_start)
            between = bisect.bisect_left(cues, sentence_start) - bisect.bisect_left(cues, start)
            yield from (own > 0, log(max(between, 0)))
        theirs = mentions.sentence_roots[place[0]] if place and place[0] != sentence else set()
        ours = mentions.sentence_roots[sentence]
        yield mentions.roots[number] in theirs
        yield len(ours & theirs) / max(min(len(ours), len(theirs)), 1)
        yield mentions.times.conventions.is_of_a_meeting and index in self._written

    def _beside(self, number: int) -> list[Sequence[str | None]]:
        """Returns the values of the dates that bear on a mention, for comparing its candidates with.

        They are its own date by the rules, that of another in its sentence, and the times just before and after it.
        """
        mentions, nothing = self._mentions, (None,) * len(GRAINS)
        dates = mentions.stated.dates
        others = [each for each in mentions.in_sentence[mentions.sentences[number]] if each != number and each in dates]
        nearest = min(others, key=lambda each: abs(each - number), default=None)
        beside: list[Sequence[str | None]] = [
            _values(dates[each].moment) if each in dates else nothing for each in (number, nearest) if each is not None
        ]
        beside += [nothing] * (2 - len(beside))
        following = bisect.bisect_left(self._starts, mentions.offsets[number])
        beside += [self.times[i].values if 0 <= i < len(self.times) else nothing for i in (following - 1, following)]
        return beside


@functools.lru_cache(maxsize=4 * ANCHOR_COUNT)  # Neighbouring mentions mostly have the same dates about them.
def _agreements(ours: Sequence[str | None], others: Sequence[Sequence[str | None]]) -> tuple[float, ...]:
    return tuple(fact for theirs in others for fact in _agreement(ours, theirs))


def _agreement(ours: Sequence[str | None], theirs: Sequence[str | None]) -> list[float]:
    """Whether two dates agree at each grain, and then whether ours is the earlier or the later."""
    agree = [our is not None and our == their for our, their in zip(ours, theirs, strict=True)]
    shared = next(((our, their) for our, their in zip(ours, theirs, strict=True) if our and their), ("", ""))
    return [*agree, shared[0] < shared[1], shared[0] > shared[1]]


def _known_times(mentions: Mentions) -> Iterator[KnownTime]:
    """Yields the resolved time phrases, the dates that were counted from other events, and the document's date."""
    times, quoter = mentions.times, mentions.quoter
    for mention in map(times.as_corrected, times.mentions):
        moment = mention.moment
        if moment and moment.value and not (mention.is_doubted or mention.phrase.is_habit):
            yield KnownTime(moment, mention.span, chain_to(mention, times, quoter), _values(moment), mention)

    told = {(date.event, date.moment) for date in mentions.graph.dates}
    for number, date in mentions.stated.dates.items():
        is_counted = (number, date.moment) not in told and any(link.offset for link in mentions.stated.links_of[number])
        if is_counted and date.moment.value:
            span = mentions.events[number].offset, mentions.events[number].offset + 1
            yield KnownTime(date.moment, span, date.chain, _values(date.moment), event=number)

    if times.date and not times.date_mention:
        statement = document_date_statement(times.date, quoter.cite(mentions.events[0].offset))
        yield KnownTime(times.date, (-1, 0), (statement,), _values(times.date))


def _values(moment: Moment) -> tuple[str | None, ...]:
    clock = plain_value(moment.value) if moment.grain >= Grain.MINUTE else None
    day, month = (moment.coarsened(grain).value if moment.grain >= grain else None for grain in GRAINS[1:3])
    return clock, day, month, moment.coarsened(Grain.YEAR).value
