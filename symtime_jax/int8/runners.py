"""The runners that compute in eight bits. Their programs take any shape, so each text gets a row and none is packed."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.core.units import UNITS
from symtime_jax.int8.programs import Program, on_every_core
from symtime_jax.io.files import cores
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.params import FlatParams, is_in_encoder_layer, merge_lora, prefixed, under
from symtime_jax.nn.values import HEAD, ORDER_MODEL, AnswerLogits, WordPairs, Words, joined
from symtime_jax.tokens.packing import AnswerSheet, Encoded, padded_rows, padded_width
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.pretrained import ReadPart
from symtime_jax.weights.saved_model import SavedModel

# More tokens would spill from the CPU's cache. With fewer, the decoder would read its weights for too few questions.
_BATCH_TOKENS = 768
_PAIRS_A_BATCH = 64
_TOKENS_HELD = 32768  # The lower layers' output is held for the questions of this many tokens at a time.
_TOKENS = {"tokens": "int32[rows, length]"}

_Text = tuple[int, ...]


class Int8T5Runner:
    """A `QuestionRunner` that runs one T5 of a saved model in eight bits.

    If the model has `layers_apart`, those are a program of their own, which reads a story once for all its questions.

    Args:
        saved: The model.
        trained: The result of `saved.trained_params()`.
        name: Which of the model's T5s to run.
    """

    def __init__(self, saved: SavedModel, trained: FlatParams, name: str = ORDER_MODEL) -> None:
        spec, architecture = saved.manifest.spec, saved.manifest.architecture
        self.config, self._prompt = T5Config(architecture), spec.wording
        self._slots = len(self._prompt.start_prefix)
        lower, upper = slice(spec.layers_apart), slice(spec.layers_apart, None)
        inputs = _TOKENS | {"prefixes": f"int32[rows, {self._slots}]"}
        self._lower = None
        if spec.layers_apart:
            read_apart = _network("states", self.config.encoder_slice(lower))
            self._lower = _program(saved, trained, name, read_apart, _TOKENS, lower)
            inputs["lower"] = f"float32[rows, length, {architecture.width}]"
        read = _network("answers", self.config.encoder_slice(upper), spec.prompt)
        self._upper = _program(saved, trained, name, read, inputs, upper)

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        """Returns a row of logits for each answer of each question, in order."""
        sheet = AnswerSheet(questions, self._prompt)
        tokens_so_far = list(itertools.accumulate(len(question.tokens) for question in questions))
        for _, indices in itertools.groupby(range(len(questions)), lambda index: tokens_so_far[index] // _TOKENS_HELD):
            self._answer_together(questions, list(indices), sheet)
        return sheet.logits

    def _answer_together(self, questions: Sequence[Encoded], indices: Sequence[int], sheet: AnswerSheet) -> None:
        """Enters the answers to those of the questions that have these indices."""
        parts = {index: questions[index].parts() for index in indices} if self._lower else {}
        distinct = list(dict.fromkeys(itertools.chain.from_iterable(parts.values())))
        states = dict(_states(self._lower, distinct)) if self._lower else {}

        def run(places: list[int]) -> None:
            batch = [indices[place] for place in places]
            tokens = [questions[index].tokens for index in batch]
            prefixes = [questions[index].decoder_prefix for index in batch]
            width = padded_width(len(tokens[0]))
            inputs = [padded_rows(tokens, width), padded_rows(prefixes, self._slots)]
            if self._lower:
                lower = np.zeros((len(batch), width, self.config.architecture.width), np.float32)
                for row, index in enumerate(batch):
                    lower[row, : len(tokens[row])] = np.concatenate([states[part] for part in parts[index]])
                inputs.append(lower)
            [logits] = self._upper(*inputs)
            last_slots = np.arange(len(batch)) * self._slots + [len(prefix) - 1 for prefix in prefixes]
            sheet.enter(AnswerLogits.of(logits), dict(zip(batch, last_slots, strict=True)))

        list(on_every_core(run, like_lengths([len(questions[index].tokens) for index in indices], cores())))


class Int8EncoderRunner:
    """A `WindowRunner` that runs a saved read-once model in eight bits. `trained` is `saved.trained_params()`."""

    def __init__(self, saved: SavedModel, trained: FlatParams) -> None:
        self.config = T5Config(saved.manifest.architecture)
        read = _network("words", self.config, saved.manifest.spec)
        self._program = _program(saved, trained, ORDER_MODEL, read, {"tokens": "int32[1, length]"}, may_spread=True)

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        """Yields the outputs for each window of tokens, in order.

        It is fastest to give each window one core. But if the last round would leave half of the cores idle or more,
        its windows are spread over all of them.
        """
        in_last_round = len(windows) % cores()
        to_spread = in_last_round if 2 * in_last_round <= cores() else 0
        first_spread = len(windows) - to_spread
        yield from self._words(windows[:first_spread], spread=False)
        yield from self._words(windows[first_spread:], spread=True)

    def _words(self, windows: Sequence[Sequence[int]], spread: bool) -> Iterator[Words]:
        program = functools.partial(self._program, spread=spread)
        batches_of_one = (padded_rows([window], len(window)) for window in windows)
        for outputs in on_every_core(program, batches_of_one):
            status, duration, vector, state = (output[0] for output in outputs)
            yield Words(status, duration, vector, state.astype(np.float16))


class Int8Layers:
    """Runs the frozen lower layers of an encoder in eight bits, for a trainer. `params` are those of one T5."""

    def __init__(self, config: T5Config, params: FlatParams) -> None:
        from symtime_jax.nn.layers import as_numbers  # It brings JAX, which a trainer has already.

        plain = dataclasses.replace(config, lora_rank=0, dtype="float32", remat=False, cudnn_attention=False)
        merged = {path: np.array(as_numbers(x), np.float32) for path, x in params.items() if "/lora_" not in path}
        merge_lora(merged, params, config.lora_scale)

        read = _network("states", plain)
        identity = f"the layers of {plain}, {checksum(merged)}"
        self._program = Program(identity, read, lambda: contextlib.nullcontext(prefixed(ORDER_MODEL, merged)), _TOKENS)

    def states(self, texts: Sequence[_Text]) -> Iterator[tuple[_Text, np.ndarray]]:
        """Yields each text with the states of its tokens. The texts may come back in any order."""
        return _states(self._program, texts)


class Int8Rule:
    """A `RuleRunner` for one of the packaged rules, in float32, so that answering in eight bits needs no JAX.

    Args:
        config: The model's network.
        spec: The model, under the rule that it is to answer by.
        head: The rule's parameters.
        rows: The number of pairs in every batch.
    """

    def __init__(self, config: T5Config, spec: ModelSpec, head: FlatParams, rows: int) -> None:
        logits = f"float32[{rows}, {len(PROMPTS[spec.prompt].answer_ids)}]"
        self._program = Program(
            f"the rule {spec.rule} with {checksum(head)}, for {rows} rows",
            _network("rule", config, spec),
            lambda: contextlib.nullcontext(head),
            {"order": logits, "duration": logits, "direct": logits, "is_about_end": f"float32[{rows}]"},
            is_model=False,
        )

    def __call__(
        self, order: AnswerLogits, duration: AnswerLogits, direct: AnswerLogits, is_about_end: np.ndarray
    ) -> list[np.ndarray]:
        """Returns the fields of `Probabilities`, given the answers to each pair's questions."""
        return self._program(*map(np.hstack, (order, duration, direct)), is_about_end.astype(np.float32))


