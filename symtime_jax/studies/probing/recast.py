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
# TimeBank-Dense's BEFORE and AFTER allow the events to overlap, which leaves two of the eight claims undecided.
# These are their numbers, counted from 0 in the order in which `claims` makes them.
_OPEN_IF_DENSE = {"BEFORE": (2, 5), "AFTER": (1, 6)}

_COMPLEMENTS = ("attr", "acomp")
_CLAUSES = ("relcl", "acl", "advcl", "ccomp", "xcomp")
_CONTRACTIONS = {"n't": "not", "n’t": "not"}


class Recast(NamedTuple):
    """The examples made from a corpus, how many VAGUE pairs were left out, and the rows that had problems."""

    examples: list[EntailmentExample]
    vague_pairs: int
    problems: list[Problem]


def recast(corpus: Corpus, dense: bool | None = None) -> Recast:
    """Turns each labelled pair of events into up to eight hypotheses, whose premise is the pair's sentences.

    Args:
        corpus: English pairs that are labelled with TimeML's relations.
        dense: Whether BEFORE and AFTER allow the events to overlap, as in TimeBank-Dense. By default they do if the
            corpus has any VAGUE pair.
    """
    _require_english(corpus)
    vague_pairs = sum(pair.label == VAGUE for pair in corpus.pairs)
    is_dense = bool(vague_pairs) if dense is None else dense
    parsed = parse_words(event.sentence for pair in corpus.pairs for event in (pair.first, pair.second))
    examples = []
    problems = list(corpus.problems)
    for pair, passage in zip(corpus.pairs, _passage_names(corpus.pairs), strict=True):
        if pair.label == VAGUE:
            continue
        if pair.label not in RELATIONS:
            problems.append(Problem(UNKNOWN_RELATION, pair.place, f"{pair.label[:40]!r} is not one of TimeML's."))
            continue
        premise, phrases = _premise_and_phrases(pair, parsed)
        if phrases[0] == phrases[1]:
            problems.append(Problem(ALIKE, pair.place, f"both are {phrases[0][:40]!r}. The pair is kept."))
        for claim in claims(pair.label, is_dense):
            subject, other = phrases[claim.subject], phrases[1 - claim.subject]
            hypothesis = f"{subject} {claim.point} before {other} {claim.other_point}.".capitalize()
            examples.append(EntailmentExample(premise, hypothesis, claim.holds, passage))
    if not examples:
        raise InputError(f"{corpus.name} has no relation to recast. Label its pairs with: {', '.join(RELATIONS)}.")
    return Recast(examples, vague_pairs, problems)


def _premise_and_phrases(pair: EventPair, parsed: dict[Words, Doc]) -> tuple[str, list[str]]:
    """Returns the pair's one or two sentences as a text, and a noun phrase for each of its events."""
    events = pair.first, pair.second
    sentences = list(dict.fromkeys(event.sentence for event in events))
    premise = " ".join(itertools.chain(*sentences))
    parsed_premise = [parsed[sentence] for sentence in sentences]
    return premise, [event_phrase(event, parsed[event.sentence], parsed_premise) for event in events]


def _passage_names(pairs: Sequence[EventPair]) -> list[str]:
    """Returns the name of each pair's passage, which is the file and the line of that passage's first pair."""
    numbers = passages(pairs)
    names: dict[int, str] = {}
    for pair, number in zip(pairs, numbers, strict=True):
        if number not in names:
            names[number] = f"{Path(pair.place.file).name}:{pair.place.line}"
    return [names[number] for number in numbers]


def _require_english(corpus: Corpus) -> None:
    words: set[str] = set()
    for pair in corpus.pairs:
        for event in (pair.first, pair.second):
            words.update(word.lower() for word in event.sentence[event.start : event.stop])
    english_words = [word for word in words if lemminflect.getAllLemmas(word)]
    if len(english_words) < _LEAST_ENGLISH_SHARE * len(words):
        raise InputError(
            f"Most events of {corpus.name} are not English words, and the hypotheses are written in English. "
            "Recast an English corpus. The encoder that learns from it can be probed in any language."
        )


