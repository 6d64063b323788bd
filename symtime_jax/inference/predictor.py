"""`SymTime`: load a model and ask it about stories."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import jax
import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.core.examples import Event, Query
from symtime_jax.core.hypothesis import Hypothesis
from symtime_jax.core.prediction import Prediction, Probabilities, by_unit
from symtime_jax.core.prompts import Question
from symtime_jax.core.text import clean_event, clean_story
from symtime_jax.core.units import UNITS
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.inference.memory import Answer, AnswerMemory
from symtime_jax.inference.runner import T5Runner
from symtime_jax.nn.config import choose_dtype
from symtime_jax.nn.devices import cache_compilation
from symtime_jax.nn.head import Evidence, SymTimeHead
from symtime_jax.nn.network import DURATION_MODEL, HEAD, ORDER_MODEL
from symtime_jax.nn.params import FlatParams, under
from symtime_jax.weights.saved_model import SavedModel

if TYPE_CHECKING:
    from jaxtyping import Array

# Queries read ahead and packed together: about half a minute's work on a CPU, and several full batches elsewhere.
_CPU_CHUNK, _ACCELERATOR_CHUNK = 512, 8192
_HEAD_BATCH = 512


class SymTime:
    """Tells whether an event starts or ends before another starts.

    >>> model = SymTime.load("symtime-base")
    >>> model.predict("Mia baked a cake. Her guests loved it.", ["Mia bought flour ends before Mia baked a cake"])
    """

    def __init__(
        self,
        encoder: QuestionEncoder,
        runners: Mapping[str, T5Runner],
        head_params: FlatParams,
        estimates: Sequence[str] = (),
        temperature: float = 1.0,
    ) -> None:
        """Joins parts that are already in memory. Most callers want `load`."""
        self.spec = encoder.spec
        self.estimates, self.temperature = tuple(estimates), temperature
        self._encoder, self._runners = encoder, runners
        self._memory = AnswerMemory(self._compute)
        self._chunk = _CPU_CHUNK if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK
        self._head_params = head_params
        head = SymTimeHead(self.spec.rule)

        def probabilities(params: FlatParams, logits: Array, is_about_end: Array) -> list[Array]:
            order, duration, direct = logits.swapaxes(0, 1)
            evidence = Evidence(order[:, :2], order[:, 2:], duration[:, 2:])
            relation = head.apply({"params": params}, evidence, is_about_end, direct[:, :2])
            return [jax.nn.softmax(part) for part in jax.tree.leaves((relation, evidence))]

        self._head = jax.jit(probabilities)

    @classmethod
    def load(cls, model: str | Path = "symtime-base", *, dtype: str = "auto", rule: str | None = None) -> "SymTime":
        """Loads a shipped model by name, an exported folder, a run's folder or a t5x checkpoint.

        `dtype` is `float32`, `bfloat16`, or `auto`: bfloat16 on a TPU or a recent GPU, float32 elsewhere.
        `rule` makes a blended model work out ends by one half alone: `probabilistic` or `direct`.
        """
        dtype = choose_dtype(dtype)
        saved = SavedModel.open(model)
        manifest, trained = saved.manifest, saved.trained_params()
        encoder = QuestionEncoder(manifest.spec.answering_by(rule), saved.vocabulary())
        cache_compilation()
        runners = {
            name: T5Runner(manifest.architecture, params, manifest.spec.prompt, dtype)
            for name, params in saved.merged_t5s(trained)
        }
        return cls(encoder, runners, under(HEAD, trained), manifest.estimates, manifest.temperature)

    def predict(
        self, story: str, hypotheses: str | Hypothesis | Iterable[str | Hypothesis], *, consistent: bool = False
    ) -> list[Prediction]:
        """One prediction for each hypothesis, in order. Raises `InputError` for one that cannot be read.

        With `consistent`, the least certain answers are overruled until one timeline fits them all.
        """
        if isinstance(hypotheses, str | Hypothesis):
            hypotheses = [hypotheses]
        predictions = list(self.predict_stream((story, hypothesis) for hypothesis in hypotheses))
        if not consistent:
            return predictions
        from symtime_jax.inference.consistency import reconcile  # SciPy's solvers take half a second to import.

        return reconcile(predictions)

    def predict_stream(self, queries: Iterable[tuple[str, str | Hypothesis]]) -> Iterator[Prediction]:
        """Predictions for any number of (story, hypothesis) pairs, in order and in bounded memory."""
        parsed = (Query.of(story, hypothesis) for story, hypothesis in queries)
        while chunk := list(itertools.islice(parsed, self._chunk)):
            questions = [(*self._encoder.questions(query), self._encoder.direct_question(query)) for query in chunk]
            answers = self._memory.answers(filter(None, itertools.chain(*questions)))
            # A question that a query lacks has its place filled with logits that the head will not read.
            filled = [[answers[question or asked[0]] for question in asked] for asked in questions]
            for start in range(0, len(chunk), _HEAD_BATCH):
                part = slice(start, start + _HEAD_BATCH)
                yield from self._conclude([query.hypothesis for query in chunk[part]], filled[part])

    def durations(self, events: str | Event | Iterable[str | Event]) -> list[dict[str, float]]:
        """For each event, in order, the probability that it lasts each unit."""
        if "duration" not in self.estimates:
            raise ModelError("This model had no duration labels. Use one that did, such as symtime-base.")
        questions = []
        for event in [events] if isinstance(events, str | Event) else events:
            text, story, verb_index = event if isinstance(event, Event) else Event(event)
            questions.append(
                self._encoder.duration_question(story and clean_story(story), clean_event(text), verb_index)
            )
        answers = self._memory.answers(questions)
        return [by_unit(jax.nn.softmax(answers[question].logits[2:]).tolist()) for question in questions]

    @property
    def questions_computed(self) -> int:
        """How many questions have gone through T5."""
        return self._memory.computed

    def forget(self) -> None:
        """Drops the remembered answers."""
        self._memory.clear()

    def _compute(self, questions: Sequence[Question]) -> list[Answer]:
        encoded = [self._encoder.encode(question) for question in questions]
        order_prefix = self._encoder.prompt.order_prefix
        asked_of = [
            ORDER_MODEL if self.spec.shared or q.decoder_prefix == order_prefix else DURATION_MODEL for q in encoded
        ]
        logits = np.empty((len(questions), 2 + len(UNITS)), np.float32)
        for name, runner in self._runners.items():
            indices = [index for index, asked in enumerate(asked_of) if asked == name]
            logits[indices] = runner.answer([encoded[index] for index in indices])
        if not np.isfinite(logits).all():
            raise ModelError(f"The model's scores are not numbers. Download {self.spec.base_model} again, or retrain.")
        return [Answer(row.copy(), question.truncated) for row, question in zip(logits, encoded, strict=True)]

    def _conclude(self, hypotheses: list[Hypothesis], answers: list[list[Answer]]) -> Iterator[Prediction]:
        count = len(hypotheses)
        logits, is_about_end = np.zeros((_HEAD_BATCH, 3, 2 + len(UNITS)), np.float32), np.zeros(_HEAD_BATCH, bool)
        logits[:count] = [[answer.logits for answer in each] for each in answers]
        is_about_end[:count] = [hypothesis.is_about_end for hypothesis in hypotheses]
        outputs = self._head(self._head_params, logits, is_about_end)
        columns = (np.asarray(column)[:count].tolist() for column in outputs)
        for hypothesis, each, *said in zip(hypotheses, answers, *columns, strict=True):
            truncated = any(answer.truncated for answer in each)
            yield Prediction.of(
                hypothesis, Probabilities(*said), self.spec.is_symbolic, self.estimates, truncated, self.temperature
            )
