"""Turns the times in a text into statements: each one dates an event, or links it to the event that it counts from."""

import bisect
import collections
import dataclasses
import math
from collections.abc import Iterator, Sequence

from spacy.tokens import Token

from symtime_jax.core.blocks import Kind
from symtime_jax.matching.lemmas import root, roots
from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.event_graph import EventDate, EventLink, Rank, Statement
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.date_chains import chain_to
from symtime_jax.timeline.read.order_statements import last_step
from symtime_jax.timeline.read.time_anchors import TimeAnchors, delayed_word, is_stamp
from symtime_jax.times.calendar import DAY, HOUR, Grain, Moment
from symtime_jax.times.forms.parts import ACCIDENT, BIRTH, CREATED, EVENT, NEXT_DATE
from symtime_jax.times.in_document import DocumentTimes, TimeMention
from symtime_jax.times.origins import ORIGIN_WORDS, origins_for
from symtime_jax.times.phrases import AT, FROM, NAMED, UNTIL, TimePhrase
from symtime_jax.times.resolver import continues_a_wait

_SENTENCES_TO_A_DATE = 3  # How far back "two days later" may reach for the time that it counts from.
# The factors by which an offset may be out, since "a year later" is seldom so to the day.
_SLACK, _VAGUE_SLACK = 1.25, 3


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

        # The events by the root of their main word, and by their block.
        self._by_root: dict[str, list[int]] = collections.defaultdict(list)
        self._in_block: dict[int, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(parsed.events):
            self._in_block[parsed.sentences[event.sentence].paragraph].append(number)
            self._by_root[root(event.verb.text)].append(number)
        self._origin_tellings = {
            name: [number for number, event in enumerate(parsed.events) if words.match(event.verb.text)]
            for name, words in ORIGIN_WORDS.items()
        }

        # These follow the mentions that have been read so far.
        self._have_times = self._anchors.timed
        self._event_by_end: dict[int, int] = {}  # By the character at which its time ends.
        self._last_timed: int | None = None
        self._last_wait: tuple[TimeMention, int | None, bool] | None = (
            None  # With its anchor, and whether that is sure.
        )

        may_share: list[tuple[int, TimeMention]] = []
        for mention in _in_reading_order(parsed, times):
            may_share += [(event, mention) for event in self._state(mention)]
        for block, heading in enumerate(times.headings):
            if heading:
                may_share += [(event, heading) for event in self._in_block[block]]
        self._share(may_share)
        self.links += self._retellings()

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

        self._event_by_end[mention.span[1]] = event
        self._have_times.add(event)
        if not (mention.looks_back or mention.phrase.dates_what_follows):
            self._last_timed = event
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
        covered = [number for number in self._in_block[mention.block] if events[number].offset >= start]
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
        event = self._event_by_end.get(start - len(", "))
        return event if event is not None and self._parsed.events[event].offset < start else None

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
        is_sure = True
        if names := origins_for(phrase.origin):
            anchors = (self._origin(name, event) for name in names)
            anchor = next((each for each in anchors if each is not None), None)
        elif phrase.origin == EVENT:
            anchor, statement = self._named_anchor(mention, event)
        elif self._last_wait and continues_a_wait(mention, self._last_wait[0]):
            _, anchor, is_sure = self._last_wait
        else:
            anchor, is_sure = self._last_anchor(mention, event)
            self._last_wait = mention, anchor, is_sure
        if anchor is not None and anchor != event:
            statement = statement if is_sure else statement.as_hint()
            offset = None if phrase.is_deadline else phrase
            self.links.append(EventLink(anchor, event, statement, *_seconds_apart(phrase), offset=offset))
        lacks_anchor = anchor in (None, event) or (origins_for(phrase.origin) and anchor not in self._have_times)
        if lacks_anchor and mention.moment and phrase.origin != EVENT and not phrase.is_deadline:
            self.dates.append(EventDate(event, mention.moment, statement.as_hint(), chain=self._chain(mention, event)))

    def _origin(self, name: str, event: int) -> int | None:
        """Finds the admission, operation or birth that `name` stands for, when it is spoken of at `event`.

        That is the last one so far that a verb tells with a time. Next is the first with a time, and then the first.
        """
        told = self._origin_tellings[name]
        if name not in (BIRTH, ACCIDENT):  # Those two are told once.
            for index in reversed(range(bisect.bisect_left(told, event))):
                verb = self._parsed.events[told[index]].verb
                if told[index] in self._have_times and grammar.is_verb(verb) and not grammar.is_past_perfect(verb):
                    return told[index]
        first = next((number for number in told if number != event), None)
        return next((number for number in told if number != event and number in self._have_times), first)

    def _named_anchor(self, mention: TimeMention, event: int) -> tuple[int | None, Statement]:
        """Finds the event that "two days after the arrest" counts from, and the words that state the offset.

        If the arrest is also told elsewhere, say as "arrested", that telling is the anchor, and the two are linked.
        """
        head = self._anchors.anchor_word(mention)
        if head is None:
            return None, self._quoter.statement(*mention.span)
        sentence = self._parsed.events[event].sentence
        head_end = self._parsed.places[sentence][0] + head.idx + len(head)
        statement = self._quoter.statement(mention.span[0], head_end)
        hint = statement.as_hint()

        # A noun that is described further, as in "the arrest of her brother", is an event in its own right.
        own = self._parsed.event_of(sentence, head)
        if own is not None and not grammar.is_verb(head) and children(head, "prep"):
            return own, statement

        other_telling = self._other_telling(head, own, event)
        if other_telling is not None:
            if own is not None:
                self.links.append(EventLink(other_telling, own, hint, 0, 0, shares_date=True))
            return other_telling, statement

        # With no other telling, "the arrest" likely means what was just spoken of.
        determiners = children(head, "det")
        if self._last_timed is not None and determiners and determiners[0].lower_ == "the":
            if own is not None and own != self._last_timed:
                self.links.append(EventLink(self._last_timed, own, hint, -DAY, DAY, shares_date=True))
            return self._last_timed, hint
        return own, statement

    def _other_telling(self, word: Token, own: int | None, event: int) -> int | None:
        """Finds where else the event at `word` is told: as an origin such as the admission, or by the same root."""
        if not grammar.is_verb(word):
            origins = (self._origin(name, event) for name, words in ORIGIN_WORDS.items() if words.match(word.text))
            for origin in origins:
                if origin not in (own, None):
                    return origin
        return self._namesake(word, own, event)

    def _namesake(self, word: Token, own: int | None, event: int) -> int | None:
        """Finds an event with the same root as `word`, other than the word's `own` event and the `event` being dated.

        A verb's namesake must have all of the verb's words, and a time. Events with a time are preferred, then
        earlier ones, then nearer ones.
        """
        events = self._parsed.events
        alike = [n for n in self._by_root[root(word.text)] if n not in (own, event)]
        if own is not None and grammar.is_verb(word):
            words = roots(events[own].text)
            alike = [n for n in alike if n in self._have_times and words <= roots(events[n].text)]
        return min(alike, key=lambda n: (n not in self._have_times, n > event, abs(n - event)), default=None)

    def _retellings(self) -> Iterator[EventLink]:
        """Links a noun with no time, such as "the siege", to its only other telling, if that is earlier and has one."""
        for number, (_, _, noun, offset) in enumerate(self._parsed.events):
            is_definite = [word.lower_ for word in noun.lefts] in (["the"], ["his"], ["her"], ["this"])
            if not is_definite or number in self._have_times:
                continue
            tellings = self._by_root[root(noun.text)]
            if len(tellings) == 2 and tellings[0] in self._have_times:
                determiner_start = offset - len(noun.nbor(-1)) - 1
                statement = self._quoter.statement(determiner_start, offset + len(noun), Rank.HINT)
                yield EventLink(tellings[0], number, statement, 0, 0, shares_date=True)

    def _last_anchor(self, mention: TimeMention, event: int) -> tuple[int | None, bool]:
        """Finds the event that a phrase such as "two days later" counts from, and says whether that is sure.

        The first choice is an event of the same sentence that has a time, and the second the clause that governs this
        one. Next is the last event with a time, if nothing has happened since or the offset is of days or more.
        Otherwise it is the story's last step.
        """
        governor = self._governing_event(event)
        has_governor = governor is not None
        step = governor if has_governor else last_step(self._parsed, event)
        timed = self._latest_timed(mention)
        if timed is None or timed == event:
            return step, has_governor

        events = self._parsed.events
        sentences_back = events[event].sentence - events[timed].sentence
        if has_governor and sentences_back != 0:
            return step, True
        no_step_since = step is None or events[step].sentence <= events[timed].sentence
        hours = mention.phrase.shift  # "That day" and "on the Tuesday after" have none, and count from a date too.
        is_long_offset = not hours or abs(hours) >= Grain.DAY.hours
        if no_step_since or (is_long_offset and sentences_back <= _SENTENCES_TO_A_DATE):
            return timed, sentences_back <= 1
        return step, has_governor

    def _governing_event(self, event: int) -> int | None:
        """Finds the nearest verb's event above this one that is told before it. For a past perfect, any will do."""
        _, sentence, verb, _ = self._parsed.events[event]
        for word in filter(grammar.is_verb, verb.ancestors):
            number = self._parsed.event_of(sentence, word)
            if number is not None and (number < event or grammar.is_past_perfect(verb)):
                return number
        return None

    def _latest_timed(self, mention: TimeMention) -> int | None:
        """Returns the last event with a time or, if it is told later, the event whose time `mention` follows."""
        followed = self._event_by_end.get(mention.follows.span[1]) if mention.follows else None
        return max((event for event in (followed, self._last_timed) if event is not None), default=None)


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
    return sorted(mentions, key=lambda each: each.block in blocks_with_times and is_stamp(parsed, each))


def _refines_a_cell(mention: TimeMention, earlier: TimeMention, parsed: ParsedDocument) -> bool:
    are_cells = mention.fills_a_cell(parsed.layout) and earlier.fills_a_cell(parsed.layout)
    return are_cells and mention.block == earlier.block and earlier.phrase.hour is None and not mention.phrase.day


def _is_offset(phrase: TimePhrase) -> bool:
    """Whether a phrase gives an event's start by counting from another event, and not from the document's date."""
    is_relative = phrase.shift is not None or phrase.origin == EVENT
    gives_a_start = phrase.role in (AT, FROM, NAMED) or phrase.is_deadline
    return is_relative and gives_a_start and phrase.origin not in (CREATED, NEXT_DATE)


def _seconds_apart(phrase: TimePhrase) -> tuple[float, float]:
    """Returns the least and the most seconds by which an event may follow the one that its phrase counts from."""
    if phrase.shift is None:  # "The Tuesday after the flood".
        is_later = (phrase.direction or 1) > 0
        return (1, 8 * DAY) if is_later else (-8 * DAY, -1)
    seconds = abs(phrase.shift) * HOUR
    grain = Grain.DAY if phrase.grain is None else phrase.grain
    unit = 7 * DAY if phrase.is_week else grain.hours * HOUR
    most = seconds * 7 / 5 + 2 * DAY if phrase.skips_weekends else seconds
    if phrase.is_deadline:
        most += DAY if grain < Grain.DAY else 0  # Months differ in length.
        return (1, round(most)) if phrase.shift >= 0 else (-math.inf, -round(seconds))
    if phrase.origin == BIRTH and grain == Grain.YEAR:
        return round(seconds - unit / 2), round(seconds + unit / 2)
    if not seconds:
        return -round(unit), round(unit)
    slack = _VAGUE_SLACK if phrase.is_vague else _SLACK
    low = max(1, min(seconds / slack, seconds - unit))
    high = max(most * slack, most + unit)
    return (round(low), round(high)) if phrase.shift > 0 else (-round(high), -round(low))
