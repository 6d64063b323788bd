"""An English corpus of temporal relations, recast as premises and hypotheses after Vashishtha et al. (2020)."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.datasets.event_pairs import VAGUE, Corpus, EventPair, Mention, Problem, Words, passages
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parser import BATCH_SIZE, load_parser

UNKNOWN_RELATION, ALIKE = "relations with no rule", "pairs whose events read alike"
_LEAST_ENGLISH_SHARE = 0.5

STARTED, ENDED = "started", "ended"

Interval = tuple[int, int]

# A typical start and end for the first event, and for the second.
_PROTOTYPES: dict[str, tuple[Interval, Interval]] = {
    "BEFORE": ((1, 10), (30, 60)),
    "IBEFORE": ((1, 30), (30, 60)),
    "BEGINS": ((1, 30), (1, 70)),
    "ENDS": ((70, 90), (10, 90)),
    "IS_INCLUDED": ((30, 60), (10, 80)),
    "DURING": ((1, 40), (20, 70)),
    "SIMULTANEOUS": ((20, 60), (20, 60)),
    "IDENTITY": ((20, 60), (20, 60)),
}
_INVERSES = {
    "AFTER": "BEFORE",
    "IAFTER": "IBEFORE",
    "BEGUN_BY": "BEGINS",
    "ENDED_BY": "ENDS",
    "INCLUDES": "IS_INCLUDED",
    "DURING_INV": "DURING",
}
_PROTOTYPES |= {inverse: (_PROTOTYPES[name][1], _PROTOTYPES[name][0]) for inverse, name in _INVERSES.items()}
RELATIONS = tuple(_PROTOTYPES)
# TimeBank-Dense's BEFORE and AFTER allow the events to overlap. These are the claims, by number, that turn on it.
_OPEN_IF_DENSE = {"BEFORE": (2, 5), "AFTER": (1, 6)}

_COMPLEMENTS = ("attr", "acomp")
_CONTRACTIONS = {"n't": "not", "n’t": "not"}


class Recast(NamedTuple):
    examples: list[EntailmentExample]
    vague_pairs: int
    problems: list[Problem]


def recast(corpus: Corpus, dense: bool | None = None) -> Recast:
    """`dense` reads BEFORE and AFTER as TimeBank-Dense means them. By default, a corpus that has VAGUE is dense."""
    _require_english(corpus)
    vague = sum(pair.label == VAGUE for pair in corpus.pairs)
    is_dense = bool(vague) if dense is None else dense
    parsed = parse_words(event.sentence for pair in corpus.pairs for event in (pair.first, pair.second))
    examples, problems = [], list(corpus.problems)
    for pair, passage in zip(corpus.pairs, _passage_names(corpus.pairs), strict=True):
        if pair.label not in RELATIONS:
            if pair.label != VAGUE:
                problems.append(Problem(UNKNOWN_RELATION, pair.place, f"{pair.label[:40]!r} is not one of TimeML's."))
            continue
        events = pair.first, pair.second
        sentences = list(dict.fromkeys(event.sentence for event in events))
        premise = " ".join(word for sentence in sentences for word in sentence)
        phrases = [event_phrase(event, parsed[event.sentence], [parsed[s] for s in sentences]) for event in events]
        if phrases[0] == phrases[1]:
            problems.append(Problem(ALIKE, pair.place, f"both are {phrases[0][:40]!r}. The pair is kept."))
        for subject, point, other_point, holds in claims(pair.label, is_dense):
            hypothesis = f"{phrases[subject]} {point} before {phrases[1 - subject]} {other_point}.".capitalize()
            examples.append(EntailmentExample(premise, hypothesis, holds, passage))
    if not examples:
        raise InputError(f"{corpus.name} has no relation to recast. Label its pairs with: {', '.join(RELATIONS)}.")
    return Recast(examples, vague, problems)


def _passage_names(pairs: Sequence[EventPair]) -> list[str]:
    """A passage goes by the place of its first pair."""
    names: dict[int, str] = {}
    return [
        names.setdefault(number, f"{Path(pair.place.file).name}:{pair.place.line}")
        for pair, number in zip(pairs, passages(pairs), strict=True)
    ]


def _require_english(corpus: Corpus) -> None:
    words = {word.lower() for pair in corpus.pairs for text, start, stop in pair[:2] for word in text[start:stop]}
    if sum(bool(lemminflect.getAllLemmas(word)) for word in words) < _LEAST_ENGLISH_SHARE * len(words):
        raise InputError(
            f"Most events of {corpus.name} are not English words, and the hypotheses are written in English. "
            "Recast an English corpus. The encoder that learns from it can be probed in any language."
        )


class Claim(NamedTuple):
    """One event, the pair's first (0) or second (1), reached `point` before the other reached `other_point`."""

    subject: int
    point: str
    other_point: str
    holds: bool