class Claim(NamedTuple):
    """The claim that one event of a pair started (or ended) before the other started (or ended).

    Attributes:
        subject: The event that the claim is about: 0 for the pair's first, and 1 for its second.
        point: `started` or `ended`, for that event.
        other_point: `started` or `ended`, for the other event.
        holds: Whether the claim is true.
    """

    subject: int
    point: str
    other_point: str
    holds: bool


def claims(relation: str, dense: bool) -> list[Claim]:
    """Returns the eight claims about a pair in this TimeML relation, each marked as true or false.

    With `dense`, BEFORE and AFTER allow the events to overlap, and the two claims that depend on that are left out.
    """
    times = [{STARTED: start, ENDED: end} for start, end in _PROTOTYPES[relation]]
    every = []
    for subject, point, other_point in itertools.product((0, 1), (STARTED, ENDED), (STARTED, ENDED)):
        holds = times[subject][point] < times[1 - subject][other_point]
        every.append(Claim(subject, point, other_point, holds))
    left_open = _OPEN_IF_DENSE.get(relation, ()) if dense else ()
    return [claim for number, claim in enumerate(every) if number not in left_open]


def parse_words(sentences: Iterable[Words]) -> dict[Words, Doc]:
    """Returns the parse of each distinct sentence. Its words are not tokenised again, so event indices stay right."""
    parser = load_parser()
    distinct = list(dict.fromkeys(sentences))
    documents = (Doc(parser.vocab, [word or " " for word in words]) for words in distinct)
    return dict(zip(distinct, parser.pipe(documents, batch_size=BATCH_SIZE), strict=True))


def event_phrase(event: Mention, sentence: Doc, premise: Sequence[Doc]) -> str:
    """Returns a noun phrase for an event in lower case, such as "the leaving" for "left".

    Args:
        event: The event's words.
        sentence: The parse of the event's sentence.
        premise: The parses of all the premise's sentences. A verb that they have twice keeps its object, which tells
            the two apart.
    """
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
    """Returns the verb as a gerund, with its modifiers and, if the premise repeats the verb, its object."""
    lemma = grammar.lemma(verb)
    kept = [verb, *grammar.children(verb, "amod", "neg")]
    premise_verbs = [word for word in itertools.chain(*premise) if word.tag_.startswith("VB")]
    is_repeated = sum(grammar.lemma(word) == lemma for word in premise_verbs) > 1
    if is_repeated:
        objects = grammar.children(verb, "dobj")
        if objects and objects[0].tag_ != "PRP":  # A pronoun would not tell the two apart.
            kept += _without_clauses(objects[0])
    gerunds = lemminflect.getInflection(lemma, "VBG")
    gerund = gerunds[0] if gerunds else verb.lower_
    return [gerund if word == verb else _spelt_out(word) for word in sorted(set(kept))]


def _is_copula(word: Token) -> bool:
    return word.tag_.startswith("VB") and grammar.lemma(word) == "be"


def _without_clauses(head: Token) -> list[Token]:
    """Returns a phrase up to its first comma or clause, either of which would swallow the rest of the hypothesis."""
    clause_starts = [word.left_edge.i for word in head.subtree if word.dep_ in _CLAUSES]
    punctuation = [word.i for word in head.subtree if word.text in (",", ";", ".")]
    end = min((place for place in clause_starts + punctuation if place > head.i), default=len(head.doc))
    return [word for word in head.subtree if word.i < end]


def _lower(words: Iterable[Token]) -> list[str]:
    """Returns the distinct words in lower case, in the order of their sentence."""
    return [_spelt_out(word) for word in sorted(set(words))]


def _spelt_out(word: Token) -> str:
    return _CONTRACTIONS.get(word.lower_, word.lower_)
