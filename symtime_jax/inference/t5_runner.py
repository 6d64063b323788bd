"""Running one T5 over many questions with JAX."""

import collections
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import jax
import numpy as np

from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import LocalDevices, can_use_cudnn
from symtime_jax.nn.network import ORDER_MODEL, AnswerLogits, SymTimeNetwork, TokenRows
from symtime_jax.nn.params import FlatParams, nest, with_kernels_in
from symtime_jax.tokens.packing import STANDARD_WIDTH, Encoded, RowShape, fill_rows, plan_rows

# Tokens in a device's full batch. On a CPU, more would spill from the cache, and fewer starve the decoder.
_CPU_BATCH_TOKENS, _ACCELERATOR_BATCH_TOKENS = 1536, 32768
_SMALL_BATCHES_IN_A_FULL_ONE = 8
# A second batch takes up the cores that the first leaves idle between kernels, and keeps a GPU's queue full.
_BATCHES_IN_FLIGHT = 2
_LONE_QUESTION_WIDTH = STANDARD_WIDTH // 2


class QuestionRunner(Protocol):
    config: T5Config

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        """A row for each question. That of a duration question means nothing in `order`."""


class T5Runner:
    """Runs one T5 over many questions, in packed batches of a few shapes, on every local device."""

    def __init__(self, architecture: Architecture, params: FlatParams, prompt: str, dtype: str) -> None:
        self.config = T5Config(architecture, dtype=dtype, cudnn_attention=can_use_cudnn(architecture, dtype))
        network = SymTimeNetwork(self.config, ModelSpec(prompt=prompt, lora_rank=0))
        self._prompt, self._devices = PROMPTS[prompt], LocalDevices()
        self._variables = self._devices.replicate({"params": {ORDER_MODEL: nest(with_kernels_in(dtype, params))}})
        self._forward = jax.jit(lambda variables, rows: network.apply(variables, rows, method=network.read))
        self._programs: dict[tuple[int, ...], jax.stages.Compiled] = {}
        self._compiling = threading.Lock()  # Two threads that meet a new shape would each compile it.
        self._batch_tokens = _CPU_BATCH_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH_TOKENS

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        answers = AnswerLogits.of(np.empty((len(questions), len(self._prompt.answer_ids)), np.float32))

        def run(batch: tuple[TokenRows, dict[int, int]]) -> None:
            rows, last_slots = batch
            found, indices = jax.device_get(self._launch(rows)), list(last_slots)
            answers.order[indices], answers.unit[indices] = found.at(np.array(list(last_slots.values())))

        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as pool:
            list(pool.map(run, self.batches(questions)))
        return answers

    def _launch(self, rows: TokenRows) -> AnswerLogits:
        rows = jax.device_put(rows, self._devices.by_row)
        with self._compiling:
            shape = rows.encoder_tokens.shape
            if shape not in self._programs:
                self._programs[shape] = self._forward.lower(self._variables, rows).compile()
        return self._programs[shape](self._variables, rows)

    def batches(self, questions: Sequence[Encoded]) -> Iterator[tuple[TokenRows, dict[int, int]]]:
        """Packed batches, each with the last slot of every question in it.

        A row width has two batch sizes: the full one, and a small one for what is left over.
        """
        is_lone = sum(len(question.tokens) for question in questions) <= _LONE_QUESTION_WIDTH
        narrowest = _LONE_QUESTION_WIDTH if is_lone else STANDARD_WIDTH
        by_shape = collections.defaultdict(list)
        for index, question in enumerate(questions):
            by_shape[RowShape.holding(len(question.tokens), self._prompt, narrowest)].append(index)
        for shape, indices in by_shape.items():
            plan = [[indices[place] for place in row] for row in plan_rows([questions[i] for i in indices], shape)]
            per_device = max(1, self._batch_tokens // max(shape.width, STANDARD_WIDTH))
            full = per_device * self._devices.count
            small = max(1, per_device // _SMALL_BATCHES_IN_A_FULL_ONE) * self._devices.count
            while plan:
                size = full if len(plan) > full - small else small
                yield fill_rows(questions, plan[:size], shape, size)
                plan = plan[size:]
