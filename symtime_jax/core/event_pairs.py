"""Pairs of events with a temporal relation, as annotated corpora give them."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

VAGUE = "VAGUE"

Words = tuple[str, ...]


class Mention(NamedTuple):
    """Words of a sentence, counted from 0, with `stop` excluded."""

    sentence: Words
    start: int
    stop: int

    def whole_sentence(self) -> "Mention":
        return Mention(self.sentence, 0, len(self.sentence))


class Place(NamedTuple):
    file: str
    line: int


class EventPair(NamedTuple):
    first: Mention
    second: Mention
    label: str
    place: Place


class Problem(NamedTuple):
    """Something that the user should know about a row. Problems are counted by their `kind`."""

    kind: str
    place: Place
    detail: str

    def __str__(self) -> str:
        return f"{self.place.file}, line {self.place.line}: {self.detail}"


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The usable pairs of a file or a folder, and what was wrong with the others."""

    name: str
    pairs: tuple[EventPair, ...]
    problems: tuple[Problem, ...] = ()


def describe_problems(problems: Sequence[Problem], shown: int = 5) -> list[str]:
    """For each kind, its count and its first few rows."""
    by_kind = collections.defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    lines = []
    for kind, alike in by_kind.items():
        lines += [f"{kind.capitalize()}: {len(alike):,}", *(f"  {problem}" for problem in alike[:shown])]
        if len(alike) > shown:
            lines.append(f"  and {len(alike) - shown:,} more")
    return lines


def passages(pairs: Sequence[EventPair]) -> list[int]:
    """A number for each pair, which pairs have in common if a chain of shared sentences joins them."""
    parents: dict[Words, Words] = {}

    def root(sentence: Words) -> Words:
        while (parent := parents.setdefault(sentence, sentence)) != sentence:
            parents[sentence] = parents[parent]
            sentence = parent
        return sentence

    for pair in pairs:
        parents[root(pair.second.sentence)] = root(pair.first.sentence)
    numbers: dict[Words, int] = {}
    return [numbers.setdefault(root(pair.first.sentence), len(numbers)) for pair in pairs]
