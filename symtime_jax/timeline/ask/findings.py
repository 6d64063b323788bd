"""Works out the answer to a query from the timeline, once its events are known."""

import collections
import dataclasses
import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from symtime_jax.matching.wording import root_of
from symtime_jax.timeline.ask.agreement import roots_of
from symtime_jax.timeline.ask.amounts import stated_hours
from symtime_jax.timeline.ask.own_words import event_words
from symtime_jax.timeline.ask.periods import AskedPeriod, stated_deadline
from symtime_jax.timeline.ask.queries import TimeQuery, Way, calendar_phrases
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.timeline.events import CORRECTED, DERIVED, ESTIMATED, STATED, TimelineEntry, TimelineEvent
from symtime_jax.times.amounts import amount_of
from symtime_jax.times.calendar import DAY, Grain, Moment
from symtime_jax.times.phrases import AFTER, BEFORE, BY, UNTIL, find_time_phrases
from symtime_jax.times.resolving import hours_between

YES, NO, UNKNOWN = "yes", "no", "unknown"
# How often a date is right in real documents: an entry's by its basis, and a lone mention's if its sentence has all
# of it and if not.
_TRUST = {CORRECTED: 0.99, STATED: 0.95, DERIVED: 0.88}
_WHOLE_DATE, _INHERITED_DATE = 0.95, 0.7
_STATED_AMOUNT, _NEARBY_AMOUNT = 0.95, 0.8
_TOLD_WITH = 0.6
_FEW_ENTRIES = 3  # A list this short is filled up with mentions whose dates are less sure.
_DAYS_ON = {"eve": -1, "day": 0, "morrow": 1}
_GRAINS = {"year": Grain.YEAR, "month": Grain.MONTH, "day": Grain.DAY, "time": Grain.MINUTE}

_moment = functools.lru_cache(maxsize=5_000)(Moment.parse)


class Finding(NamedTuple):
    """An answer, if the events are the ones meant.

    Attributes:
        answer: The answer in a few words.
        trust: How likely it then is to be right.
        note: What the reader should know of it, beside the events.
        listed: The entries that it lists, if the question is what happened.
    """

    answer: str
    trust: float = 0.0
    note: str = ""
    listed: tuple[TimelineEvent, ...] = ()

    def noting(self, note: str) -> "Finding":
        """Returns the finding with one more note, which may be empty."""
        return self._replace(note=f"{self.note} {note}".strip())


