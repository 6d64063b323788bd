"""What a text's times state of its events: each is given to the event that it dates, or counts from another."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from spacy.tokens import Token

from symtime_jax.matching.lemmas import root, roots
from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.timeline.event_graph import EventDate, EventLink, Rank, Statement
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.order_statements import last_step
from symtime_jax.timeline.read.time_anchors import TimeAnchors, is_stamp
from symtime_jax.times.calendar import DAY, HOUR, Grain
from symtime_jax.times.forms.parts import BIRTH, CREATED, EVENT
from symtime_jax.times.in_document import ORIGIN_WORDS, DocumentTimes, TimeMention
from symtime_jax.times.phrases import AT, FROM, NAMED, UNTIL, TimePhrase

_SENTENCES_TO_A_DATE = 3
_SLACK, _VAGUE_SLACK = 1.25, 3  # "A year later" is seldom so to the day.


class TimeStatements:
    def __init__(self, parsed: ParsedDocument, times: DocumentTimes, quoter: Quoter) -> None:
        self._parsed, self._quoter = parsed, quoter
        self.dates: list[EventDate] = []
        self.links: list[EventLink] = []
        self._by_root: dict[str, list[int]] = collections.defaultdict(list)
        self._in_block: dict[int, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(parsed.events):
            self._in_block[parsed.sentences[event.sentence].paragraph].append(number)
            self._by_root[root(event.verb.text)].append(number)
        self._timed: dict[tuple[int, int], int] = {}  # The event of each mention so far, by the mention's span.
        self._anchors = TimeAnchors(parsed, quoter.is_quoted)
        self._have_times = self._anchors.timed
        self._last_timed: tuple[TimeMention, int] | None = None
        mentions = [each for each in times.mentions if not (each.phrase.is_habit or each.is_date_line)]
        timed_blocks = {each.block for each in mentions if not is_stamp(parsed, each)}
        # A stamp says when an entry was written, and so gives way to the entry's own times.
        mentions.sort(key=lambda each: each.block in timed_blocks and is_stamp(parsed, each))
        shared = [each for mention in mentions for each in self._state(mention)]
        shared += [
            (n, mention) for block, mention in enumerate(times.headings) if mention for n in self._in_block[block]
        ]
        self._share(shared)
        self.links += self._retellings()

    def _state(self, mention: TimeMention) -> Iterator[tuple[int, TimeMention]]:
        """Yields the other events that may have the same time."""
        if is_stamp(self._parsed, mention):
            others = [n for n in self._in_block[mention.block] if self._parsed.events[n].offset >= mention.offset]
            others = [n for n in others if n not in self._have_times or mention.phrase.role == UNTIL]
            is_main = [self._parsed.events[number].verb.dep_ == "ROOT" for number in others]
            event = others[is_main.index(True)] if any(is_main) else next(iter(others), None)
        else:
            event = self._anchors.event_of(mention)
            others = [] if event is None else list(self._beside(event, mention))
        if event is None:
            return
        statement, phrase = self._quoter.statement(*mention.span), mention.phrase
        is_offset = phrase.origin != CREATED and (phrase.shift is not None or phrase.origin == EVENT)
        if is_offset and phrase.role in (AT, FROM, NAMED):
            self._offset(mention, event, statement)
            self.links += [
                EventLink(event, n, statement._replace(rank=Rank.HINT), -DAY, shares_date=True) for n in others
            ]
        elif mention.moment:
            is_late = phrase.role == UNTIL and grammar.is_negated(self._parsed.events[event].verb)  # "Not until May".
            role = AT if is_late else phrase.role
            is_second = role in (AT, NAMED) and any(d.event == event and d.role in (AT, NAMED) for d in self.dates[-2:])
            self.dates.append(
                EventDate(event, mention.moment, statement._replace(rank=Rank.HINT) if is_second else statement, role)
            )
            if phrase.last_day and phrase.day and phrase.last_day > phrase.day:
                last = dataclasses.replace(
                    mention.moment, start=mention.moment.start + (phrase.last_day - phrase.day) * DAY
                )
                self.dates.append(EventDate(event, last, statement, UNTIL))
            yield from ((other, mention) for other in others)
        self._timed[mention.span] = event
        self._have_times.add(event)
        if not mention.looks_back:
            self._last_timed = mention, event

    def _share(self, shared: Sequence[tuple[int, TimeMention]]) -> None:
        """A heading, a stamp or a sentence's opening date is that of the events under it with no time of their own."""
        done = {date.event for date in self.dates} | {link.event for link in self.links if link.offset}
        for event, mention in shared:
            verb, moment = self._parsed.events[event].verb, mention.moment
            is_elsewhen = grammar.is_past_perfect(verb) != mention.looks_back or grammar.is_modal(verb)
            if moment and event not in done and not is_elsewhen and mention.phrase.role in (AT, NAMED):
                done.add(event)
                moment = moment if is_stamp(self._parsed, mention) else moment.coarsened(Grain.DAY)
                if moment.known - {"meridiem"} or moment.grain > Grain.DAY:
                    self.dates.append(EventDate(event, moment, self._quoter.statement(*mention.span, Rank.HINT)))

    def _beside(self, event: int, mention: TimeMention) -> Iterator[int]:
        """Those joined to it by "and", if the time comes before them all."""
        _, sentence, verb, offset = self._parsed.events[event]
        for other in verb.conjuncts if mention.span[0] < offset else ():
            if other.i > verb.i and (number := self._parsed.event_of(sentence, other)) is not None:
                yield number

    def _offset(self, mention: TimeMention, event: int, statement: Statement) -> None:
        phrase, is_sure = mention.phrase, True
        if phrase.origin in ORIGIN_WORDS:
            anchor = self._origin(phrase.origin)
        elif phrase.origin == EVENT:
            anchor, statement = self._named_anchor(mention, event)
        else:
            anchor, is_sure = self._last_anchor(mention, event)
        if anchor is not None and anchor != event:
            statement = statement if is_sure else statement._replace(rank=Rank.HINT)
            self.links.append(EventLink(anchor, event, statement, *_seconds_apart(phrase), offset=phrase))
        elif mention.moment and phrase.origin != EVENT:
            self.dates.append(EventDate(event, mention.moment, statement._replace(rank=Rank.HINT)))

    def _origin(self, name: str) -> int | None:
        """The first admission, operation or birth that is told, or the first with a time."""
        told = [n for n, event in enumerate(self._parsed.events) if ORIGIN_WORDS[name].match(event.verb.text)]
        return min(told, key=lambda n: n not in self._have_times, default=None)

    def _named_anchor(self, mention: TimeMention, event: int) -> tuple[int | None, Statement]:
        """For "the arrest", the event that was told as "arrested"."""
        if (head := self._anchors.anchor_word(mention)) is None:
            return None, self._quoter.statement(*mention.span)
        sentence = self._parsed.events[event].sentence
        statement = self._quoter.statement(mention.span[0], self._parsed.places[sentence][0] + head.idx + len(head))
        own = self._parsed.event_of(sentence, head)
        if own is not None and not grammar.is_verb(head) and children(head, "prep"):
            return own, statement
        origins = (self._origin(name) for name, words in ORIGIN_WORDS.items() if words.match(head.text))
        first = next((n for n in origins if n != own and not grammar.is_verb(head)), self._namesake(head, own, event))
        if first is not None and own is not None:
            self.links.append(EventLink(first, own, statement._replace(rank=Rank.HINT), 0, 0, shares_date=True))
            return first, statement
        if first is None and self._last_timed and children(head, "det") and children(head, "det")[0].lower_ == "the":
            first, statement = self._last_timed[1], statement._replace(rank=Rank.HINT)  # It is what was just spoken of.
        if first is not None and own is not None and first != own:
            self.links.append(EventLink(first, own, statement._replace(rank=Rank.HINT), -DAY, DAY, shares_date=True))
        return own if first is None else first, statement

    def _namesake(self, word: Token, own: int | None, event: int) -> int | None:
        """Another telling of the event at a word. A verb's must have the same subject, and a time of its own."""
        events = self._parsed.events
        alike = [n for n in self._by_root[root(word.text)] if n not in (own, event)]
        if own is not None and grammar.is_verb(word):
            words = roots(events[own].text)
            alike = [n for n in alike if n in self._have_times and words <= roots(events[n].text)]
        return min(alike, key=lambda n: (n not in self._have_times, n > event, abs(n - event)), default=None)

    def _retellings(self) -> Iterator[EventLink]:
        """ "The siege", with no time of its own, is the one dated event that was told as "besieged"."""
        for number, (_, _, noun, offset) in enumerate(self._parsed.events):
            is_known = [word.lower_ for word in noun.lefts] in (["the"], ["his"], ["her"], ["this"])
            earlier = self._by_root[root(noun.text)]
            if is_known and number not in self._have_times and len(earlier) == 2 and earlier[0] in self._have_times:
                statement = self._quoter.statement(offset - len(noun.nbor(-1)) - 1, offset + len(noun), Rank.HINT)
                yield EventLink(earlier[0], number, statement, 0, 0, shares_date=True)

    def _last_anchor(self, mention: TimeMention, event: int) -> tuple[int | None, bool]:
        """ "Later" counts from its own sentence's clause, a date just given, or else the story's last step."""
        events = self._parsed.events
        _, sentence, verb, _ = events[event]
        governors = (self._parsed.event_of(sentence, word) for word in verb.ancestors if grammar.is_verb(word))
        own = next((n for n in governors if n is not None and (n < event or grammar.is_past_perfect(verb))), None)
        step = own if own is not None else last_step(self._parsed, event)
        timed = self._timed.get(mention.follows.span) if mention.follows else None
        if self._last_timed and (timed is None or self._last_timed[1] > timed):
            timed = self._last_timed[1]
        if timed is None or timed == event:
            return step, own is not None
        away, is_long = sentence - events[timed].sentence, abs(mention.phrase.shift or DAY) >= Grain.DAY.hours
        is_last = step is None or events[step].sentence <= events[timed].sentence
        if (own is None or away == 0) and (is_last or (is_long and away <= _SENTENCES_TO_A_DATE)):
            return timed, away <= 1
        return step, own is not None


def _seconds_apart(phrase: TimePhrase) -> tuple[float, float]:
    """The least and the most by which an event may follow that from which its phrase counts."""
    if phrase.shift is None:  # "The Tuesday after the flood".
        return (1, 8 * DAY) if (phrase.direction or 1) > 0 else (-8 * DAY, -1)
    seconds, grain = abs(phrase.shift) * HOUR, Grain.DAY if phrase.grain is None else phrase.grain
    unit, slack = 7 * DAY if phrase.is_week else grain.hours * HOUR, _VAGUE_SLACK if phrase.is_vague else _SLACK
    if phrase.origin == BIRTH:
        return round(seconds - unit / 2), round(seconds + unit / 2)
    if not seconds:
        return -round(unit), round(unit)
    low, high = max(1, min(seconds / slack, seconds - unit)), max(seconds * slack, seconds + unit)
    return (round(low), round(high)) if phrase.shift > 0 else (-round(high), -round(low))
