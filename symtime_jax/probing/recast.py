"""An English corpus of temporal relations, recast as premises and hypotheses."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import lemminflect

from symtime_jax.core.errors import InputError
from symtime_jax.core.event_pairs import VAGUE, Corpus, EventPair, Problem, passages
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.probing.end_points import RELATIONS, claims
from symtime_jax.probing.event_phrases import event_phrase, parse_words

UNKNOWN_RELATION, ALIKE = "relations with no rule", "pairs whose events read alike"
_LEAST_ENGLISH_SHARE = 0.5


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
