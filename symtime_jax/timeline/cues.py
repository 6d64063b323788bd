"""What a text states of its events without a time: by "before", "while", "then" or a tense."""

import bisect
from collections.abc import Iterator

from spacy.tokens import Token

from symtime_jax.text import grammar
from symtime_jax.text.conjunctions import find_pairs
from symtime_jax.text.durations import find_durations
from symtime_jax.text.grammar import children
from symtime_jax.text.narrative import Reading, goes_on
from symtime_jax.text.speech import Speech
from symtime_jax.timeline.account import Linked, Rank, Said
from symtime_jax.timeline.bars import Citation

_MOVING_ON = ("then", "later", "afterwards", "afterward")
_FOLLOWS = {"after": True, "following": True, "before": False}
# These verbs only say that their subject or their object happens.
_OF_SUBJECT = frozenset("begin start commence break erupt occur happen run hold ensue follow come".split())  # noqa: SIM905
_OF_OBJECT = frozenset("have hold undergo suffer launch conduct perform make begin start develop".split())  # noqa: SIM905
_STEPS_BACK = 30


class Quoter:
    """Cites a place in the story by its sentence, and by its characters in the source as that was given."""

    def __init__(self, reading: Reading, source: str) -> None:
        self._layout, self._source = reading.layout, source
        self._sentences = [span for block in reading.layout.blocks for span in block.sentences]
        self.is_quoted = Speech(reading.story).holds

    def cite(self, character: int) -> Citation:
        start, end = self._sentences[bisect.bisect_right(self._sentences, character, key=lambda span: span[0]) - 1]
        return Citation(self._source, *self._layout.in_input(start, end), self._layout.story[start:end])

    def said(self, start: int, end: int, rank: Rank = Rank.WORDS) -> Said:
        return Said(self._layout.story[start:end], self.cite(start), rank)


def stated_hours(reading: Reading) -> dict[int, float]:
    """How long events last, by their numbers."""
    hours, parses = dict[int, float](), dict(enumerate(reading.parses))
    for candidate in find_durations(reading.sentences):
        event = reading.event_at(candidate.index, candidate.match.start())
        events = [event, *_measured_by(reading, candidate.index, candidate.match.start())]
        for fields in candidate.confirm(parses):
            hours |= {n: fields["hours"] for n in events if n is not None and not reading.events[n].is_saying}
    return hours


def _measured_by(reading: Reading, sentence: int, character: int) -> Iterator[int | None]:
    """In "the strike began in May and lasted a week", the strike and its beginning."""
    word = grammar.tokens_in(reading.parses[sentence], character, character + 1)
    verb = word and (word[0] if grammar.is_verb(word[0]) else word[0].head)
    if (
        verb
        and grammar.lemma(verb) in ("last", "take", "continue")
        and (subject := grammar.subject_of(verb)) is not None
    ):
        yield from (reading.event_of(sentence, each) for each in (subject, subject.head))


