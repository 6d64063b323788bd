"""Which event a time belongs to."""

import bisect
import collections
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from spacy.tokens import Token

from symtime_jax.core.blocks import Kind
from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import ParsedDocument, Place
from symtime_jax.times.forms.parts import EVENT
from symtime_jax.times.in_document import DocumentTimes, TimeMention
from symtime_jax.times.phrases import AT, FROM, NAMED, UNTIL, find_time_phrases

# A time behind one of these is that of the noun that it brings in, not of the verb above.
_OF_ANOTHER_EVENT = frozenset("after before following since despite because during until from for about over".split())  # noqa: SIM905
# These tell how two events are related, so a time beside them is that of a noun.
_RELATING = frozenset({"follow", "precede", "arise", "stem", "result", "relate", "concern", "date"})
_PUTTING_OFF = ("postpone", "reschedule", "adjourn", "defer")
_BOOKING = ("schedule", "book", "plan", "set", "list", "arrange", "slate", *_PUTTING_OFF)
_OPENS_CLAUSE = re.compile(r"(?:\b(?:and|but)|;),? $")
_WORDS_TO_AN_ANCHOR = 8


def dated_words(parsed: ParsedDocument, times: DocumentTimes) -> Iterator[Place]:
    """What the text dates is an event, whatever else is known of it: a verb with a time, or an item with a stamp."""
    for mention in times.mentions:
        if mention.phrase.is_habit or mention.is_date_line:
            continue
        if is_stamp(parsed, mention):
            sentence = bisect.bisect_left(parsed.places, mention.offset, key=lambda place: place[0])
            if sentence < len(parsed.places) and parsed.sentences[sentence].paragraph == mention.block:
                yield sentence, _item_head(parsed, sentence).i
        elif mention.phrase.role == NAMED and (verb := _verb_before(parsed, mention)) is not None:
            if grammar.lemma(verb) not in ("be", *_BOOKING) and not grammar.is_negated(verb):
                yield (parsed.place_of(mention.span[0]) or (0,))[0], verb.i
        elif mention.phrase.role in (AT, FROM) and (found := _phrase_head(parsed, mention)):
            verb = found[1].head
            is_fact = grammar.is_verb(verb) and grammar.is_finite(verb) and grammar.is_asserted(verb)
            is_fact |= grammar.is_future(verb)
            if is_fact and grammar.lemma(verb) not in ("be", "have", *_RELATING):
                yield found[0], verb.i


def delayed_words(parsed: ParsedDocument, times: DocumentTimes) -> Iterator[Place]:
    """What did not happen until some time, and so did happen."""
    for mention in times.mentions:
        found = _phrase_head(parsed, mention) if mention.phrase.role == UNTIL else None
        if found and (verb := grammar.governing_verb(found[1])) is not None and grammar.is_negated(verb):
            yield found[0], verb.i


def _verb_before(parsed: ParsedDocument, mention: TimeMention) -> Token | None:
    """That of a time with no preposition of its own: "born 2 May 1948", "is scheduled for Monday"."""
    sentence, place = parsed.place_of(mention.span[0]) or (0, 0)
    doc, after = parsed.parses[sentence], parsed.story[mention.span[1] : mention.span[1] + 2]
    if place > 1 and doc[place - 1].lower_ in ("for", "to"):
        lemma = grammar.lemma(verb := doc[place - 2])
        return verb if lemma in _PUTTING_OFF or (lemma in _BOOKING and not grammar.is_past(verb)) else None
    is_named = not re.match(r"'s| \w", after)  # As in "won Monday's race".
    return doc[place - 1] if place and doc[place - 1].tag_ in ("VBD", "VBN") and is_named else None


def _item_head(parsed: ParsedDocument, sentence: int) -> Token:
    doc = parsed.parses[sentence]
    root = doc[:].root
    is_word = root.is_alpha and not find_time_phrases(root.text)
    past = (word for word in doc if word.lower_.endswith("ed") and grammar.is_likely_verb(word.lower_))
    return root if grammar.is_verb(root) else next(past, root if is_word else doc[0])


def is_stamp(parsed: ParsedDocument, mention: TimeMention) -> bool:
    """It opens an item, or fills a cell or a bracket of one."""
    block, (start, end) = parsed.layout.blocks[mention.block], mention.span
    if parsed.place_of(start) is None:
        return block.kind != Kind.HEADER
    is_apart = parsed.story.endswith(("– ", "(", ": "), 0, start) and parsed.story[end : end + 2].strip()[:1] in "–)"
    return block.kind == Kind.ITEM and mention.phrase.role == NAMED and (is_apart or end == block.end)


