"""Overruling the least certain answers about a story, until one timeline fits them all."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from symtime_jax.core.hypotheses import Prediction
from symtime_jax.inference.point_order import Belief, count_on_cycles, end_of, log_odds, rank_points, start_of

_OVERRULED = 0.501  # The model doubted this answer and the others force it, so it is given as a toss-up.


def reconcile(predictions: Sequence[Prediction]) -> list[Prediction]:
    """Returns one story's predictions, with the least certain overruled until some timeline fits them all."""
    events, beliefs = _beliefs(predictions)
    distinct = _distinct(beliefs)
    if not count_on_cycles(events, distinct):
        return list(predictions)
    ranks = rank_points(events, distinct)
    return [
        prediction if ranks[belief.earlier] <= ranks[belief.later] else _overruled(prediction)
        for prediction, belief in zip(predictions, beliefs, strict=True)
    ]


def reconcile_by_story(stories: Sequence[str], predictions: Sequence[Prediction]) -> list[Prediction]:
    """Applies `reconcile` to each story's predictions, keeping their order. `stories` has each prediction's story."""
    result = list(predictions)
    for places in _places_by_story(stories):
        for place, prediction in zip(places, reconcile([predictions[place] for place in places]), strict=True):
            result[place] = prediction
    return result


def count_contradictions(stories: Sequence[str], predictions: Sequence[Prediction]) -> int:
    """Counts the answers that lie on a cycle with others about their story, such as A before B before C before A.

    `stories` has each prediction's story. A hypothesis and its opposite count once.
    """
    count = 0
    for places in _places_by_story(stories):
        events, beliefs = _beliefs([predictions[place] for place in places])
        count += count_on_cycles(events, _distinct(beliefs))
    return count


def _beliefs(predictions: Sequence[Prediction]) -> tuple[int, list[Belief]]:
    """Returns the number of events, and each prediction as a belief. Letter case does not tell two events apart."""
    names = {text.casefold() for each in predictions for text in (each.hypothesis.event_a, each.hypothesis.event_b)}
    # The names are sorted so that the order of the predictions decides no tie.
    numbers = {name: number for number, name in enumerate(sorted(names))}
    beliefs = []
    for prediction in predictions:
        hypothesis = prediction.hypothesis
        a, b = numbers[hypothesis.event_a.casefold()], numbers[hypothesis.event_b.casefold()]
        point_of_a = end_of(a) if hypothesis.is_about_end else start_of(a)
        weight = log_odds(prediction.confidence)
        if prediction.holds == hypothesis.says_before:
            beliefs.append(Belief(point_of_a, start_of(b), weight))
        else:
            beliefs.append(Belief(start_of(b), point_of_a, weight))
    return len(numbers), beliefs


def _distinct(beliefs: Sequence[Belief]) -> list[Belief]:
    """Keeps only the heaviest belief that one point precedes another, so that asking twice adds no weight."""
    heaviest = {}
    for belief in sorted(beliefs):
        if belief.earlier != belief.later:  # A start that is compared with itself says nothing of the others.
            heaviest[belief.earlier, belief.later] = belief
    return list(heaviest.values())


def _overruled(prediction: Prediction) -> Prediction:
    """Returns the prediction with the opposite answer, and with a `starts_before` that agrees with that answer."""
    holds, hypothesis = not prediction.holds, prediction.hypothesis
    changed = dataclasses.replace(prediction, holds=holds, probability=_OVERRULED if holds else 1 - _OVERRULED)
    is_before = holds == hypothesis.says_before
    if not hypothesis.is_about_end:
        return dataclasses.replace(changed, starts_before=_OVERRULED if is_before else 1 - _OVERRULED)
    if is_before and changed.starts_before is not None:
        return dataclasses.replace(changed, starts_before=max(changed.starts_before, _OVERRULED))
    return changed


def _places_by_story(stories: Sequence[str]) -> Iterator[list[int]]:
    places = collections.defaultdict(list)
    for place, story in enumerate(stories):
        places[story].append(place)
    return iter(places.values())
