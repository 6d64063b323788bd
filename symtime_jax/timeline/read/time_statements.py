"""Turns the times in a text into statements: each one dates an event, or links it to the event that it counts from."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import Kind
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.event_graph import EventDate, EventLink, Rank, Statement
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.date_chains import chain_to
from symtime_jax.timeline.read.offset_links import OffsetLinks
from symtime_jax.timeline.read.time_anchors import TimeAnchors, delayed_word, is_stamp, stamped_blocks
from symtime_jax.times.calendar import DAY, Grain, Moment
from symtime_jax.times.forms.parts import CREATED, EVENT, NEXT_DATE
from symtime_jax.times.in_document import DocumentTimes, TimeMention
from symtime_jax.times.origins import origins_for
from symtime_jax.times.phrases import AT, FROM, NAMED, UNTIL, TimePhrase


class TimeStatements:
    """The dates and links that a document's times state.

    Args:
        parsed: The document, with its events.
        times: The times that were found in it.
        quoter: Cites the words of each statement.

    Attributes:
        dates: The times that date an event directly, such as "on 5 May".
        links: The times that count from another event, such as "two days later", and the links between two tellings
            of one event.
    """

    def __init__(self, parsed: ParsedDocument, times: DocumentTimes, quoter: Quoter) -> None:
        self.dates: list[EventDate] = []
        self.links: list[EventLink] = []
        self._parsed = parsed
        self._times = times
        self._quoter = quoter
        self._anchors = TimeAnchors(parsed, quoter.is_quoted)

        self._offsets = OffsetLinks(parsed, quoter, self._anchors, self.links)
        self._have_times = self._anchors.timed
        self._in_block: dict[int, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(parsed.events):
            self._in_block[parsed.sentences[event.sentence].paragraph].append(number)

        may_share: list[tuple[int, TimeMention]] = []
        for mention in _in_reading_order(parsed, times):
            may_share += [(event, mention) for event in self._state(mention)]
        for block, heading in enumerate(times.headings):
            if heading:
                may_share += [(event, heading) for event in self._in_block[block]]
        self._share(may_share)
        self.links += self._offsets.retellings()

    def _state(self, mention: TimeMention) -> list[int]:
        """Adds what one time states of its event, and returns the events that may have the same date."""
        event, others = self._events_of(mention)
        if event is None:
            return []
        statement = self._quoter.statement(*mention.span)
        may_share: list[int] = []
        if _is_offset(mention.phrase):
            self._offset(mention, event, statement)
            self.links += [EventLink(event, other, statement.as_hint(), -DAY, shares_date=True) for other in others]
        elif mention.moment:
            self._date(mention, mention.moment, event, statement)
            may_share = others

        self._offsets.note_time(mention, event)
        return may_share

    def _events_of(self, mention: TimeMention) -> tuple[int | None, list[int]]:
        """Returns the event that a time belongs to, and the events that it may also cover."""
        if (restated := self._restated_event(mention)) is not None:
            return restated, []
        if not is_stamp(self._parsed, mention):
            event = self._anchors.event_of(mention)
            others = [] if event is None else list(self._beside(event, mention))
            return event, others

        # A stamp covers the rest of its entry, and belongs to the first main clause there.
        events = self._parsed.events
        start = 0 if mention.fills_a_cell(self._parsed.layout) else mention.offset
        blocks = stamped_blocks(self._parsed, self._times, mention)
        covered = [number for block in blocks for number in self._in_block[block] if events[number].offset >= start]
        if mention.phrase.role != UNTIL:
            covered = [number for number in covered if number not in self._have_times]
        if not covered:
            return None, []
        main_clauses = (number for number in covered if events[number].verb.dep_ == "ROOT")
        return next(main_clauses, covered[0]), covered

    def _restated_event(self, mention: TimeMention) -> int | None:
        """Finds the event whose date an offset tells again: "she came on 5 May, two days after the fall"."""
        start = mention.span[0]
        if mention.phrase.origin != EVENT or not self._parsed.story.endswith(", ", 0, start):
            return None
        return self._offsets.event_by_end.get(start - len(", "))

    def _date(self, mention: TimeMention, moment: Moment, event: int, statement: Statement) -> None:
        """Dates an event, and its end too if the phrase is a range such as "4–6 March"."""
        phrase, role = mention.phrase, mention.phrase.role
        chain = self._chain(mention, event)
        if role == UNTIL and (
            grammar.is_negated(self._parsed.events[event].verb) or delayed_word(self._parsed, mention)
        ):
            role = AT  # "She did not leave until May" says when she left.
        has_start = any(date.event == event and date.role in (AT, NAMED) for date in self.dates[-2:])
        is_second_start = has_start and role in (AT, NAMED)
        self.dates.append(EventDate(event, moment, statement.as_hint() if is_second_start else statement, role, chain))

        if phrase.last_day and phrase.day and phrase.last_day > phrase.day:
            days = phrase.last_day - phrase.day
            last_day = dataclasses.replace(moment, start=moment.start + days * DAY)
            self.dates.append(EventDate(event, last_day, statement, UNTIL, chain))

    def _chain(self, mention: TimeMention, event: int) -> tuple[Statement, ...]:
        """Returns the statements that lead to a date, or none if the event's own sentence, line or row gives it."""
        block = self._parsed.sentences[self._parsed.events[event].sentence].paragraph
        is_worked_out = mention.is_corrected or mention.phrase.origin == NEXT_DATE
        is_stated = mention.is_whole and not is_worked_out and block == mention.block
        if is_stated and self._parsed.layout.blocks[block].kind == Kind.PROSE:
            sentence_end = mention.offset + len(mention.sentence_in(self._parsed.layout))
            is_stated = self._parsed.events[event].offset < sentence_end
        return () if is_stated else chain_to(mention, self._times, self._quoter)

    def _share(self, may_share: Sequence[tuple[int, TimeMention]]) -> None:
        """Gives the date of a heading, a stamp or a sentence's opening to the events under it that have no time."""
        done = {date.event for date in self.dates} | {link.event for link in self.links if link.offset}
        for event, mention in may_share:
            if not mention.moment or event in done or mention.phrase.role not in (AT, NAMED):
                continue
            verb = self._parsed.events[event].verb
            is_at_another_time = grammar.is_past_perfect(verb) != mention.looks_back or grammar.is_modal(verb)
            if is_at_another_time:
                continue
            done.add(event)
            moment = mention.moment if is_stamp(self._parsed, mention) else mention.moment.coarsened(Grain.DAY)
            tells_something = moment.known - {"meridiem"} or moment.grain > Grain.DAY
            if tells_something:
                statement = self._quoter.statement(*mention.span, Rank.HINT)
                self.dates.append(EventDate(event, moment, statement, chain=self._chain(mention, event)))

    def _beside(self, event: int, mention: TimeMention) -> Iterator[int]:
        """Yields the later events that are joined to this one by "and", if the time comes before them all."""
        _, sentence, verb, offset = self._parsed.events[event]
        if mention.span[0] >= offset:
            return
        for other in verb.conjuncts:
            if other.i > verb.i and (number := self._parsed.event_of(sentence, other)) is not None:
                yield number

    def _offset(self, mention: TimeMention, event: int, statement: Statement) -> None:
        """Links an event to the one that its time counts from. If there is none, the time's own date is a hint."""
        phrase = mention.phrase
        anchor = self._offsets.link(mention, event, statement)
        lacks_anchor = anchor is None or (origins_for(phrase.origin) and anchor not in self._have_times)
        if lacks_anchor and mention.moment and phrase.origin != EVENT and not phrase.is_deadline:
            self.dates.append(EventDate(event, mention.moment, statement.as_hint(), chain=self._chain(mention, event)))


