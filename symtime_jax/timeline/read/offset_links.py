"""Links an event whose time is such as "two days later" to the event from which that counts."""

import bisect
import collections
import math
from collections.abc import Iterator

from spacy.tokens import Token

from symtime_jax.matching.lemmas import root, roots
from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.event_graph import EventLink, Rank, Statement
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.order_statements import last_step
from symtime_jax.timeline.read.time_anchors import TimeAnchors
from symtime_jax.times.calendar import DAY, HOUR, Grain
from symtime_jax.times.forms.parts import ACCIDENT, BIRTH, EVENT
from symtime_jax.times.in_document import TimeMention
from symtime_jax.times.origins import ORIGIN_WORDS, origins_for
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.times.resolver import continues_a_wait

_SENTENCES_TO_A_DATE = 3  # How far back "two days later" may reach for the time that it counts from.
# The factors by which an offset may be out, since "a year later" is seldom so to the day.
_SLACK, _VAGUE_SLACK = 1.25, 3


class OffsetLinks:
    """Finds what each offset of a document counts from. The caller goes through the times in order.

    Args:
        parsed: The document, with its events.
        quoter: Cites the words of each statement.
        anchors: Knows which events have a time so far.
        links: The list to which the links are added.

    Attributes:
        event_by_end: The event of each time so far, by the character at which that time ends.
    """

    def __init__(self, parsed: ParsedDocument, quoter: Quoter, anchors: TimeAnchors, links: list[EventLink]) -> None:
        self._parsed = parsed
        self._quoter = quoter
        self._anchors = anchors
        self._links = links
        self._by_root: dict[str, list[int]] = collections.defaultdict(list)  # By the root of their main word.
        for number, event in enumerate(parsed.events):
            self._by_root[root(event.verb.text)].append(number)
        self._origin_tellings = {
            name: [number for number, event in enumerate(parsed.events) if words.match(event.verb.text)]
            for name, words in ORIGIN_WORDS.items()
        }

        self.event_by_end: dict[int, int] = {}
        self._have_times = anchors.timed
        self._last_timed: int | None = None
        self._last_wait: tuple[TimeMention, int | None, bool] | None = None  # With its anchor, and if that is sure.

    def note_time(self, mention: TimeMention, event: int) -> None:
        """Records that an event has a time, so that later offsets may count from it."""
        self.event_by_end[mention.span[1]] = event
        self._have_times.add(event)
        if not (mention.looks_back or mention.phrase.dates_what_follows):
            self._last_timed = event

    def link(self, mention: TimeMention, event: int, statement: Statement) -> int | None:
        """Links an event to the one that its time counts from, and returns that one, or None if there is none."""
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
        if anchor is None or anchor == event:
            return None
        statement = statement if is_sure else statement.as_hint()
        offset = None if phrase.is_deadline else phrase
        self._links.append(EventLink(anchor, event, statement, *_seconds_apart(phrase), offset=offset))
        return anchor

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
                self._links.append(EventLink(other_telling, own, hint, 0, 0, shares_date=True))
            return other_telling, statement

        # With no other telling, "the arrest" likely means what was just spoken of.
        determiners = children(head, "det")
        if self._last_timed is not None and determiners and determiners[0].lower_ == "the":
            if own is not None and own != self._last_timed:
                self._links.append(EventLink(self._last_timed, own, hint, -DAY, DAY, shares_date=True))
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

    def retellings(self) -> Iterator[EventLink]:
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
        followed = self.event_by_end.get(mention.follows.span[1]) if mention.follows else None
        return max((event for event in (followed, self._last_timed) if event is not None), default=None)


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