class Findings:
    """Answers queries from a timeline's `entries`. Its `events` order the mentions that are in no entry."""

    def __init__(self, text: ToldText, entries: Sequence[TimelineEntry], events: Sequence[TimelineEvent]) -> None:
        self._text, self._entries, self._events = text, entries, events
        self._dated = [entry for entry in entries if entry.date]
        in_entries = {mention for entry in entries for mention in entry.mentions}
        self._lone_mentions = [event for event in events if event not in in_entries]
        zones = collections.Counter(_moment(entry.date).zone for entry in self._dated)
        del zones[None]
        self._zone = max(zones, key=zones.__getitem__, default=None)  # Times without one were ordered as if in it.

    def of(self, query: TimeQuery, named: Sequence[Referent]) -> Finding:
        """Returns the answer to a query, given an event for each of its slots."""
        if any(each.subject.is_dropped for each in named):
            return Finding(UNKNOWN, note="The corrections drop it.")
        if any(each.subject.is_denied for each in named):
            return Finding(UNKNOWN, note="The text does not say that it happened.")
        ways: dict[Way, Callable[..., Finding]] = {
            Way.WHEN: self._when,
            Way.LENGTH: self._length,
            Way.OFFSET: self._offset,
            Way.APART: self._apart,
            Way.SPAN: self._apart,
            Way.ORDER: self._order,
            Way.WHICH: self._which,
            Way.AT_TIME: self._at_time,
            Way.AROUND: self._around,
            Way.PERIOD: self._in_period,
            Way.EDGE: self._at_edge,
        }
        return ways[query.way](query, *named)

    def _when(self, query: TimeQuery, named: Referent) -> Finding:
        event = named.event
        if query.option == "by" and (deadline := event.until or stated_deadline(event)):
            return Finding(deadline, _TRUST[DERIVED])
        if not named.date:
            return _without_a_date(query, named)
        if date := at_grain(named.date, query.option):
            return Finding(date, trust_in_date(event))
        return Finding(UNKNOWN, note=f"The text does not give the {query.option}, but only {named.date}.")

    def _length(self, _: TimeQuery, named: Referent) -> Finding:
        event = named.event
        if hours := event.hours or abs(self.hours_apart(event.date, event.until)):
            return Finding(amount_of(hours), _STATED_AMOUNT)
        if (stated := _stated_amount(named, is_offset=False)).answer != UNKNOWN:
            return stated
        guess = f" The model's guess for this event is {event.duration}." if event.duration else ""
        return Finding(UNKNOWN, note=f"The text does not say how long it lasts.{guess}")

    def _offset(self, _: TimeQuery, named: Referent) -> Finding:
        return _stated_amount(named, is_offset=True)

    def _apart(self, query: TimeQuery, first: Referent, second: Referent) -> Finding:
        hours = self.hours_apart(first.date, second.date)
        if not hours:
            return Finding(UNKNOWN, note="The text does not date them finely enough.")
        if hours < 0 and query.option == "ordered":
            return Finding(UNKNOWN, note=f"They are the other way round, and {amount_of(-hours)} apart.")
        trust = min(trust_in_date(first.event), trust_in_date(second.event))
        grains = _moment(first.date).grain, _moment(second.date).grain
        if grains[0] != grains[1] and abs(hours) < 5 * min(grains).hours:
            return Finding(amount_of(abs(hours)), trust / 2, "It is rough, since one date is coarser than the other.")
        return Finding(amount_of(abs(hours)), trust)

    def can_order(self, first: Referent, second: Referent) -> bool:
        """Whether two events are of one source, or dates or shared events put them in order."""
        if _are_two_entries(first, second):
            return _are_ordered(first.event, second.event, self._entries)
        return _are_ordered(first.mention, second.mention, self._events)

    def _order(self, query: TimeQuery, first: Referent, second: Referent) -> Finding:
        are_two_entries = _are_two_entries(first, second)
        one, other = (first.event, second.event) if are_two_entries else (first.mention, second.mention)
        if one is other:
            return Finding(UNKNOWN, note="Both parts name one event.")
        if first.subject.is_state or second.subject.is_state:
            return Finding(UNKNOWN, note="The timeline has no place for one of them.")
        if not self.can_order(first, second):
            return Finding(UNKNOWN, note="They are in different sources, and no date or shared event orders them.")
        trust = (one.confidence + other.confidence) / 2
        if query.option == "during":
            earlier, later = sorted((one, other), key=lambda event: event.start)
            return Finding(YES if later.start <= earlier.end else NO, min(trust, _INHERITED_DATE + 0.1))

        places = [event.end if each.is_end else event.start for event, each in ((one, first), (other, second))]
        is_before = places[0] < places[1]
        points = [_point_of(first), _point_of(second)]
        is_dated_before, is_dated_after = points[0].surely_precedes(points[1]), points[1].surely_precedes(points[0])
        if is_dated_before or is_dated_after:
            by_dates = min(map(trust_in_date, points))
            if is_dated_before == is_before:
                trust = max(min(trust, _TRUST[DERIVED]), by_dates)
            elif not are_two_entries or first.is_end or second.is_end:
                is_before, trust = is_dated_before, by_dates
        elif places[0] == places[1]:
            return Finding(NO, trust, "They start together.")
        return Finding(YES if is_before == (query.option == "before") else NO, trust)

    def _which(self, query: TimeQuery, first: Referent, second: Referent) -> Finding:
        found = self._order(query._replace(option="before" if query.option == "first" else "after"), first, second)
        if found.answer == UNKNOWN or found.note:
            return found._replace(answer=UNKNOWN)
        return found._replace(answer=event_words(query.slots[found.answer == NO].words))

    def _at_time(self, query: TimeQuery, named: Referent) -> Finding:
        period = AskedPeriod(query.option, self._dated)
        holds = period.spans(named.event) or period.holds(_point_of(named))
        if holds is None:
            return Finding(UNKNOWN, note="The text does not date it finely enough.")
        return Finding(YES if holds else NO, trust_in_date(named.event))

    def _around(self, query: TimeQuery, *named: Referent) -> Finding:
        if query.option in _DAYS_ON:
            if not (day := named[0].date and at_grain(named[0].date, "day")):
                return Finding(UNKNOWN, note="The text does not give its day.")
            meant = Moment(_moment(day).start + DAY * _DAYS_ON[query.option], Grain.DAY)
            return self._in_period(query._replace(option=f"on {meant.value}"))
        if query.option == "at":  # "At the hearing", "on day 3".
            sentences = set(named[0].telling.citations)
            told_with = [entry for entry in self._entries if not sentences.isdisjoint(entry.citations)]
            return listing(told_with or [named[0].event], _INHERITED_DATE)
        are_entries = all(each.subject.is_entry for each in named)
        marks = sorted((each.event if are_entries else each.mention for each in named), key=lambda event: event.start)
        low, high = {
            "before": (-math.inf, marks[0].start),
            "after": (marks[0].start, math.inf),
            "between": (marks[0].start, marks[-1].start),
            "during": (marks[0].start, marks[0].end),
        }[query.option]
        found = []
        for entry in self._entries:
            placed = entry if are_entries else (*entry.mentions, entry)[0]
            axis = self._entries if are_entries else self._events
            if low < placed.start < high and all(_are_ordered(placed, mark, axis) for mark in marks):
                found.append(entry)
        trust = min(event.confidence for event in (*marks, *found))
        return listing(found, trust, from_the_end=query.option == "before") if found else Finding("nothing", trust)

    def _in_period(self, query: TimeQuery) -> Finding:
        period = AskedPeriod(query.option, self._dated)
        verdicts = [(entry, period.holds(entry)) for entry in self._entries]
        found: list[TimelineEvent] = [entry for entry, holds in verdicts if holds or period.spans(entry)]
        # A mention counts too, unless its sentence is among those found, or the date of its entry says otherwise.
        cited = {citation for entry in found for citation in entry.citations}
        unsettled = [entry for entry, holds in verdicts if holds is None]
        for mention in (*(each for entry in unsettled for each in entry.mentions), *self._lone_mentions):
            is_wanted = mention.date and (mention.has_whole_date or len(found) < _FEW_ENTRIES)
            if is_wanted and cited.isdisjoint(mention.citations) and period.holds(mention):
                found.append(mention)
                cited.update(mention.citations)
        if found := _about_those_named(found, query.option):
            trust = sum(map(trust_in_date, found)) / len(found)
            return listing(found, min(trust, _TRUST[DERIVED]))
        if told_with := _about_those_named(self._told_with(period), query.option):
            return listing(told_with, _TOLD_WITH)._replace(note="No entry has this date, but these sentences name it.")
        coarser = [entry for entry in unsettled if entry.date]
        note = f" {len(coarser)} more coarsely dated may have been then." if coarser else ""
        return Finding(UNKNOWN, note=f"No entry has this date.{note}")

    def _told_with(self, period: AskedPeriod) -> list[TimelineEvent]:
        """An event for each sentence that names a time in the period. One whose date is firmly another is left out."""
        dates = ((place.sentence, self._text.date_of(place)) for place in self._text.times)
        sentences = {sentence for sentence, date in dates if date and period.holds_date(date)}
        by_sentence: dict[int, TimelineEvent] = {}
        for subject, _, place, _ in sorted(self._text.tellings, key=lambda each: not each.subject.is_entry):
            is_ruled_out = subject.is_denied or (subject.event.date and subject.event.basis != ESTIMATED)
            if place.sentence in sentences and not is_ruled_out:
                by_sentence.setdefault(place.sentence, subject.event)
        return list(dict.fromkeys(by_sentence[number] for number in sorted(by_sentence)))

    def _at_edge(self, query: TimeQuery) -> Finding:
        is_first = query.option == "first"
        happened = [entry for entry in self._entries if not entry.planned] or self._entries
        entry = happened[0 if is_first else -1]
        is_ordered = all(_are_ordered(entry, other, self._entries) for other in happened)
        if not is_ordered:
            return Finding(UNKNOWN, note="The entries are in different sources, and no date orders them all.")
        return listing([entry], min(entry.confidence, _INHERITED_DATE + 0.1))

    def hours_apart(self, first: str | None, second: str | None) -> float:
        """Returns the hours from one date to another, or 0 if they do not tell."""
        if not (first and second):
            return 0.0
        return hours_between(self._in_its_zone(first), self._in_its_zone(second)) or 0.0

    def _in_its_zone(self, date: str) -> Moment:
        moment = _moment(date)
        lacks_zone = moment.zone is None and self._zone is not None and moment.grain > Grain.DAY
        return dataclasses.replace(moment, named_zone=self._zone) if lacks_zone else moment


