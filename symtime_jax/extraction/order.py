"""Before and after within a sentence (Zhou et al., section 3.1)."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.core.records import DISTANCE, ORDER
from symtime_jax.extraction import grammar
from symtime_jax.extraction.amounts import AMOUNT, hours_of
from symtime_jax.extraction.candidates import Fields
from symtime_jax.extraction.events import Event, describe
from symtime_jax.extraction.grammar import children
from symtime_jax.extraction.passages import Sentence, surroundings, without

_CUE = re.compile(
    r"\b(?:before|after) ((?:[^,;:.!?]|[,.](?! )|, which|(?<=\b[A-Z])\.|(?<=\b[A-Z][a-z])\.|(?<=Mrs)\.)+)", re.I
)
_SUBJECT_PRONOUNS = frozenset({"i", "you", "he", "she", "we", "they", "u"})
# With these, "after" tells of likeness or pursuit.
_NOT_OF_TIME = frozenset({"name", "rename", "model", "pattern", "look", "chase", "seek", "inquire", "hanker"})
_MEASURED = frozenset({"spend", "take", "last", "serve", "wait", "live", "stay", "miss"})
_GAP = re.compile(rf"\b({AMOUNT}) $", re.IGNORECASE)
_HEDGING = frozenset({"believe", "suppose", "guess", "know"})
_PURSUING = frozenset({"take", "go", "run", "come", "call", "be", "hurry", "rush", "send", "shout", "stare", "gaze"})


class Pair(NamedTuple):
    """`first`, whose verb is `verb`, starts before or after `second`, as `cue` says."""

    verb: Token
    cue: Token
    first: Event
    second: Event


@dataclasses.dataclass(frozen=True)
class _Candidate:
    sentences: Sequence[Sentence]
    index: int

    @property
    def needs(self) -> tuple[int, ...]:
        return (self.index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        text = self.sentences[self.index].text
        earlier, later = surroundings(self.sentences, self.index)
        for pair in find_pairs(parsed[self.index]):
            fact = {"event_a": pair.first.text, "event_b": pair.second.text, "relation": pair.cue.lower_}
            yield {"kind": ORDER, "story": " ".join([*earlier, text, *later]), **fact}
            # "Ten minutes after she left" gives the distance too.
            if (gap := _GAP.search(text, max(0, pair.cue.idx - 50), pair.cue.idx)) and _measures_gap(gap, pair):
                story = " ".join([*earlier, without(text, [gap.span(1)]), *later])
                if gap[1].lower() not in story.lower() and (hours := hours_of(gap[1])):
                    yield {"kind": DISTANCE, "story": story, **fact, "hours": hours}


def _measures_gap(gap: re.Match[str], pair: Pair) -> bool:
    """In "she ruled (for) ten years before she died", the amount is how long, not how far apart."""
    if gap.start() and pair.cue.lower_ == "before":
        return False
    first_word = grammar.tokens_in(pair.cue.doc, *gap.span(1))[:1]
    is_free = bool(first_word) and (
        not gap.start() or first_word[0].nbor(-1).tag_ not in ("IN", "DT", "JJ", "JJR", "CD", "HYPH")
    )
    return is_free and grammar.lemma(pair.verb) not in _MEASURED and gap[1].lower() not in pair.first.text.lower()


def find_candidates(sentences: Sequence[Sentence]) -> Iterator[_Candidate]:
    return (_Candidate(sentences, index) for index, sentence in enumerate(sentences) if can_match(sentence))


def can_match(sentence: Sentence) -> bool:
    """A verb may follow "before" or "after" ahead of the next comma."""
    text = sentence.text
    if not (sentence.is_parsable and ("efore " in text or "fter " in text or text.isupper())):
        return False
    return any(_may_hold_verb(clause.split()) for clause in _CUE.findall(text))


def _may_hold_verb(words: list[str]) -> bool:
    if not words or words[0] in ("which", "all", "and", "or"):
        return False
    if words[0].lower() in _SUBJECT_PRONOUNS or words[0].lower() == "it" or words[0].endswith("ing"):
        return True
    for previous, word in itertools.pairwise(words):
        if word in _SUBJECT_PRONOUNS and previous not in ("and", "or"):
            return False  # The main clause has begun: "after the war he left".
        if _may_be_finite(word.strip("\"')"), previous.lower()):
            return True
    return False


def _may_be_finite(word: str, previous: str) -> bool:
    if not word.islower() or previous in ("the", "a", "an", "of", "his", "her", "their", "its", "in", "to"):
        return False
    return word.endswith("ed") or word in ("could", "would", "can", "will") or grammar.is_likely_verb(word)


def find_pairs(sentence: Doc) -> Iterator[Pair]:
    for cue in sentence:
        if cue.lower_ not in ("before", "after") or not (clause := _temporal_clause(cue)):
            continue
        argument, inner = clause
        # Of several verbs, the one with the most words in its arguments.
        options = [describe(verb, [cue]) for verb in (inner, *inner.conjuncts) if _shares_cue(verb, inner)]
        second = max(filter(None, options), key=lambda event: len(event.text.split()), default=None)
        for verb in _main_verbs(cue, argument):
            first = describe(verb, list(argument.subtree) if not argument.is_ancestor(verb) else [])
            if first and second and first.text != second.text and _is_ordered(verb, cue):
                yield Pair(verb, cue, first, second)


def _temporal_clause(cue: Token) -> tuple[Token, Token] | None:
    """The head of the argument that the cue opens, and the verb inside it."""
    inner: Token | None = None
    if grammar.word_after(cue).endswith("ing") and grammar.is_verb(cue.nbor()):
        argument, inner = cue.head if cue.dep_ == "mark" else cue, cue.nbor()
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
    """As in "after a storm that sank two ships". With a person, or with "before", the sense is mostly place."""
    nouns = [noun for noun in children(cue, "pobj") if noun.tag_ in ("NN", "NNS") and children(noun, "det", "amod")]
    if cue.lower_ != "after" or not nouns or (cue.i and grammar.lemma(cue.nbor(-1)) in _PURSUING):
        return None
    for verb in children(nouns[0], "relcl"):
        subjects = [subject.lower_ for subject in children(verb, "nsubj", "nsubjpass")]
        if subjects in (["that"], ["which"]) and grammar.is_past(verb) and grammar.is_asserted(verb):
            return verb
    return None


def _shares_cue(verb: Token, inner: Token) -> bool:
    """In "after he ate and paid" both verbs do; in "after eating, and left" the parser's join is a slip."""
    return verb == inner or (
        verb.i > inner.i and grammar.is_verb(verb) and (verb.tag_ == "VBG") == (inner.tag_ == "VBG") and not _is_set_off(verb, inner)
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
        return [verb, *rivals][-1:]
    return []


def _opens_clause(cue: Token) -> bool:
    """Nothing but a measure ("ten minutes") or an adverb stands between the cue and the start of its clause."""
    for token in reversed(cue.doc[: cue.i]):
        if token.tag_ == "CC" or token.text in (";", ":", '"'):
            return True
        if token.text in (",", "-", "—"):
            return not any(map(grammar.is_verb, cue.doc[: token.i]))
        if token.tag_.startswith(("VB", "PRP", "NNP", "IN")) or token.text == "(":
            return False
    return True


def _verb_after_comma(cue: Token, argument: Token) -> Token | None:
    """The main verb by its place, for an opening clause that the parser hung elsewhere."""
    after_comma = False
    for token in cue.doc[argument.i :]:
        after_comma |= token.text == ","
        if after_comma and grammar.is_verb(token) and grammar.is_finite(token):
            subjects = children(token, "nsubj", "nsubjpass")
            return (
                token
                if subjects and grammar.word_before(subjects[0].left_edge) == "," and token.dep_ != "relcl"
                else None
            )
    return None


def _is_purpose(verb: Token) -> bool:
    return verb.dep_ == "advcl" and grammar.is_infinitive(verb) and grammar.is_verb(verb.head)


def _is_rival(token: Token, cue: Token) -> bool:
    if not grammar.is_verb(token) or _is_purpose(token):
        return False
    # A clause that a comma has closed cannot take the cue.
    return not any(between.text == "," for between in cue.doc[token.i : cue.i])


def _is_ordered(verb: Token, cue: Token) -> bool:
    """A denial has no start, "it was after" tells of no event, and "named after" of no time."""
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