def _phrase_head(parsed: ParsedDocument, mention: TimeMention) -> tuple[int, Token] | None:
    """Its sentence, and the word by which it hangs there."""
    if (place := parsed.place_of(mention.span[0])) is None:
        return None
    doc, offset = parsed.parses[place[0]], parsed.places[place[0]][0]
    words = grammar.tokens_in(doc, mention.span[0] - offset, mention.span[1] - offset) or [doc[place[1]]]
    if words[0].dep_ == "prep":
        return place[0], words[0]
    return place[0], min(words, key=lambda word: (word.is_punct, len(list(word.ancestors))))


class TimeAnchors:
    """`timed` are the events that have a time so far, which its user adds to."""

    def __init__(self, parsed: ParsedDocument, is_quoted: Callable[[int], bool]) -> None:
        self._parsed, self._is_quoted = parsed, is_quoted
        self.timed: set[int] = set()
        self._in_sentence: dict[int, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(parsed.events):
            self._in_sentence[event.sentence].append(number)

    def event_of(self, mention: TimeMention) -> int | None:
        """By the parse, and where that leads to no event, by the order of the words."""
        parsed, (start, end) = self._parsed, mention.span
        if (found := _phrase_head(parsed, mention)) is None:
            return None
        sentence, word = found
        if mention.phrase.role == NAMED and word.dep_ not in ("npadvmod", "ROOT"):  # "The 1990 election".
            if (verb := _verb_before(parsed, mention)) is not None:
                booked = [*children(verb, *grammar.SUBJECTS)] if grammar.lemma(verb) in _BOOKING else []
                return next((n for each in (*booked, verb) if (n := parsed.event_of(sentence, each)) is not None), None)
            head = word.head.head if word.head.lower_ in ("of", "for") else word.head
            return None if grammar.is_verb(head) else parsed.event_of(sentence, head)
        anchor = self.anchor_word(mention)
        told = {e.verb.i: n for n in self._in_sentence[sentence] if (e := parsed.events[n]).verb != anchor}
        told = {i: n for i, n in told.items() if not start <= parsed.events[n].offset < end}
        nouns = [
            n for n in told.values() if parsed.events[n].offset < start and not grammar.is_verb(parsed.events[n].verb)
        ]
        opens = bool(_OPENS_CLAUSE.search(parsed.story, max(parsed.places[sentence][0], start - 8), start))
        opens |= start == parsed.places[sentence][0]
        event, is_denied = self._above(word, told, nouns, opens)
        if opens and not is_denied and (event is None or parsed.events[event].offset < start):
            later = [n for n in told.values() if parsed.events[n].offset > start]
            return next((n for n in later if grammar.is_finite(parsed.events[n].verb)), next(iter(later), event))
        nearer = [n for n in told.values() if event is not None and event < n and parsed.events[n].offset < start]
        if nearer and event in self.timed and mention.phrase.role == AT:  # One event has one start.
            return next((n for n in reversed(nearer) if grammar.is_verb(parsed.events[n].verb)), nearer[-1])
        if event is None and not is_denied and word.sent.start == word.i > 0:  # The parser began a sentence here.
            return next((n for n in reversed(told.values()) if parsed.events[n].offset < start), None)
        is_reported = event is not None and parsed.events[event].is_saying and self._is_quoted(start)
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

    def anchor_word(self, mention: TimeMention) -> Token | None:
        """In "two days after the arrest", the word "arrest"."""
        if mention.phrase.origin != EVENT or (place := self._parsed.place_of(mention.span[1] + 1)) is None:
            return None
        ahead = self._parsed.parses[place[0]][place[1] : place[1] + _WORDS_TO_AN_ANCHOR]
        words = list(itertools.takewhile(lambda word: word.text not in ",;.", ahead))
        told = [word for word in words if self._parsed.event_of(place[0], word) is not None]
        nouns = [word for word in words if word.dep_ == "pobj"]
        verbs = [word for word in told if grammar.is_verb(word) and word.dep_ != "ROOT"]
        if told and told[0] == words[0]:
            return told[0]
        if nouns and (verb := next((word for word in told if word.i == nouns[0].i + 1), None)) is not None:
            return verb  # The parser takes "a storm hit" for a noun and its participle.
        return min([*verbs[:1], *nouns[:1]] or told, key=lambda word: word.i, default=None)
