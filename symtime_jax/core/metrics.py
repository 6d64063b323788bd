"""TRACIE's four scores, and the calibration error."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from symtime_jax.core.calibration import Reliability
from symtime_jax.core.examples import Query


class Outcome(NamedTuple):
    """Whether a query's answer was right and, if that is known, how sure the model was of it."""

    query: Query
    is_right: bool
    confidence: float | None = None


@dataclasses.dataclass(frozen=True)
class Scores:
    """Accuracy in percent, or None where there was nothing of the kind to score.

    `story` is the share of stories with every hypothesis right. `calibration_error` is from 0 to 1, and needs the
    answers' confidences.
    """

    start: float | None
    end: float | None
    all: float | None
    story: float | None
    hypotheses: int
    stories: int
    calibration_error: float | None = None


def score(outcomes: Iterable[Outcome | tuple[Query, bool]]) -> Scores:
    """Scores a stream of outcomes."""
    asked: collections.Counter[str] = collections.Counter()
    right: collections.Counter[str] = collections.Counter()
    flawless: dict[bytes, bool] = {}
    reliability = Reliability()
    for (story, hypothesis), is_right, confidence in (Outcome(*outcome) for outcome in outcomes):
        if confidence is not None:
            reliability.add(confidence, is_right)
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
        calibration_error=reliability.error,
    )


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