def at_grain(date: str, option: str) -> str | None:
    """Returns the year, month, day or time of a date, as the option of `Way.WHEN` asks, or None if it has none."""
    moment, asked = _moment(date), _GRAINS.get(option)
    if asked is None:
        return date
    if moment.grain < asked or (moment.frame is not None and asked < Grain.MINUTE):
        return None
    return moment.coarsened(asked).value if asked < Grain.MINUTE else date


def trust_in_date(event: TimelineEvent) -> float:
    """Returns how likely an event's date is to be right."""
    if event.basis == CORRECTED:
        return _TRUST[CORRECTED]
    if not isinstance(event, TimelineEntry):
        return _WHOLE_DATE if event.has_whole_date else _INHERITED_DATE
    if event.basis == ESTIMATED:
        return min(event.date_probability or _INHERITED_DATE, _TRUST[DERIVED])
    return _TRUST[event.basis]


def listing(found: Sequence[TimelineEvent], trust: float, from_the_end: bool = False, most: int = 20) -> Finding:
    """Returns the answer that lists some events. Of more than `most`, it names the first, or else the last."""
    shown = found[-most:] if from_the_end else found[:most]
    texts = [f"{event.text} ({event.caveat})" if event.caveat else event.text for event in shown]
    more = f"; and {len(found) - most} more" if len(found) > most else ""
    return Finding("; ".join(texts) + more, trust, listed=tuple(found))