def claims(relation: str, dense: bool) -> list[Claim]:
    """The eight claims about a pair, less those that the relation leaves open."""
    times = [dict(zip((STARTED, ENDED), interval, strict=True)) for interval in _PROTOTYPES[relation]]
    every = [
        Claim(subject, point, other_point, times[subject][point] < times[1 - subject][other_point])
        for subject, point, other_point in itertools.product((0, 1), (STARTED, ENDED), (STARTED, ENDED))
    ]
    left_open = _OPEN_IF_DENSE.get(relation, ()) if dense else ()
    return [claim for number, claim in enumerate(every) if number not in left_open]


def parse_words(sentences: Iterable[Words]) -> dict[Words, Doc]:
    """The corpus's own words are parsed as they stand, so an event's index stays right."""
    parser, distinct = load_parser(), list(dict.fromkeys(sentences))
    documents = (Doc(parser.vocab, [word or " " for word in words]) for words in distinct)
    return dict(zip(distinct, parser.pipe(documents, batch_size=BATCH_SIZE), strict=True))


def event_phrase(event: Mention, sentence: Doc, premise: Sequence[Doc]) -> str:
    """In lower case. A verb that the premise has twice keeps its object, to tell the two apart."""
    head = sentence[event.start : event.stop].root
    if _is_copula(head) and (complements := grammar.children(head, *_COMPLEMENTS)):
        head = complements[0]
    if head.dep_ in _COMPLEMENTS and _is_copula(head.head):
        words = ["being", *_lower([*grammar.children(head.head, "neg"), *_without_clauses(head)])]
    elif head.tag_.startswith("VB"):
        words = _verb_words(head, premise)
    elif head.tag_.startswith("NN"):
        words = _lower([*grammar.children(head, "amod"), head])
    else:
        words = ["being", *_lower([*grammar.children(head, "amod", "neg"), head])]
    return " ".join(["the", *words])


def _verb_words(verb: Token, premise: Sequence[Doc]) -> list[str]:
    lemma = grammar.lemma(verb)
    kept = [verb, *grammar.children(verb, "amod", "neg")]
    alike = sum(word.tag_.startswith("VB") and grammar.lemma(word) == lemma for each in premise for word in each)
    if alike > 1 and (objects := grammar.children(verb, "dobj")) and objects[0].tag_ != "PRP":
        kept += _without_clauses(objects[0])
    gerund = next(iter(lemminflect.getInflection(lemma, "VBG")), verb.lower_)
    return [gerund if word == verb else _lower([word])[0] for word in sorted(set(kept))]


def _is_copula(word: Token) -> bool:
    return word.tag_.startswith("VB") and grammar.lemma(word) == "be"


def _without_clauses(head: Token) -> list[Token]:
    """A phrase up to its first comma or clause, either of which would swallow the rest of the hypothesis."""
    clauses = [word for word in head.subtree if word.dep_ in ("relcl", "acl", "advcl", "ccomp", "xcomp")]
    ends = [word.left_edge.i for word in clauses] + [word.i for word in head.subtree if word.text in (",", ";", ".")]
    end = min((place for place in ends if place > head.i), default=len(head.doc))
    return [word for word in head.subtree if word.i < end]


def _lower(words: Iterable[Token]) -> list[str]:
    return [_CONTRACTIONS.get(word.lower_, word.lower_) for word in sorted(set(words))]
