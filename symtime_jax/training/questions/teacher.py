"""Learning from the probabilities of another model, which say more than a label does."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from symtime_jax.core.examples import DurationExample, Event, Example, OrderExample
from symtime_jax.core.hypotheses import Comparison, Distributions
from symtime_jax.core.rules import needs
from symtime_jax.core.units import UNITS
from symtime_jax.inference.predictor import SymTime
from symtime_jax.nn.values import Lesson
from symtime_jax.tokens.questions import QuestionEncoder


class NewPairs:
    """Makes unlabelled pairs for a teacher to answer, so that a few labelled stories give many lessons.

    Args:
        examples: The training examples, whose second events are drawn from.
        rate: How often an example's second event is replaced.
        seed: Fixes the draws.
    """

    def __init__(self, examples: Iterable[Example], rate: float, seed: int) -> None:
        self._rate, self._seed = rate, seed
        self._second_events: dict[str, set[str]] = collections.defaultdict(set)
        for example in examples:
            if isinstance(example, OrderExample):
                self._second_events[example.story].add(example.event_b)

    def among(self, examples: Sequence[Example], step: int) -> dict[int, OrderExample]:
        """Returns the pairs that replace some of this step's examples, by their rows. Their labels mean nothing."""
        random = np.random.default_rng([self._seed, step, len(examples)])
        pairs = {}
        for row, example in enumerate(examples):
            if isinstance(example, OrderExample) and random.random() < self._rate:
                others = sorted(self._second_events[example.story] - {example.event_a, example.event_b})
                if others:
                    pairs[row] = dataclasses.replace(example, event_b=others[random.integers(len(others))])
        return pairs


class Teacher:
    """Puts a batch's examples to a trained model, and returns its answers as targets for the model that learns.

    Args:
        model: The model to learn from. Only the distances and durations that it had labels for are taught.
        share: The part of each example's loss that is measured against it.
        learner: The encoder of the model that learns. Nothing is taught that it is not asked.
    """

    def __init__(self, model: SymTime, share: float, learner: QuestionEncoder) -> None:
        self._model, self._share, self._learner = model, share, learner

    def lesson(self, examples: Sequence[Example], unlabelled: Collection[int] = ()) -> Lesson:
        """Returns the teacher's probabilities for each example. It has none for a paragraph.

        In the rows that are `unlabelled`, the whole loss is the teacher's.
        """
        share = np.zeros(len(examples), np.float32)
        order = np.zeros((len(examples), 2), np.float32)
        distance, duration = np.zeros((2, len(examples), len(UNITS)), np.float32)
        estimates = self._model.estimates

        pairs = {row: example for row, example in enumerate(examples) if isinstance(example, OrderExample)}
        for (row, example), said in zip(pairs.items(), self._compared(list(pairs.values())), strict=True):
            share[row] = 1 if row in unlabelled else self._share
            if needs(self._learner.spec.rule, example.comparator == "ends").comparator == "ends":
                order[row] = said.end
                continue
            order[row] = said.start or 0
            if "distance" in estimates:
                distance[row] = said.distance or 0
            if "duration" in estimates:
                duration[row] = said.duration or 0

        lone = {row: example for row, example in enumerate(examples) if isinstance(example, DurationExample)}
        if lone and "duration" in estimates:
            events = [Event(example.event, example.story, example.verb_index) for example in lone.values()]
            share[list(lone)] = self._share
            duration[list(lone)] = self._model.scorer.durations(events)
        return Lesson(share, order, distance, duration)

    def _compared(self, examples: Sequence[OrderExample]) -> list[Distributions]:
        """Returns what the teacher says of each pair, with A's end wherever the learner has a use for it."""
        by_story = collections.defaultdict(list)
        for example in examples:
            with_end = example.comparator == "ends" or self._learner.questions_of(example).duration is not None
            by_story[example.story].append(Comparison(example.event_a, example.event_b, with_end))
        scored = {story: iter(found) for story, found in self._model.scorer.score(by_story).items()}
        return [next(scored[example.story]) for example in examples]
