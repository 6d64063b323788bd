"""TRACIE's four scores, the calibration error, scores for durations, and intervals."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.core.hypotheses import Query
from symtime_jax.core.units import UNITS, typical_unit

_BINS = 15

RESAMPLES = 2000


class Reliability:
    """The expected calibration error of a stream of answers, in bins of equal width (Guo et al. 2017)."""

    def __init__(self) -> None:
        self._count, self._overconfidence = 0, np.zeros(_BINS)

    def add(self, confidence: float, is_right: bool) -> None:
        """Counts one answer. `confidence` is the probability that the model gave to its being right."""
        self._count += 1
        self._overconfidence[min(int(confidence * _BINS), _BINS - 1)] += confidence - is_right

    @property
    def error(self) -> float | None:
        """The error so far, from 0 to 1, or None if no answer has been added."""
        return float(np.abs(self._overconfidence).sum() / self._count) if self._count else None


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


@dataclasses.dataclass(frozen=True)
class DurationScores:
    """Shares are in percent.

    Attributes:
        exact: The share of events whose median unit is the label.
        within_one: The share where it is the label or next to it.
        spearman: The rank correlation of the expected unit with the label. None if either never varies.
        constant_exact: `exact` for the one answer that does best on these very events.
        constant_within_one: `within_one` for the one answer that does best by that measure.
        events: How many were scored.
    """

    exact: float
    within_one: float
    spearman: float | None
    constant_exact: float
    constant_within_one: float
    events: int


def score_durations(estimates: Sequence[Mapping[str, float]], labels: Sequence[int]) -> DurationScores:
    """Scores estimates of durations or distances against their labels.

    Args:
        estimates: For each event, the probability of each unit by its name.
        labels: For each event, its true unit as a place in `UNITS`.
    """
    from scipy import stats  # It takes half a second to import, which `--help` should not wait for.

    probabilities = np.array([[each[unit] for unit in UNITS] for each in estimates])
    gold = np.array(labels)
    units = np.arange(len(UNITS))
    expected = probabilities @ units
    answers = np.array([typical_unit(each) for each in estimates])
    misses = np.abs(answers - gold)
    constant_misses = np.abs(units[:, None] - gold)  # A row for each unit, as if it were always the answer.
    return DurationScores(
        exact=100 * float(np.mean(misses == 0)),
        within_one=100 * float(np.mean(misses <= 1)),
        spearman=float(stats.spearmanr(expected, gold).statistic) if np.ptp(expected) and np.ptp(gold) else None,
        constant_exact=100 * float(np.mean(constant_misses == 0, axis=-1).max()),
        constant_within_one=100 * float(np.mean(constant_misses <= 1, axis=-1).max()),
        events=len(gold),
    )


@dataclasses.dataclass(frozen=True)
class CandidateScores:
    """MC-TACO's two scores, in percent.

    Attributes:
        exact_match: The share of questions with every candidate answer judged rightly.
        f1: The mean, over the questions, of the F1 of the accepted candidates against the plausible ones.
    """

    exact_match: float
    f1: float


def score_candidates(answers: Sequence[Sequence[bool]], labels: Sequence[Sequence[bool]]) -> CandidateScores:
    """Scores questions as MC-TACO does. A question with no plausible candidate has a full F1 if none is accepted.

    Args:
        answers: For each question, whether each of its candidates was accepted.
        labels: For each question, whether each of its candidates is plausible.
    """
    matches, f1s = [], []
    for accepted, plausible in zip(answers, labels, strict=True):
        both = sum(said and truth for said, truth in zip(accepted, plausible, strict=True))
        total = sum(accepted) + sum(plausible)
        matches.append(2 * both == total)
        f1s.append(2 * both / total if total else 1.0)
    return CandidateScores(100 * float(np.mean(matches)), 100 * float(np.mean(f1s)))


class Bootstrap:
    """Confidence intervals by resampling. `groups` has a label for each row, such as the text that it is about.

    Whole groups are drawn with replacement, since answers about one text are right or wrong together.
    """

    def __init__(self, groups: np.ndarray, seed: int) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        count = self._groups.max() + 1
        self._draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)

    def interval(self, right: np.ndarray, asked: np.ndarray | None = None) -> tuple[float, float]:
        """Returns the 95% interval of the share of answers that are right.

        Args:
            right: For each row, how many of its answers are right.
            asked: For each row, how many answers it stands for. By default, one.
        """
        shares = (self._draws @ np.bincount(self._groups, right)) / (self._draws @ np.bincount(self._groups, asked))
        low, high = np.percentile(shares, [2.5, 97.5])
        return float(low), float(high)
