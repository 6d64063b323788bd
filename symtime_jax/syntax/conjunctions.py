"""The two verbs that a "before" or an "after" joins, found in a dependency parse."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import Clause, describe
from symtime_jax.syntax.grammar import children

# With these, "after" tells of likeness or pursuit.
_NOT_OF_TIME = frozenset({"name", "rename", "model", "pattern", "look", "chase", "seek", "inquire", "hanker"})
_PAUSES = (",", "-", "–", "—")
_HEDGING = frozenset({"believe", "suppose", "guess", "know"})
_PURSUING = frozenset({"take", "go", "run", "come", "call", "be", "hurry", "rush", "send", "shout", "stare", "gaze"})


class Conjunction(NamedTuple):
    """Two events that a sentence orders, as in "She left before he arrived".

    Attributes:
        verb: The verb of the main clause: "left".
        cue: The word "before" or "after". It says when `first` starts, compared with `second`.
        first: The event of the main clause.
        second: The event of the clause that the cue opens.
        second_verb: The verb of that clause: "arrived".
    """

    verb: Token
    cue: Token
    first: Clause
    second: Clause
    second_verb: Token


def find_pairs(sentence: Doc) -> Iterator[Conjunction]:
    """Yields each pair of events that a "before" or an "after" orders in a parsed sentence."""
    for cue in sentence:
        clause = _temporal_clause(cue) if cue.lower_ in ("before", "after") else None
        if clause is None:
            continue
        argument, inner = clause
        second, second_verb = _fullest_event(inner, cue)
        if second is None:
            continue
        for verb in _main_verbs(cue, argument):
            leave_out = [] if argument.is_ancestor(verb) else list(argument.subtree)
            first = describe(verb, leave_out)
            if first and first.text != second.text and _is_ordered(verb, cue):
                yield Conjunction(verb, cue, first, second, second_verb)


def _fullest_event(inner: Token, cue: Token) -> tuple[Clause | None, Token]:
    """Of the verbs that the cue governs, the one whose event has the most words, with that event."""
    options = []
    for verb in (inner, *inner.conjuncts):
        event = describe(verb, [cue]) if _shares_cue(verb, inner) else None
        if event:
            options.append((event, verb))
    return max(options, key=lambda option: len(option[0].text.split()), default=(None, inner))


def _temporal_clause(cue: Token) -> tuple[Token, Token] | None:
    """The head of the argument that the cue opens, and the verb inside it."""
    inner: Token | None = None
    if grammar.word_after(cue).endswith("ing") and grammar.is_verb(cue.nbor()):
        argument = cue.head if cue.dep_ == "mark" else cue
        inner = cue.nbor()
    elif _opens_finite_clause(cue):
        argument = inner = cue.head
    elif cue.dep_ == "prep":
        argument = cue
        inner = next(iter(children(cue, "pcomp")), None) or _verb_in_noun_phrase(cue)
    if inner is None or inner.i < cue.i or not grammar.is_verb(inner):
        return None
    return argument, inner


def _opens_finite_clause(cue: Token) -> bool:
    if any(mark.lower_ == "that" for mark in children(cue.head, "mark")):
        return False  # "Decided after his death that they would go on."
    # With a long subject, the parser takes the cue for a preposition.
    return cue.dep_ == "mark" or (cue.head.dep_ == "advcl" and cue.head.left_edge == cue and not children(cue, "pcomp"))


def _verb_in_noun_phrase(cue: Token) -> Token | None:
    """The verb in a phrase such as "after a storm that sank two ships".

    With a person, or with "before", such a phrase mostly tells of place, and gives None.
    """
    nouns = [noun for noun in children(cue, "pobj") if noun.tag_ in ("NN", "NNS") and children(noun, "det", "amod")]
    if cue.lower_ != "after" or not nouns or (cue.i and grammar.lemma(cue.nbor(-1)) in _PURSUING):
        return None
    for verb in children(nouns[0], "relcl"):
        subjects = [subject.lower_ for subject in children(verb, "nsubj", "nsubjpass")]
        if subjects in (["that"], ["which"]) and grammar.is_past(verb) and grammar.is_asserted(verb):
            return verb
    return None


def _shares_cue(verb: Token, inner: Token) -> bool:
    """Whether the cue governs `verb` as well as `inner`, the verb that it is joined to.

    In "after he ate and paid" it does. In "after eating, and left" the parser's join is a slip.
    """
    return verb == inner or (
        verb.i > inner.i
        and grammar.is_verb(verb)
        and (verb.tag_ == "VBG") == (inner.tag_ == "VBG")
        and not _is_set_off(verb, inner)
    )


def _is_set_off(verb: Token, inner: Token) -> bool:
    return any(token.text in (",", ";") for token in verb.doc[inner.i : verb.i]) or not grammar.is_asserted(verb)


def _main_verbs(cue: Token, argument: Token) -> list[Token]:
    """The verbs whose time the argument gives."""
    is_attached = argument.dep_ in ("advcl", "prep", "advmod")
    verb = grammar.governing_verb(argument) if is_attached else None
    if _opens_clause(cue) and (verb is None or verb.i < cue.i):
        verb = _verb_after_comma(cue, argument)
    if verb is None:
        return []
    if verb.i > cue.i:
        # "After she paid, she packed and left" orders both.
        joined = [
            other
            for other in children(verb, "conj")
            if grammar.is_verb(other) and not children(other, "nsubj", "nsubjpass")
        ]
        return [each for each in (verb, *joined) if each == verb or each.tag_ == verb.tag_]
    if _is_purpose(verb) and verb.head.i < verb.i:  # "She went to Rome to paint before she married."
        verb = verb.head
    # With other verbs in between, the parser only guesses. A complement wins: "hopes to leave".
    rivals = [token for token in cue.doc[verb.i + 1 : cue.i] if _is_rival(token, cue)]
    if all(rival.dep_ in ("xcomp", "ccomp", "pcomp") or grammar.is_infinitive(rival) for rival in rivals):
        return [rivals[-1] if rivals else verb]
    return []


def _opens_clause(cue: Token) -> bool:
    """Whether nothing but a measure ("ten minutes") or an adverb stands before the cue in its clause."""
    for token in reversed(cue.doc[: cue.i]):
        if token.tag_ == "CC" or token.text in (";", ":", '"'):
            return True
        if token.text in _PAUSES:
            return not any(map(grammar.is_verb, cue.doc[: token.i]))
        if token.tag_.startswith(("VB", "PRP", "NNP", "IN")) or token.text == "(":
            return False
    return True


def _verb_after_comma(cue: Token, argument: Token) -> Token | None:
    """The main verb by its place, for an opening clause that the parser hung elsewhere."""
    rest = itertools.dropwhile(lambda token: token.text not in _PAUSES, cue.doc[argument.i :])
    verb = next((token for token in rest if grammar.has_tense(token)), None)
    if verb is None or verb.dep_ == "relcl":
        return None
    subjects = children(verb, "nsubj", "nsubjpass")
    return verb if subjects and grammar.word_before(subjects[-1].left_edge) in _PAUSES else None


def _is_purpose(verb: Token) -> bool:
    return verb.dep_ == "advcl" and grammar.is_infinitive(verb) and grammar.is_verb(verb.head)


def _is_rival(token: Token, cue: Token) -> bool:
    """Whether a token before the cue is a verb that the cue could belong to."""
    if not grammar.is_verb(token) or _is_purpose(token):
        return False
    # A clause that a comma has closed cannot take the cue.
    return not any(between.text == "," for between in cue.doc[token.i : cue.i])


def _is_ordered(verb: Token, cue: Token) -> bool:
    """Whether the cue puts the verb's event in an order of time.

    A denial has no start, "it was after" tells of no event, and "named after" tells of no time.
    """
    lemma = grammar.lemma(verb)
    if lemma in ("be", "have") and not children(verb, "acomp", "dobj"):
        return False
    is_idiom = cue.lower_ == "after" and lemma in _NOT_OF_TIME and 0 < cue.i - verb.i <= 2
    is_measure = (
        lemma in ("be", "take")
        and any(subject.lower_ == "it" for subject in children(verb, "nsubj"))
        and verb.i < cue.i
    )
    is_aside = lemma in _HEDGING and grammar.word_before(verb) == "i" and not grammar.is_past(verb)
    return not (is_idiom or is_measure or is_aside or grammar.is_negated(verb))