def _without_a_date(query: TimeQuery, named: Referent) -> Finding:
    """Answers "when" with a limit, if the text states one or the question asks for one, or with the text's words."""
    event = named.event
    if named.is_end:
        return Finding(UNKNOWN, note="The text does not say when it ends.")
    if query.option == "by" and event.latest:
        return Finding(event.latest, min(event.confidence, _INHERITED_DATE), "That is the latest that it can be.")
    phrases = [each for each in find_time_phrases(event.text) if not each.is_vague and not each.is_habit]
    if not query.option and event.when and any(each.role in (BY, BEFORE, AFTER, UNTIL) for each in phrases):
        return Finding(event.when, _INHERITED_DATE, "The text gives only a limit.")
    stated = re.fullmatch(r'(?:From )?"([^"]+)"', event.reason) if event.basis != ESTIMATED else None
    if stated and query.option in ("", "day") and calendar_phrases(stated[1]):
        return Finding(stated[1], _INHERITED_DATE, "The text does not give the whole date.")
    return Finding(UNKNOWN, note="The text does not date it.")


def _are_two_entries(first: Referent, second: Referent) -> bool:
    """Entries have an axis of their own, so any other pair is compared by its mentions."""
    return first.subject.is_entry and second.subject.is_entry and first.subject is not second.subject


def _point_of(named: Referent) -> TimelineEvent:
    """Returns the named event or, if the words are about its end, an event that starts then."""
    return dataclasses.replace(named.event, start=named.event.end, date=named.date) if named.is_end else named.event


def _stated_amount(named: Referent, is_offset: bool) -> Finding:
    hours, is_own = stated_hours(named.telling, is_offset)
    if hours is None:
        return Finding(UNKNOWN, note="The text does not say how long.")
    return Finding(amount_of(hours), _STATED_AMOUNT if is_own else _NEARBY_AMOUNT)


def _about_those_named(found: Sequence[TimelineEvent], question: str) -> list[TimelineEvent]:
    """Keeps the events whose sentences have the name, for a question such as "What did Ann do on 5 May?"."""
    named = re.search(r"\b(?:did|to) ([A-Z][a-z]+)", question)
    if named is None or calendar_phrases(f"in {named[1]}"):
        return list(found)
    name = root_of(named[1])
    return [
        event
        for event in found
        if any(name in roots_of(each.quotation) for each in event.citations)
        or (isinstance(event, TimelineEntry) and event.involves(named[1]))
    ]


def _are_ordered(one: TimelineEvent, other: TimelineEvent, axis: Sequence[TimelineEvent]) -> bool:
    """Whether a source, their dates or a chain of shared events orders the two. Else their places are arbitrary."""
    earlier, later = sorted((one, other), key=lambda event: event.start)
    if earlier.shares_thread(later):
        return True
    latest = dataclasses.replace(earlier, date=earlier.latest)
    earliest = dataclasses.replace(later, date=later.earliest)
    if earlier.surely_precedes(later) or latest.surely_precedes(earliest):
        return True
    reached = earlier.threads
    for event in axis:
        if earlier.start < event.start < later.start and event.threads & reached:
            reached |= event.threads
    return bool(reached & later.threads)
