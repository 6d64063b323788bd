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
# These verbs only say that their subject or their object happens.
_OF_SUBJECT = frozenset("begin start commence break erupt occur happen run hold ensue follow come".split())  # noqa: SIM905
_OF_OBJECT = frozenset("have hold undergo suffer launch conduct perform make begin start develop".split())  # noqa: SIM905
_STEPS_BACK = 30


def stated_links(parsed: ParsedDocument, quoter: Quoter) -> Iterator[EventLink]:
    """Yields the links that a document states without a time. `quoter` cites the words of each."""
    finder = _LinkFinder(parsed, quoter)
    for sentence in range(len(parsed.parses)):
        yield from finder.between_clauses(sentence)
    for number, event in enumerate(parsed.events):
        above = _event_above(parsed, number)
        if above is not None:
            yield from finder.by_opening_word(number, above)
            yield from finder.by_shared_start(number, above)
        if grammar.is_past_perfect(event.verb):
            yield from finder.by_past_perfect(number)
        else:
            yield from finder.by_adverb(number)


class _LinkFinder:
    """Has one method for each way of stating an order. `number` is an event, and `above` the one that it hangs on."""

    def __init__(self, parsed: ParsedDocument, quoter: Quoter) -> None:
        self._parsed = parsed
        self._quoter = quoter

    def between_clauses(self, sentence: int) -> Iterator[EventLink]:
        """Links two clauses that a conjunction joins, as in "she ate before she left"."""
        for pair in find_pairs(self._parsed.parses[sentence]):
            main = self._parsed.event_of(sentence, pair.verb)
            inner = self._parsed.event_of(sentence, pair.second_verb)
            if main is None or inner is None:
                continue
            first, second = (main, inner) if pair.cue.lower_ == "before" else (inner, main)
            statement = self._statement(sentence, pair.cue, pair.second_verb, Rank.WORDS)
            is_over = _is_completed(self._parsed.events[first].verb) or None
            yield EventLink(first, second, statement, is_over=is_over)

    def by_opening_word(self, number: int, above: int) -> Iterator[EventLink]:
        """Links an event that "while", "after", "following" or "before" brings in, as in "he left after the vote"."""
        _, sentence, head, _ = self._parsed.events[number]
        cue = _opening_word(head)
        if cue is None:
            return
        if cue.lower_ == "while":
            yield EventLink(number, above, self._statement(sentence, cue, head), is_over=False)
        elif cue.lower_ in ("after", "following", "before") and grammar.is_verb(self._parsed.events[above].verb):
            first, second = (above, number) if cue.lower_ == "before" else (number, above)
            yield EventLink(first, second, self._statement(sentence, cue, head))

    def by_shared_start(self, number: int, above: int) -> Iterator[EventLink]:
        """Links two words that tell one start, as in "the strike began"."""
        _, sentence, head, _ = self._parsed.events[number]
        if self._parsed.events[above].verb == head.head and _starts_with_its_head(head):
            left, right = sorted((head, head.head), key=lambda word: word.i)
            rank = Rank.WORDS if head.dep_ == "xcomp" else Rank.HINT
            yield EventLink(above, number, self._statement(sentence, left, right, rank), 0, 0, shares_date=True)

    def by_past_perfect(self, number: int) -> Iterator[EventLink]:
        """Puts an event such as "Bo had left" before the steps of the story that it looks back from."""
        _, sentence, verb, _ = self._parsed.events[number]
        for later in _steps_after(self._parsed, number):
            first_word = min([*grammar.auxiliaries(verb), verb], key=lambda word: word.i)
            statement = self._statement(sentence, first_word, verb)
            yield EventLink(number, later, statement, is_over=_is_completed(verb) or None)

    def by_adverb(self, number: int) -> Iterator[EventLink]:
        """Puts an event such as "then she left" after the story's last step."""
        _, sentence, head, _ = self._parsed.events[number]
        adverbs = [word for word in children(head, "advmod") if word.i < head.i and word.lower_ in _MOVING_ON]
        if adverbs and (last := last_step(self._parsed, number)) is not None:
            yield EventLink(last, number, self._statement(sentence, adverbs[0], head))

    def _statement(self, sentence: int, first: Token, last: Token, rank: Rank = Rank.HINT) -> Statement:
        offset = self._parsed.places[sentence][0]
        return self._quoter.statement(offset + first.idx, offset + last.idx + len(last), rank)


