"""What a text states of the order of its events without a time: by "before", "while", "then" or a tense."""

from collections.abc import Iterator

from spacy.tokens import Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.conjunctions import find_pairs
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import ParsedDocument, goes_on
from symtime_jax.timeline.event_graph import EventLink, Rank, Statement
from symtime_jax.timeline.read.citing import Quoter

_MOVING_ON = ("then", "later", "afterwards", "afterward")
_FOLLOWS = {"after": True, "following": True, "before": False}
# These verbs only say that their subject or their object happens.
_OF_SUBJECT = frozenset("begin start commence break erupt occur happen run hold ensue follow come".split())  # noqa: SIM905
_OF_OBJECT = frozenset("have hold undergo suffer launch conduct perform make begin start develop".split())  # noqa: SIM905
_STEPS_BACK = 30


def stated_links(parsed: ParsedDocument, quoter: Quoter) -> Iterator[EventLink]:
    def statement(sentence: int, first: Token, last: Token, rank: Rank = Rank.HINT) -> Statement:
        offset = parsed.places[sentence][0]
        return quoter.statement(offset + first.idx, offset + last.idx + len(last), rank)

    for index, sentence in enumerate(parsed.parses):
        for pair in find_pairs(sentence):
            main, inner = (parsed.event_of(index, verb) for verb in (pair.verb, pair.second_verb))
            if main is not None and inner is not None:
                first, second = (main, inner) if pair.cue.lower_ == "before" else (inner, main)
                words = statement(index, pair.cue, pair.second_verb, Rank.WORDS)
                yield EventLink(first, second, words, is_over=_is_completed(parsed.events[first].verb) or None)
    for number, (_, index, head, _) in enumerate(parsed.events):
        above = next((n for word in head.ancestors if (n := parsed.event_of(index, word)) is not None), None)
        if above is not None and (cue := _opening_word(head)) is not None:
            if cue.lower_ == "while":
                yield EventLink(number, above, statement(index, cue, head), is_over=False)
            elif cue.lower_ in _FOLLOWS and grammar.is_verb(parsed.events[above].verb):
                yield EventLink(
                    *((number, above) if _FOLLOWS[cue.lower_] else (above, number)), statement(index, cue, head)
                )
        if above is not None and parsed.events[above].verb == head.head and _starts_with_its_head(head):
            left, right = sorted((head, head.head), key=lambda word: word.i)
            rank = Rank.WORDS if head.dep_ == "xcomp" else Rank.HINT
            yield EventLink(above, number, statement(index, left, right, rank), 0, 0, shares_date=True)
        if grammar.is_past_perfect(head):
            for later in _steps_after(parsed, number):
                words = statement(index, min([*grammar.auxiliaries(head), head], key=lambda word: word.i), head)
                yield EventLink(number, later, words, is_over=_is_completed(head) or None)
            continue
        adverbs = [word for word in children(head, "advmod") if word.i < head.i and word.lower_ in _MOVING_ON]
        if adverbs and (last := last_step(parsed, number)) is not None:
            yield EventLink(last, number, statement(index, adverbs[0], head))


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


def _steps_after(parsed: ParsedDocument, number: int) -> list[int]:
    """A past perfect starts before the rest of its sentence or, on its own, before the story's last step."""
    events, (_, sentence, verb, _) = parsed.events, parsed.events[number]
    near = sorted(range(max(0, number - 3), min(len(events), number + 4)), key=lambda other: abs(other - number))
    beside = (
        n for n in near if events[n].sentence == sentence and _is_step(parsed, n) and events[n].verb.is_ancestor(verb)
    )
    is_inside = any(parsed.event_of(sentence, word) is not None for word in verb.ancestors)
    moves_on = verb.sent[0].lower_ in ("by", "soon", "within", *_MOVING_ON)  # "By noon she had finished."
    reference = next(beside, None if moves_on or is_inside else last_step(parsed, number))
    if reference is None:
        return []
    # It is also before "she came home" in "When she came home, the door was open. Bo had left."
    clauses = children(events[reference].verb, "advcl") if events[reference].sentence < sentence else []
    return [reference, *(n for n in near if events[n].verb in clauses and _is_step(parsed, n))]


def _is_completed(verb: Token) -> bool:
    return not (goes_on(verb) or grammar.is_negated(verb))


def last_step(parsed: ParsedDocument, event: int) -> int | None:
    """The last main clause before this event that the story told in its own time."""
    steps = (number for number in reversed(range(max(0, event - _STEPS_BACK), event)) if _is_step(parsed, number))
    return next((n for n in steps if parsed.events[n].verb.dep_ in ("ROOT", "conj", "parataxis", "ccomp")), None)


def _is_step(parsed: ParsedDocument, event: int) -> bool:
    verb = parsed.events[event].verb
    return grammar.is_verb(verb) and grammar.is_finite(verb) and not grammar.is_past_perfect(verb)
