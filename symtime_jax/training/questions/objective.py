"""How `symtime train` trains a model that is asked questions."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from symtime_jax.core.examples import Example
from symtime_jax.core.units import typical_units
from symtime_jax.inference.predictor import SymTime
from symtime_jax.inference.scorer import softmax
from symtime_jax.nn.devices import LocalDevices
from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.values import UNLABELLED, Inputs, Labels
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import Batch
from symtime_jax.training.mixture import OpenSource, load_mixture
from symtime_jax.training.objective import SymTimeObjective
from symtime_jax.training.questions.batches import BatchShape, make_batch
from symtime_jax.training.questions.shapes import example_batches, fitting_shape, spare_shape
from symtime_jax.training.questions.teacher import NewPairs, Teacher
from symtime_jax.training.shapes import STEPS_MEASURED
from symtime_jax.training.steps import Stepper
from symtime_jax.training.temperature import calibrate_run


class QuestionObjective(SymTimeObjective):
    """Trains PatternTime, the duration model or SymTime on examples that are put to it as questions."""

    def __init__(self, config: TrainConfig, sources: Sequence[OpenSource]) -> None:
        super().__init__(config)
        self._encoder = QuestionEncoder(config.model, self.vocabulary)
        self._mixture = load_mixture(sources, self._encoder, config.seed)
        self._devices = LocalDevices().count
        self.fingerprint, self.estimates = self._mixture.fingerprint(), self._mixture.estimates
        self._teacher = None
        if config.teacher is not None:
            self._teacher = Teacher(SymTime.load(config.teacher), config.teacher_share, self._encoder)
            self._new_pairs = NewPairs(itertools.chain(*self._mixture.train), config.new_pair_rate, config.seed)

    def batches(self, first_step: int) -> Iterator[Batch]:
        """Returns batches of packed questions from `first_step` on, with events swapped at the run's `swap_rate`."""
        stream = functools.partial(example_batches, self._mixture, self._config, self._encoder)
        shapes = []
        if jax.default_backend() != "cpu":
            measured = list(itertools.islice(stream(0), min(self._config.steps + 1, STEPS_MEASURED)))
            usual = fitting_shape(measured, self._encoder, self._devices)
            shapes = [usual, spare_shape(usual, self._encoder, self._devices)]
        steps = enumerate(stream(first_step), first_step)
        return (self._training_batch(examples, step, shapes) for step, examples in steps)

    def _training_batch(self, examples: Sequence[Example], step: int, shapes: Sequence[BatchShape]) -> Batch:
        if self._teacher is None:
            return make_batch(examples, self._encoder, self._devices, shapes)
        new_pairs = self._new_pairs.among(examples, step)
        examples = [new_pairs.get(row, example) for row, example in enumerate(examples)]
        inputs, labels = make_batch(examples, self._encoder, self._devices, shapes)
        return inputs, labels._replace(lesson=self._teacher.lesson(examples, unlabelled=new_pairs))

    def dev_batches(self) -> Iterator[Batch]:
        """Returns the dev examples as batches of packed questions. On an accelerator, all have the same rows."""
        batches = self._mixture.dev_batches(self._config.batch_size)
        is_fixed = batches and jax.default_backend() != "cpu"
        shapes = [fitting_shape(batches, self._encoder, self._devices)] if is_fixed else []
        return (make_batch(examples, self._encoder, self._devices, shapes) for examples in batches)

    def score(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        """Returns the accuracy on the dev hypotheses (or, if there are none, the durations) and the mean loss."""
        return score_dev(stepper, params, batches)

    def calibration(self, stepper: Stepper, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        """Returns a function that loads the stored model, and fits its temperature to the dev hypotheses."""
        return functools.partial(calibrate_run, dev=self._mixture.dev, dtype=self._config.dtype)


def score_dev(stepper: Stepper, params: FlatParams, batches: Sequence[tuple[Inputs, Labels]]) -> dict[str, float]:
    """Returns the mean `loss`, and the `accuracy` in percent on hypotheses or, where dev has none, on durations."""
    losses: list[float] = []
    relations: list[bool] = []
    durations: list[bool] = []
    for inputs, labels in batches:
        outputs, batch_losses = jax.device_get(stepper.evaluate(params, inputs, labels))
        losses.extend(batch_losses.relation + batch_losses.distance + batch_losses.duration)
        relations.extend(_hits(outputs.relation.argmax(axis=-1), labels.relation))
        durations.extend(_hits(typical_units(softmax(outputs.evidence.duration)), labels.duration))
    return {"accuracy": 100 * float(np.mean(relations or durations)), "loss": float(np.mean(losses))}


def _hits(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Returns whether each answer is right, leaving out the answers that have no label."""
    return (answers == labels)[labels != UNLABELLED]