def _event_above(parsed: ParsedDocument, number: int) -> int | None:
    """Returns the nearest event above this one in the parse of its sentence."""
    _, sentence, head, _ = parsed.events[number]
    for word in head.ancestors:
        above = parsed.event_of(sentence, word)
        if above is not None:
            return above
    return None


def _opening_word(head: Token) -> Token | None:
    """Returns the preposition or conjunction that brings in an event's words, if there is one."""
    cue = head.head if head.dep_ in ("pobj", "pcomp") else next(iter(children(head, "mark")), None)
    return cue if cue is not None and cue.i < head.i else None


def _starts_with_its_head(word: Token) -> bool:
    """Whether a word starts together with the word that it hangs on.

    Examples are "the strike began", "pain that started", "held a trial" and "began to rain".
    """
    verb = word if word.dep_ == "relcl" else word.head
    takes_place = grammar.lemma(verb) == "take" and grammar.word_after(verb) == "place"
    if word.dep_ == "nsubjpass" and grammar.lemma(verb) in _OF_OBJECT:
        return True
    if word.dep_ in ("nsubj", "nsubjpass", "relcl"):
        return takes_place or (grammar.lemma(verb) in _OF_SUBJECT and not children(verb, "dobj", "xcomp"))
    if word.dep_ == "xcomp":
        return grammar.lemma(verb) in ("begin", "start")
    return word.dep_ == "dobj" and grammar.lemma(verb) in _OF_OBJECT


def _steps_after(parsed: ParsedDocument, number: int) -> list[int]:
    """Returns the events that a past perfect starts before: the clause above it, or else the story's last step."""
    events = parsed.events
    _, sentence, verb, _ = events[number]
    window = range(max(0, number - 3), min(len(events), number + 4))
    near = sorted(window, key=lambda other: abs(other - number))

    def is_step_above(other: int) -> bool:
        return events[other].sentence == sentence and _is_step(parsed, other) and events[other].verb.is_ancestor(verb)

    reference = next(filter(is_step_above, near), None)
    moves_on = verb.sent[0].lower_ in ("by", "soon", "within", *_MOVING_ON)  # "By noon she had finished."
    if reference is None and not moves_on and _event_above(parsed, number) is None:
        reference = last_step(parsed, number)
    if reference is None:
        return []
    # It is also before "she came home" in "When she came home, the door was open. Bo had left."
    clauses = children(events[reference].verb, "advcl") if events[reference].sentence < sentence else []
    side_steps = [other for other in near if events[other].verb in clauses and _is_step(parsed, other)]
    return [reference, *side_steps]


def _is_completed(verb: Token) -> bool:
    return not (goes_on(verb) or grammar.is_negated(verb))


def last_step(parsed: ParsedDocument, event: int) -> int | None:
    """Returns the last event before this one that a main clause tells in the story's own time, or else None."""
    for number in reversed(range(max(0, event - _STEPS_BACK), event)):
        if _is_step(parsed, number) and parsed.events[number].verb.dep_ in ("ROOT", "conj", "parataxis", "ccomp"):
            return number
    return None


def _is_step(parsed: ParsedDocument, event: int) -> bool:
    """Whether an event moves the story on: it is told by a finite verb that does not look back."""
    verb = parsed.events[event].verb
    return grammar.has_tense(verb) and not grammar.is_past_perfect(verb)