def stated_links(reading: Reading, quoter: Quoter) -> Iterator[Linked]:
    def said(sentence: int, first: Token, last: Token, rank: Rank = Rank.HINT) -> Said:
        offset = reading.places[sentence][0]
        return quoter.said(offset + first.idx, offset + last.idx + len(last), rank)

    for index, sentence in enumerate(reading.parses):
        for pair in find_pairs(sentence):
            main, inner = (reading.event_of(index, verb) for verb in (pair.verb, pair.second_verb))
            if main is not None and inner is not None:
                first, second = (main, inner) if pair.cue.lower_ == "before" else (inner, main)
                words = said(index, pair.cue, pair.second_verb, Rank.WORDS)
                yield Linked(first, second, words, is_over=_is_completed(reading.events[first].verb) or None)
    for number, (_, index, head, _) in enumerate(reading.events):
        above = next((n for word in head.ancestors if (n := reading.event_of(index, word)) is not None), None)
        if above is not None and (cue := _opening_word(head)) is not None:
            if cue.lower_ == "while":
                yield Linked(number, above, said(index, cue, head), is_over=False)
            elif cue.lower_ in _FOLLOWS and grammar.is_verb(reading.events[above].verb):
                yield Linked(*((number, above) if _FOLLOWS[cue.lower_] else (above, number)), said(index, cue, head))
        if above is not None and reading.events[above].verb == head.head and _starts_with_its_head(head):
            left, right = sorted((head, head.head), key=lambda word: word.i)
            rank = Rank.WORDS if head.dep_ == "xcomp" else Rank.HINT
            yield Linked(above, number, said(index, left, right, rank), 0, 0, shares_date=True)
        if grammar.is_past_perfect(head):
            for later in _steps_after(reading, number):
                words = said(index, min([*grammar.auxiliaries(head), head], key=lambda word: word.i), head)
                yield Linked(number, later, words, is_over=_is_completed(head) or None)
            continue
        adverbs = [word for word in children(head, "advmod") if word.i < head.i and word.lower_ in _MOVING_ON]
        if adverbs and (last := last_step(reading, number)) is not None:
            yield Linked(last, number, said(index, adverbs[0], head))


def _opening_word(head: Token) -> Token | None:
    cue = head.head if head.dep_ in ("pobj", "pcomp") else next(iter(children(head, "mark")), None)
    return cue if cue is not None and cue.i < head.i else None


def _starts_with_its_head(word: Token) -> bool:
    """As in "the strike began", "pain that started", "held a trial" and "began to rain"."""
    verb = word if word.dep_ == "relcl" else word.head
    takes_place = grammar.lemma(verb) == "take" and grammar.word_after(verb) == "place"
    if word.dep_ in ("nsubj", "nsubjpass", "relcl"):
        return takes_place or (grammar.lemma(verb) in _OF_SUBJECT and not children(verb, "dobj", "xcomp"))
    if word.dep_ == "xcomp":
        return grammar.lemma(verb) in ("begin", "start")
    return word.dep_ == "dobj" and grammar.lemma(verb) in _OF_OBJECT


def _steps_after(reading: Reading, number: int) -> list[int]:
    """A past perfect starts before the rest of its sentence or, on its own, before the story's last step."""
    events, (_, sentence, verb, _) = reading.events, reading.events[number]
    near = sorted(range(max(0, number - 3), min(len(events), number + 4)), key=lambda other: abs(other - number))
    beside = (
        n for n in near if events[n].sentence == sentence and _is_step(reading, n) and events[n].verb.is_ancestor(verb)
    )
    is_inside = any(reading.event_of(sentence, word) is not None for word in verb.ancestors)
    moves_on = verb.sent[0].lower_ in ("by", "soon", "within", *_MOVING_ON)  # "By noon she had finished."
    reference = next(beside, None if moves_on or is_inside else last_step(reading, number))
    if reference is None:
        return []
    # It is also before "she came home" in "When she came home, the door was open. Bo had left."
    clauses = children(events[reference].verb, "advcl") if events[reference].sentence < sentence else []
    return [reference, *(n for n in near if events[n].verb in clauses and _is_step(reading, n))]


def _is_completed(verb: Token) -> bool:
    return not (goes_on(verb) or grammar.is_negated(verb))


def last_step(reading: Reading, event: int) -> int | None:
    """The last main clause before this event that the story told in its own time."""
    steps = (number for number in reversed(range(max(0, event - _STEPS_BACK), event)) if _is_step(reading, number))
    return next((n for n in steps if reading.events[n].verb.dep_ in ("ROOT", "conj", "parataxis", "ccomp")), None)


def _is_step(reading: Reading, event: int) -> bool:
    verb = reading.events[event].verb
    return grammar.is_verb(verb) and grammar.is_finite(verb) and not grammar.is_past_perfect(verb)
