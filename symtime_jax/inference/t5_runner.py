"""Running one T5 over many questions with JAX."""

import collections
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import jax

from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.devices import LocalDevices, answers_with_cudnn, set_up_compiler
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.nn.values import ORDER_MODEL, AnswerLogits, TokenRows
from symtime_jax.tokens.packing import STANDARD_WIDTH, AnswerSheet, Encoded, RowShape, fill_rows, plan_rows

# Tokens in a device's full batch. On a CPU, more would spill from the cache, and fewer starve the decoder.
_CPU_BATCH_TOKENS, _ACCELERATOR_BATCH_TOKENS = 1536, 32768
_SMALL_BATCHES_IN_A_FULL_ONE = 8
# A second batch takes up the cores that the first leaves idle between kernels, and keeps a GPU's queue full.
_BATCHES_IN_FLIGHT = 2
# A request that fits in this many tokens altogether gets a narrower row, and so a quicker answer.
_LONE_QUESTION_WIDTH = STANDARD_WIDTH // 2

_Batch = tuple[TokenRows, dict[int, int]]  # Packed rows, and the last slot of each question in them, by its index.


class T5Runner:
    """Runs one T5 over many questions, in packed batches of a few shapes, on every local device.

    Args:
        architecture: The T5's shape.
        params: Its parameters, with any adapter already merged in.
        spec: The model that it belongs to.
        dtype: `float32` or `bfloat16`.
    """

    def __init__(self, architecture: Architecture, params: FlatParams, spec: ModelSpec, dtype: str) -> None:
        set_up_compiler()
        cudnn = answers_with_cudnn(architecture, dtype)
        self.config = T5Config(architecture, dtype=dtype, cudnn_attention=cudnn, layers_apart=spec.layers_apart)
        # The network is only asked to read, so the parameters of a second T5 and of the rule are never looked for.
        network = SymTimeNetwork(self.config, spec)
        self._prompt, self._devices = network.spec.wording, LocalDevices()
        self._variables = self._devices.replicate({"params": {ORDER_MODEL: nest(with_kernels_in(dtype, params))}})
        self._forward = jax.jit(lambda variables, rows: network.apply(variables, rows, method=network.read))
        self._programs: dict[tuple[int, ...], jax.stages.Compiled] = {}
        self._compiling = threading.Lock()  # Two threads that meet a new shape would each compile it.
        self._is_cpu = jax.default_backend() == "cpu"
        self._batch_tokens = _CPU_BATCH_TOKENS if self._is_cpu else _ACCELERATOR_BATCH_TOKENS

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        """Returns a row of logits for each answer of each question, in order."""
        sheet = AnswerSheet(questions, self._prompt)

        def run(batch: _Batch) -> None:
            rows, last_slots = batch
            sheet.enter(jax.device_get(self._launch(rows)), last_slots)

        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as pool:
            list(pool.map(run, self.batches(questions)))  # Collecting the results raises any error of a thread.
        return sheet.logits

    def _launch(self, rows: TokenRows) -> AnswerLogits:
        """Starts T5 on a batch, compiling it first if the batch has a new shape."""
        rows = jax.device_put(rows, self._devices.by_row)
        with self._compiling:
            shape = rows.encoder_tokens.shape
            if shape not in self._programs:
                self._programs[shape] = self._forward.lower(self._variables, rows).compile()
        return self._programs[shape](self._variables, rows)

    def batches(self, questions: Sequence[Encoded]) -> Iterator[_Batch]:
        """Packs the questions into batches, and yields each with the last slot of every question in it."""
        return self._with_little_padding(questions) if self._is_cpu else self._in_one_shape(questions)

    def _in_one_shape(self, questions: Sequence[Encoded]) -> Iterator[_Batch]:
        """Packs for an accelerator, where compiling a shape costs far more than padding does.

        A shape that is compiled already is used again if it is large enough.
        """
        if not questions:
            return
        shape = RowShape.holding(max(len(question.tokens) for question in questions), self._prompt)
        full, small = self._batch_sizes(shape)
        size = small if len(plan_rows(questions, shape)) < full else full
        for rows, width in sorted(self._programs):
            if width >= shape.width and rows * width >= size * shape.width:
                size, shape = rows, RowShape.holding(width, self._prompt)
                break
        plan = plan_rows(questions, shape)
        for first in range(0, len(plan), size):
            yield fill_rows(questions, plan[first : first + size], shape, size)

    def _with_little_padding(self, questions: Sequence[Encoded]) -> Iterator[_Batch]:
        """Packs for a CPU. Each row width has two batch sizes: a full one, and a small one for what is left over."""
        for shape, indices in self._indices_by_shape(questions).items():
            plan = []
            for places in plan_rows([questions[index] for index in indices], shape):
                plan.append([indices[place] for place in places])
            full, small = self._batch_sizes(shape)
            while plan:
                is_nearly_full = len(plan) > full - small
                size = full if is_nearly_full else small
                yield fill_rows(questions, plan[:size], shape, size)
                plan = plan[size:]

    def _indices_by_shape(self, questions: Sequence[Encoded]) -> dict[RowShape, list[int]]:
        """Groups the questions by the narrowest row that holds each."""
        is_lone = sum(len(question.tokens) for question in questions) <= _LONE_QUESTION_WIDTH
        narrowest = _LONE_QUESTION_WIDTH if is_lone else STANDARD_WIDTH
        by_shape = collections.defaultdict(list)
        for index, question in enumerate(questions):
            shape = RowShape.holding(len(question.tokens), self._prompt, narrowest)
            by_shape[shape].append(index)
        return by_shape

    def _batch_sizes(self, shape: RowShape) -> tuple[int, int]:
        """Returns the number of rows in a full batch and in a small one, over all devices."""
        full_per_device = max(1, self._batch_tokens // max(shape.width, STANDARD_WIDTH))
        small_per_device = max(1, full_per_device // _SMALL_BATCHES_IN_A_FULL_ONE)
        return full_per_device * self._devices.count, small_per_device * self._devices.count
