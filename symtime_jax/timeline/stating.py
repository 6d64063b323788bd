"""What a text's times state of its events: each is given to the event that it dates, or counts from another."""

import bisect
import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from spacy.tokens import Token

from symtime_jax.core.dates import DAY, HOUR, Grain
from symtime_jax.text import grammar
from symtime_jax.text.dating import ORIGIN_WORDS, Mention, Times
from symtime_jax.text.grammar import children
from symtime_jax.text.layout import Kind
from symtime_jax.text.lemmas import root, roots
from symtime_jax.text.narrative import Place, Reading
from symtime_jax.text.time_forms import BIRTH, CREATED, EVENT
from symtime_jax.text.times import AT, FROM, NAMED, UNTIL, TimePhrase, find_time_phrases
from symtime_jax.timeline.account import Dated, Linked, Rank, Said
from symtime_jax.timeline.cues import Quoter, last_step

# A time behind one of these is that of the noun that it brings in, not of the verb above.
_OF_ANOTHER_EVENT = frozenset("after before following since despite because during until from for about over".split())  # noqa: SIM905
# These tell how two events are related, so a time beside them is that of a noun.
_RELATING = frozenset({"follow", "precede", "arise", "stem", "result", "relate", "concern", "date"})
_PUTTING_OFF = ("postpone", "reschedule", "adjourn", "defer")
_BOOKING = ("schedule", "book", "plan", "set", "list", "arrange", "slate", *_PUTTING_OFF)
_OPENS_CLAUSE = re.compile(r"(?:\b(?:and|but)|;),? $")
_WORDS_TO_AN_ANCHOR, _SENTENCES_TO_A_DATE = 8, 3
_SLACK, _VAGUE_SLACK = 1.25, 3  # "A year later" is seldom so to the day.


def dated_words(reading: Reading, times: Times) -> Iterator[Place]:
    """What the text dates is an event, whatever else is known of it: a verb with a time, or an item with a stamp."""
    for mention in times.mentions:
        if mention.phrase.is_habit or mention.is_date_line:
            continue
        if _is_stamp(reading, mention):
            sentence = bisect.bisect_left(reading.places, mention.offset, key=lambda place: place[0])
            if sentence < len(reading.places) and reading.sentences[sentence].paragraph == mention.block:
                yield sentence, _item_head(reading, sentence).i
        elif mention.phrase.role == NAMED and (verb := _verb_before(reading, mention)) is not None:
            if grammar.lemma(verb) not in ("be", *_BOOKING) and not grammar.is_negated(verb):
                yield (reading.place_of(mention.span[0]) or (0,))[0], verb.i
        elif mention.phrase.role in (AT, FROM) and (found := _phrase_head(reading, mention)):
            verb = found[1].head
            is_fact = grammar.is_verb(verb) and grammar.is_finite(verb) and grammar.is_asserted(verb)
            is_fact |= grammar.is_future(verb)
            if is_fact and grammar.lemma(verb) not in ("be", "have", *_RELATING):
                yield found[0], verb.i


def delayed_words(reading: Reading, times: Times) -> Iterator[Place]:
    """What did not happen until some time, and so did happen."""
    for mention in times.mentions:
        found = _phrase_head(reading, mention) if mention.phrase.role == UNTIL else None
        if found and (verb := grammar.governing_verb(found[1])) is not None and grammar.is_negated(verb):
            yield found[0], verb.i


def _verb_before(reading: Reading, mention: Mention) -> Token | None:
    """That of a time with no preposition of its own: "born 2 May 1948", "is scheduled for Monday"."""
    sentence, place = reading.place_of(mention.span[0]) or (0, 0)
    doc, after = reading.parses[sentence], reading.story[mention.span[1] : mention.span[1] + 2]
    if place > 1 and doc[place - 1].lower_ in ("for", "to"):
        lemma = grammar.lemma(verb := doc[place - 2])
        return verb if lemma in _PUTTING_OFF or (lemma in _BOOKING and not grammar.is_past(verb)) else None
    is_named = not re.match(r"'s| \w", after)  # As in "won Monday's race".
    return doc[place - 1] if place and doc[place - 1].tag_ in ("VBD", "VBN") and is_named else None


def _item_head(reading: Reading, sentence: int) -> Token:
    doc = reading.parses[sentence]
    root = doc[:].root
    is_word = root.is_alpha and not find_time_phrases(root.text)
    past = (word for word in doc if word.lower_.endswith("ed") and grammar.is_likely_verb(word.lower_))
    return root if grammar.is_verb(root) else next(past, root if is_word else doc[0])


