"""Other wordings of a question. A small encoder does not know that "threw out" is what a court's "dismissed" means."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.matching.wording import root_of, split_words
from symtime_jax.timeline.ask.queries import Need

_PARTICLES = frozenset({"off", "out", "up", "down", "back", "home", "again", "over", "offline", "guilty"})
_MOST_BETWEEN = 4  # Words between a verb and its particle.
_MOST_WORDINGS = 5


class _Line(NamedTuple):
    """Everyday phrases, as the roots of their words, and each column of wordings that stands behind them."""

    phrases: list[tuple[str, ...]]
    columns: list[list[str]]


def rewordings(words: str, need: Need) -> list[str]:
    """Returns `words`, and then the same with its everyday phrases in the words that documents use.

    For the start or the end of something, the wordings tell the event that opens it or closes it.
    """
    tokens = split_words(words)
    roots = list(map(root_of, tokens))
    found = [(places, line) for line in _lines() for phrase in line.phrases if (places := _places(phrase, roots))]
    by_places: dict[tuple[int, ...], list[str]] = {}
    for places, line in sorted(found, key=lambda pair: -len(pair[0])):
        is_taken = any(taken != places and set(taken) & set(places) for taken in by_places)
        if len(line.columns) == 1 and not is_taken:
            by_places.setdefault(places, []).extend(line.columns[0])

    wordings = [words]
    for turn in range(min(_MOST_WORDINGS, max(map(len, by_places.values()), default=0))):
        reworded = list(tokens)
        for places, others in by_places.items():
            for place in places:
                reworded[place] = others[turn % len(others)] if place == places[0] else ""
        wordings.append(" ".join(filter(None, reworded)))
    if need in (Need.START, Need.END):
        is_end = need == Need.END
        wordings.append(f"{words} {'completed' if is_end else 'started'}")
        wordings += [each for _, line in found if len(line.columns) == 2 for each in line.columns[is_end]]
    return list(dict.fromkeys(wordings))


def _places(phrase: Sequence[str], roots: Sequence[str]) -> tuple[int, ...]:
    """Where the words of a phrase first stand among `roots`, or () if they do not."""
    if phrase[0] not in roots:
        return ()
    first = roots.index(phrase[0])
    if tuple(roots[first : first + len(phrase)]) == tuple(phrase):
        return tuple(range(first, first + len(phrase)))
    behind = list(roots[first + 1 : first + 2 + _MOST_BETWEEN])
    if len(phrase) == 2 and phrase[1] in _PARTICLES and phrase[1] in behind:
        return first, first + 1 + behind.index(phrase[1])
    return ()


@functools.cache
def _lines() -> list[_Line]:
    lines = []
    for line in Path(__file__).with_name("rewordings.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            phrases, *columns = (re.split(r", ", column.strip()) for column in line.split("|"))
            lines.append(_Line([tuple(map(root_of, split_words(phrase))) for phrase in phrases], columns))
    return lines
