"""Overruling the least certain answers about a story, until one timeline fits them all."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from symtime_jax.core.hypotheses import Prediction
from symtime_jax.inference.point_order import Belief, count_on_cycles, end_of, log_odds, rank_points, start_of

_OVERRULED = 0.501  # The model doubted this answer and the others force it, so it is given as a toss-up.


def reconcile(predictions: Sequence[Prediction]) -> list[Prediction]:
    """One story's predictions, with the least certain overruled until some timeline fits them all."""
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
    """`reconcile` for each story's predictions, wherever they stand in the list."""
    result = list(predictions)
    for places in _places_by_story(stories):
        for place, prediction in zip(places, reconcile([predictions[place] for place in places]), strict=True):
            result[place] = prediction
    return result


def count_contradictions(stories: Sequence[str], predictions: Sequence[Prediction]) -> int:
    """How many answers lie on a cycle with others about their story. A hypothesis and its opposite count once."""
    by_story = (_beliefs([predictions[place] for place in places]) for places in _places_by_story(stories))
    return sum(count_on_cycles(events, _distinct(beliefs)) for events, beliefs in by_story)


def _beliefs(predictions: Sequence[Prediction]) -> tuple[int, list[Belief]]:
    """The number of events, and what each prediction says. Events are the same if only their letter case differs."""
    names = {text.casefold() for each in predictions for text in (each.hypothesis.event_a, each.hypothesis.event_b)}
    numbers = {
        name: number for number, name in enumerate(sorted(names))
    }  # Sorted, so that the rows' order decides no tie.
    beliefs = []
    for prediction in predictions:
        hypothesis = prediction.hypothesis
        a, b = numbers[hypothesis.event_a.casefold()], numbers[hypothesis.event_b.casefold()]
        points = end_of(a) if hypothesis.is_about_end else start_of(a), start_of(b)
        earlier, later = points if prediction.holds == hypothesis.says_before else reversed(points)
        beliefs.append(Belief(earlier, later, log_odds(prediction.confidence)))
    return len(numbers), beliefs


def _distinct(beliefs: Sequence[Belief]) -> list[Belief]:
    """Asking twice adds no weight, and a start that is compared with itself says nothing of the others."""
    return list({belief[:2]: belief for belief in sorted(beliefs) if belief.earlier != belief.later}.values())


def _overruled(prediction: Prediction) -> Prediction:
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