def _is_stamp(reading: Reading, mention: Mention) -> bool:
    """It opens an item, or fills a cell or a bracket of one."""
    block, (start, end) = reading.layout.blocks[mention.block], mention.span
    if reading.place_of(start) is None:
        return block.kind != Kind.HEADER
    is_apart = reading.story.endswith(("– ", "(", ": "), 0, start) and reading.story[end : end + 2].strip()[:1] in "–)"
    return block.kind == Kind.ITEM and mention.phrase.role == NAMED and (is_apart or end == block.end)


def _phrase_head(reading: Reading, mention: Mention) -> tuple[int, Token] | None:
    """Its sentence, and the word by which it hangs there."""
    if (place := reading.place_of(mention.span[0])) is None:
        return None
    doc, offset = reading.parses[place[0]], reading.places[place[0]][0]
    words = grammar.tokens_in(doc, mention.span[0] - offset, mention.span[1] - offset) or [doc[place[1]]]
    if words[0].dep_ == "prep":
        return place[0], words[0]
    return place[0], min(words, key=lambda word: (word.is_punct, len(list(word.ancestors))))


class TimeStatements:
    def __init__(self, reading: Reading, times: Times, quoter: Quoter) -> None:
        self._reading, self._quoter = reading, quoter
        self.dates: list[Dated] = []
        self.links: list[Linked] = []
        self._by_root: dict[str, list[int]] = collections.defaultdict(list)
        self._in_block, self._in_sentence = (collections.defaultdict[int, list[int]](list) for _ in range(2))
        for number, event in enumerate(reading.events):
            self._in_block[reading.sentences[event.sentence].paragraph].append(number)
            self._in_sentence[event.sentence].append(number)
            self._by_root[root(event.verb.text)].append(number)
        self._timed: dict[tuple[int, int], int] = {}  # The event of each mention so far, by the mention's span.
        self._have_times: set[int] = set()
        self._last_timed: tuple[Mention, int] | None = None
        mentions = [each for each in times.mentions if not (each.phrase.is_habit or each.is_date_line)]
        timed_blocks = {each.block for each in mentions if not _is_stamp(reading, each)}
        # A stamp says when an entry was written, and so gives way to the entry's own times.
        mentions.sort(key=lambda each: each.block in timed_blocks and _is_stamp(reading, each))
        shared = [each for mention in mentions for each in self._state(mention)]
        shared += [
            (n, mention) for block, mention in enumerate(times.headings) if mention for n in self._in_block[block]
        ]
        self._share(shared)
        self.links += self._retellings()

    def _state(self, mention: Mention) -> Iterator[tuple[int, Mention]]:
        """Yields the other events that may have the same time."""
        if _is_stamp(self._reading, mention):
            others = [n for n in self._in_block[mention.block] if self._reading.events[n].offset >= mention.offset]
            others = [n for n in others if n not in self._have_times or mention.phrase.role == UNTIL]
            is_main = [self._reading.events[number].verb.dep_ == "ROOT" for number in others]
            event = others[is_main.index(True)] if any(is_main) else next(iter(others), None)
        else:
            event = self._event_of(mention)
            others = [] if event is None else list(self._beside(event, mention))
        if event is None:
            return
        said, phrase = self._quoter.said(*mention.span), mention.phrase
        is_offset = phrase.origin != CREATED and (phrase.shift is not None or phrase.origin == EVENT)
        if is_offset and phrase.role in (AT, FROM, NAMED):
            self._offset(mention, event, said)
            self.links += [Linked(event, n, said._replace(rank=Rank.HINT), -DAY, shares_date=True) for n in others]
        elif mention.moment:
            is_late = phrase.role == UNTIL and grammar.is_negated(self._reading.events[event].verb)  # "Not until May".
            role = AT if is_late else phrase.role
            is_second = role == AT and any(each.event == event and each.role == AT for each in self.dates[-2:])
            self.dates.append(Dated(event, mention.moment, said._replace(rank=Rank.HINT) if is_second else said, role))
            if phrase.last_day and phrase.day and phrase.last_day > phrase.day:
                last = dataclasses.replace(
                    mention.moment, start=mention.moment.start + (phrase.last_day - phrase.day) * DAY
                )
                self.dates.append(Dated(event, last, said, UNTIL))
            yield from ((other, mention) for other in others)
        self._timed[mention.span] = event
        self._have_times.add(event)
        if not mention.looks_back:
            self._last_timed = mention, event

    def _share(self, shared: Sequence[tuple[int, Mention]]) -> None:
        """A heading, a stamp or a sentence's opening date is that of the events under it with no time of their own."""
        done = {date.event for date in self.dates} | {link.event for link in self.links if link.offset}
        for event, mention in shared:
            verb, moment = self._reading.events[event].verb, mention.moment
            is_elsewhen = grammar.is_past_perfect(verb) != mention.looks_back or grammar.is_modal(verb)
            if moment and event not in done and not is_elsewhen and mention.phrase.role in (AT, NAMED):
                done.add(event)
                moment = moment if _is_stamp(self._reading, mention) else moment.coarsened(Grain.DAY)
                if moment.known - {"meridiem"} or moment.grain > Grain.DAY:
                    self.dates.append(Dated(event, moment, self._quoter.said(*mention.span, Rank.HINT)))

    def _event_of(self, mention: Mention) -> int | None:
        """By the parse, and where that leads to no event, by the order of the words."""
        reading, (start, end) = self._reading, mention.span
        if (found := _phrase_head(reading, mention)) is None:
            return None
        sentence, word = found
        if mention.phrase.role == NAMED and word.dep_ not in ("npadvmod", "ROOT"):  # "The 1990 election".
            if (verb := _verb_before(reading, mention)) is not None:
                booked = [*children(verb, *grammar.SUBJECTS)] if grammar.lemma(verb) in _BOOKING else []
                return next(
                    (n for each in (*booked, verb) if (n := reading.event_of(sentence, each)) is not None), None
                )
            head = word.head.head if word.head.lower_ in ("of", "for") else word.head
            return None if grammar.is_verb(head) else reading.event_of(sentence, head)
        anchor = self._anchor_word(mention)
        told = {e.verb.i: n for n in self._in_sentence[sentence] if (e := reading.events[n]).verb != anchor}
        told = {i: n for i, n in told.items() if not start <= reading.events[n].offset < end}
        nouns = [
            n for n in told.values() if reading.events[n].offset < start and not grammar.is_verb(reading.events[n].verb)
        ]
        opens = bool(_OPENS_CLAUSE.search(reading.story, max(reading.places[sentence][0], start - 8), start))
        opens |= start == reading.places[sentence][0]
        event, is_denied = self._above(word, told, nouns, opens)
        if opens and not is_denied and (event is None or reading.events[event].offset < start):
            later = [n for n in told.values() if reading.events[n].offset > start]
            return next((n for n in later if grammar.is_finite(reading.events[n].verb)), next(iter(later), event))
        nearer = [n for n in told.values() if event is not None and event < n and reading.events[n].offset < start]
        if nearer and event in self._have_times and mention.phrase.role == AT:  # One event has one start.
            return next((n for n in reversed(nearer) if grammar.is_verb(reading.events[n].verb)), nearer[-1])
        if event is None and not is_denied and word.sent.start == word.i > 0:  # The parser began a sentence here.
            return next((n for n in reversed(told.values()) if reading.events[n].offset < start), None)
        is_reported = event is not None and reading.events[event].is_saying and self._quoter.is_quoted(start)
        return None if is_reported else event

    def _above(
        self, word: Token, told: Mapping[int, int], nouns: Sequence[int], opens: bool
    ) -> tuple[int | None, bool]:
        """The event that a word modifies, and whether it modifies a denial. `nouns` are the events before it."""
        noun = None
        for above in word.ancestors:
            event = told.get(above.i)
            if not (grammar.is_verb(above) or above.dep_ == "ROOT"):
                noun = event if noun is None else noun
                is_apart = above.dep_ in (*grammar.SUBJECTS, "conj", "appos") or above.lower_ in _OF_ANOTHER_EVENT
                if noun is not None and is_apart and not opens:
                    return noun, False
                continue
            if grammar.is_negated(above) and event is None:
                return noun, True
            if grammar.lemma(above) in _RELATING and nouns and not opens:
                return nouns[-1], False
            # A verb that is no event itself: "the trial took place", "she began to teach".
            parts = (told.get(part.i) for part in children(above, *grammar.SUBJECTS, "xcomp", "dobj", "attr", "acomp"))
            if (event := next((n for n in (event, noun, *parts) if n is not None), None)) is not None:
                return event, False
            if grammar.is_finite(above) and grammar.is_verb(above) and above.dep_ != "advcl":
                inside = [n for i, n in told.items() if n in nouns and above.is_ancestor(above.doc[i])]
                return next(reversed(inside), None) if grammar.lemma(above) == "be" else None, False
        return noun, False

    def _anchor_word(self, mention: Mention) -> Token | None:
        """In "two days after the arrest", the word "arrest"."""
        if mention.phrase.origin != EVENT or (place := self._reading.place_of(mention.span[1] + 1)) is None:
            return None
        ahead = self._reading.parses[place[0]][place[1] : place[1] + _WORDS_TO_AN_ANCHOR]
        words = list(itertools.takewhile(lambda word: word.text not in ",;.", ahead))
        told = [word for word in words if self._reading.event_of(place[0], word) is not None]
        nouns = [word for word in words if word.dep_ == "pobj"]
        verbs = [word for word in told if grammar.is_verb(word) and word.dep_ != "ROOT"]
        if told and told[0] == words[0]:
            return told[0]
        if nouns and (verb := next((word for word in told if word.i == nouns[0].i + 1), None)) is not None:
            return verb  # The parser takes "a storm hit" for a noun and its participle.
        return min([*verbs[:1], *nouns[:1]] or told, key=lambda word: word.i, default=None)

    def _beside(self, event: int, mention: Mention) -> Iterator[int]:
        """Those joined to it by "and", if the time comes before them all."""
        _, sentence, verb, offset = self._reading.events[event]
        for other in verb.conjuncts if mention.span[0] < offset else ():
            if other.i > verb.i and (number := self._reading.event_of(sentence, other)) is not None:
                yield number

    def _offset(self, mention: Mention, event: int, said: Said) -> None:
        phrase, is_sure = mention.phrase, True
        if phrase.origin in ORIGIN_WORDS:
            anchor = self._origin(phrase.origin)
        elif phrase.origin == EVENT:
            anchor, said = self._named_anchor(mention, event)
        else:
            anchor, is_sure = self._last_anchor(mention, event)
        if anchor is not None and anchor != event:
            said = said if is_sure else said._replace(rank=Rank.HINT)
            self.links.append(Linked(anchor, event, said, *_seconds_apart(phrase), offset=phrase))
        elif mention.moment and phrase.origin != EVENT:
            self.dates.append(Dated(event, mention.moment, said._replace(rank=Rank.HINT)))

    def _origin(self, name: str) -> int | None:
        """The first admission, operation or birth that is told, or the first with a time."""
        told = [n for n, event in enumerate(self._reading.events) if ORIGIN_WORDS[name].match(event.verb.text)]
        return min(told, key=lambda n: n not in self._have_times, default=None)

    def _named_anchor(self, mention: Mention, event: int) -> tuple[int | None, Said]:
        """For "the arrest", the event that was told as "arrested"."""
        if (head := self._anchor_word(mention)) is None:
            return None, self._quoter.said(*mention.span)
        sentence = self._reading.events[event].sentence
        said = self._quoter.said(mention.span[0], self._reading.places[sentence][0] + head.idx + len(head))
        own = self._reading.event_of(sentence, head)
        if own is not None and not grammar.is_verb(head) and children(head, "prep"):
            return own, said
        origins = (self._origin(name) for name, words in ORIGIN_WORDS.items() if words.match(head.text))
        first = next((n for n in origins if n != own and not grammar.is_verb(head)), self._namesake(head, own, event))
        if first is not None and own is not None:
            self.links.append(Linked(first, own, said._replace(rank=Rank.HINT), 0, 0, shares_date=True))
            return first, said
        if first is None and self._last_timed and children(head, "det") and children(head, "det")[0].lower_ == "the":
            first, said = self._last_timed[1], said._replace(rank=Rank.HINT)  # It is what was just spoken of.
        if first is not None and own is not None and first != own:
            self.links.append(Linked(first, own, said._replace(rank=Rank.HINT), -DAY, DAY, shares_date=True))
        return own if first is None else first, said

    def _namesake(self, word: Token, own: int | None, event: int) -> int | None:
        """Another telling of the event at a word. A verb's must have the same subject, and a time of its own."""
        events = self._reading.events
        alike = [n for n in self._by_root[root(word.text)] if n not in (own, event)]
        if own is not None and grammar.is_verb(word):
            words = roots(events[own].text)
            alike = [n for n in alike if n in self._have_times and words <= roots(events[n].text)]
        return min(alike, key=lambda n: (n not in self._have_times, n > event, abs(n - event)), default=None)

    def _retellings(self) -> Iterator[Linked]:
        """ "The siege", with no time of its own, is the one dated event that was told as "besieged"."""
        for number, (_, _, noun, offset) in enumerate(self._reading.events):
            is_known = [word.lower_ for word in noun.lefts] in (["the"], ["his"], ["her"], ["this"])
            earlier = self._by_root[root(noun.text)]
            if is_known and number not in self._have_times and len(earlier) == 2 and earlier[0] in self._have_times:
                said = self._quoter.said(offset - len(noun.nbor(-1)) - 1, offset + len(noun), Rank.HINT)
                yield Linked(earlier[0], number, said, 0, 0, shares_date=True)

    def _last_anchor(self, mention: Mention, event: int) -> tuple[int | None, bool]:
        """ "Later" counts from its own sentence's clause, a date just given, or else the story's last step."""
        events = self._reading.events
        _, sentence, verb, _ = events[event]
        governors = (self._reading.event_of(sentence, word) for word in verb.ancestors if grammar.is_verb(word))
        own = next((n for n in governors if n is not None and (n < event or grammar.is_past_perfect(verb))), None)
        step = own if own is not None else last_step(self._reading, event)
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