def _in_reading_order(parsed: ParsedDocument, times: DocumentTimes) -> list[TimeMention]:
    """Returns the times that may date an event, with the stamps of entries that have other times last.

    A stamp says when an entry was written, and so gives way to the entry's own times.
    """
    mentions = [
        each
        for each in times.mentions
        if not (each.phrase.is_habit or each.is_date_line or each.is_doubted or each.phrase.is_cited)
    ]
    # A row's date gives way to the clock time in its next cell, which has taken the day from it.
    refined = {each.follows.span for each in mentions if each.follows and _refines_a_cell(each, each.follows, parsed)}
    mentions = [each for each in mentions if each.span not in refined]
    blocks_with_times = {each.block for each in mentions if not is_stamp(parsed, each)}

    def gives_way(mention: TimeMention) -> bool:
        return is_stamp(parsed, mention) and not blocks_with_times.isdisjoint(stamped_blocks(parsed, times, mention))

    return sorted(mentions, key=gives_way)


def _refines_a_cell(mention: TimeMention, earlier: TimeMention, parsed: ParsedDocument) -> bool:
    are_cells = mention.fills_a_cell(parsed.layout) and earlier.fills_a_cell(parsed.layout)
    return are_cells and mention.block == earlier.block and earlier.phrase.hour is None and not mention.phrase.day


def _is_offset(phrase: TimePhrase) -> bool:
    """Whether a phrase gives an event's start by counting from another event, and not from the document's date."""
    is_relative = phrase.shift is not None or phrase.origin == EVENT
    gives_a_start = phrase.role in (AT, FROM, NAMED) or phrase.is_deadline
    return is_relative and gives_a_start and phrase.origin not in (CREATED, NEXT_DATE)
