"""Chooses among answers. Each route by which the timeline gives one votes for it, and a scorer weighs the routes."""

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from symtime_jax.timeline.ask.scoring import Features, OptionScorer, log_odds
from symtime_jax.timeline.ask.subjects import Referent

_MOST_OPTIONS = 12


class Vote(NamedTuple):
    """One way to an answer.

    Attributes:
        answer: The answer in a few words.
        route: The kind of evidence. It is the name of a feature.
        weight: How likely that evidence is to be about what is asked.
        named: The events that it rests on.
        note: Where the answer is from, if it is not simply what the timeline has for those events.
    """

    answer: str
    route: str
    weight: float
    named: tuple[Referent, ...]
    note: str = ""


class Poll(NamedTuple):
    """A vote that stands for each answer, and the features of each.

    Two more `options` follow those: that the text gives no answer, and that it gives one which none of these is.
    """

    votes: list[Vote]
    options: list[Features]


class WeighedAnswers(NamedTuple):
    """The answers with their probabilities, the likeliest first, and the probability that the text gives none."""

    answers: list[tuple[Vote, float]]
    unanswerable: float


def poll(
    votes: Iterable[Vote], key: Callable[[str], object], features_of: Callable[[str], Features], of_all: Features
) -> Poll:
    """Counts votes. Answers with one `key` are the same. Each has its own `features_of`, and the features `of_all`."""
    by_answer: dict[object, list[Vote]] = collections.defaultdict(list)
    for vote in votes:
        by_answer[key(vote.answer)].append(vote)
    groups = sorted(by_answer.values(), key=lambda group: -_weight(group))[:_MOST_OPTIONS]

    options: list[Features] = []
    for group in groups:
        routes = {vote.route: _weight(each for each in group if each.route == vote.route) for vote in group}
        features = routes | {f"{route}/root": weight**0.5 for route, weight in routes.items()}
        features |= {
            "total": log_odds(_weight(group) / 4),
            "share": _weight(group) / (sum(map(_weight, groups)) + 1e-9),
        }
        options.append({**features, **features_of(group[0].answer), **of_all})
    for name in ("unanswerable", "missed"):
        options.append({name: 1, **{f"{name}/{feature}": value for feature, value in of_all.items()}})
    return Poll(list(map(_plainest, groups)), options)


def outcome(counted: Poll, scorer: OptionScorer) -> WeighedAnswers:
    """Weighs the options of a poll."""
    *chances, unanswerable, _ = scorer.probabilities(counted.options)
    return WeighedAnswers(sorted(zip(counted.votes, chances, strict=True), key=lambda pair: -pair[1]), unanswerable)


def _weight(votes: Iterable[Vote]) -> float:
    return sum(vote.weight for vote in votes)


def _plainest(votes: Sequence[Vote]) -> Vote:
    """The vote that explains an answer best: a heavy one, and by preference one that needs no note."""
    return max(votes, key=lambda vote: vote.weight * (1 if vote.note else 5))
