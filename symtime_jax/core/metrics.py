"""TRACIE's four scores."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterable

from symtime_jax.core.examples import Query


@dataclasses.dataclass(frozen=True)
class Scores:
    """Accuracy in percent, or None where there was nothing of the kind to score.

    `story` is the share of stories with every hypothesis right.
    """

    start: float | None
    end: float | None
    all: float | None
    story: float | None
    hypotheses: int
    stories: int


def score(outcomes: Iterable[tuple[Query, bool]]) -> Scores:
    """Scores a stream of queries, each paired with whether its answer was right."""
    asked: collections.Counter[str] = collections.Counter()
    right: collections.Counter[str] = collections.Counter()
    flawless: dict[bytes, bool] = {}
    for (story, hypothesis), is_right in outcomes:
        asked[hypothesis.comparator] += 1
        right[hypothesis.comparator] += is_right
        # A digest, so that a large file's stories need not stay in memory.
        key = hashlib.blake2b(story.encode(), digest_size=12).digest()
        flawless[key] = flawless.get(key, True) and is_right
    return Scores(
        start=_percent(right["starts"], asked["starts"]),
        end=_percent(right["ends"], asked["ends"]),
        all=_percent(right.total(), asked.total()),
        story=_percent(sum(flawless.values()), len(flawless)),
        hypotheses=asked.total(),
        stories=len(flawless),
    )


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