class Int8Pairs:
    """A `PairRunner` for a reader under a packaged rule, in float32. `head` has the parameters of its heads."""

    def __init__(self, config: T5Config, spec: ModelSpec, head: FlatParams) -> None:
        vectors = f"float32[{_PAIRS_A_BATCH}, {len(head['told_first'])}]"
        durations, numbers = f"float32[{_PAIRS_A_BATCH}, {len(UNITS)}]", f"float32[{_PAIRS_A_BATCH}]"
        self._program = Program(
            f"the pairs of {checksum(head)}, under the rule {spec.rule}",
            _network("pairs", config, spec),
            lambda: contextlib.nullcontext(head),
            {"first": vectors, "second": vectors, "duration": durations, "telling": numbers},
            is_model=False,
        )

    def __call__(self, windows: Sequence[WordPairs]) -> list[Probabilities[np.ndarray]]:
        """Returns the probabilities of each window's pairs."""
        return list(on_every_core(self._compared, windows))

    def _compared(self, asked: WordPairs) -> Probabilities[np.ndarray]:
        durations, vectors = asked.words.duration, asked.words.vector
        batches = [
            self._program(vectors[first], vectors[second], durations[first], np.sign(second - first).astype(np.float32))
            for first, second in asked.batches(_PAIRS_A_BATCH)
        ]
        return joined(batches, len(asked.first))


def _network(name: str, *settings: object) -> Callable[..., Any]:
    """Returns a function of `networks.py` with its first arguments set, which imports that module when called."""
    return lambda *arguments: pkgutil.resolve_name(f"symtime_jax.int8.networks:{name}")(*settings, *arguments)


def _states(layers: Program, texts: Sequence[_Text]) -> Iterator[tuple[_Text, np.ndarray]]:
    """Yields each text with the output of some encoder layers for its tokens, in any order."""

    def run(batch: list[int]) -> list[tuple[_Text, np.ndarray]]:
        some = [texts[index] for index in batch]
        [rows] = layers(padded_rows(some, padded_width(len(some[0]))))
        return [(text, row[: len(text)]) for text, row in zip(some, rows, strict=True)]

    return itertools.chain.from_iterable(on_every_core(run, like_lengths(list(map(len, texts)), cores())))


def like_lengths(lengths: Sequence[int], workers: int) -> Iterator[list[int]]:
    """Groups texts of the same padded width into batches, longest first, and yields the indices in each batch.

    The batches get smaller at the end, so that the workers finish together. A text's width never depends on its batch,
    since the runtime's float products change their last digits with it, and rounding to eight bits magnifies that.
    """
    longest_first = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    tokens_left = sum(map(padded_width, lengths))
    for width, same_width in itertools.groupby(longest_first, lambda index: padded_width(lengths[index])):
        waiting = collections.deque(same_width)
        while waiting:
            batch_tokens = min(_BATCH_TOKENS, tokens_left // workers)
            size = min(len(waiting), max(1, batch_tokens // width))
            batch = [waiting.popleft() for _ in range(size)]
            tokens_left -= width * len(batch)
            yield batch


class _Layers:
    """A parameter that is stacked over layers, and read a layer at a time so that the export needs little memory."""

    def __init__(self, read: ReadPart, layers: range) -> None:
        self._read, self._layers = read, layers
        self.shape = (len(layers), *read((0,)).shape)

    def __getitem__(self, place: int) -> np.ndarray:
        return self._read((self._layers[place],))


def _program(
    saved: SavedModel,
    trained: FlatParams,
    name: str,
    function: Callable[..., Any],
    inputs: Mapping[str, str],
    encoder_layers: slice = slice(None),
    may_spread: bool = False,
) -> Program:
    """Returns `function` as a program.

    Its parameters hold the head and, under `ORDER_MODEL`, the T5 called `name` with only these `encoder_layers`.
    """
    architecture = saved.manifest.architecture
    in_encoder, in_decoder = range(architecture.encoder_layers)[encoder_layers], range(architecture.decoder_layers)

    def opened(path: str, read: ReadPart) -> _Layers | np.ndarray:
        layers = in_encoder if is_in_encoder_layer(path) else in_decoder
        return _Layers(read, layers) if "/layers/" in path else read(())

    @contextlib.contextmanager
    def params() -> Iterator[FlatParams]:
        with saved.merging(under(name, trained)) as readers:
            t5 = {path: opened(path, read) for path, read in readers.items()}
            yield prefixed(ORDER_MODEL, t5) | prefixed(HEAD, under(HEAD, trained))

    identity = f"{name} of {saved.fingerprint(trained)}, {in_encoder}"
    label = "the model" if encoder_layers.stop is None else "the model's lower layers"
    return Program(identity, function, params, inputs, may_spread, label=label)
