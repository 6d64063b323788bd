"""Examples as the built-in trainer's packed batches, and as the token features of a seqio task."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from symtime_jax.core.examples import DurationExample, Example, OrderExample, ParagraphExample
from symtime_jax.core.prompts import END_ID, FIRST_SENTINEL_ID
from symtime_jax.core.spec import ModelSpec, needs
from symtime_jax.nn.network import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.tokens.packing import RowShape, fill_rows, plan_rows, round_up
from symtime_jax.tokens.questions import Question, QuestionEncoder

_QUESTION_FEATURES = ("inputs", "duration_inputs", "direct_inputs")
# Span corruption (Raffel et al. 2020): 15% of the tokens go missing, in spans of three on average.
MAX_TEXT_TOKENS = 128
MAX_TARGET_TOKENS = 28

_NOISE_DENSITY = 0.15
_MEAN_SPAN = 3


def make_batch(examples: Sequence[Example], encoder: QuestionEncoder, devices: int = 1) -> tuple[Inputs, Labels]:
    """Packs the examples' distinct questions into rows that divide evenly among the devices."""
    order, duration, direct = zip(*map(encoder.questions_of, examples), strict=True)
    if encoder.spec.shared:
        order_rows, slots = _pack(order + duration + direct, encoder, devices)
        duration_rows, order_slot, duration_slot, direct_slot = None, *np.split(slots, 3)
    else:
        order_rows, slots = _pack(order + direct, encoder, devices)
        order_slot, direct_slot = np.split(slots, 2)
        duration_rows, duration_slot = _pack(duration, encoder, devices)
    is_about_end = np.array([getattr(example, "comparator", None) == "ends" for example in examples])
    labels = Labels(*np.array([_labels(example) for example in examples], np.int32).T)
    inputs = Inputs(order_rows, duration_rows, order_slot, duration_slot, is_about_end)
    if needs(encoder.spec.rule).direct:
        inputs = inputs._replace(direct_slot=direct_slot)
    if paragraphs := [example for example in examples if isinstance(example, ParagraphExample)]:
        span_rows, targets = _span_rows(paragraphs, encoder, devices)
        return inputs._replace(span_rows=span_rows), labels._replace(spans=targets)
    return inputs, labels


def _span_rows(
    paragraphs: Sequence[ParagraphExample], encoder: QuestionEncoder, devices: int
) -> tuple[TokenRows, np.ndarray]:
    """Rows of one fixed shape, and their targets."""
    count = round_up(len(paragraphs), devices)
    tokens, targets = np.zeros((count, MAX_TEXT_TOKENS), np.int32), np.zeros((count, MAX_TARGET_TOKENS), np.int32)
    for row, (corrupted, missing) in enumerate(corrupt(paragraph, encoder) for paragraph in paragraphs):
        tokens[row, : len(corrupted)], targets[row, : len(missing)] = corrupted, missing
    return TokenRows(tokens, np.pad(targets[:, :-1], [(0, 0), (1, 0)])), targets


def _labels(example: Example) -> tuple[int, int, int]:
    if isinstance(example, ParagraphExample):
        return UNLABELLED, UNLABELLED, UNLABELLED
    if isinstance(example, DurationExample):
        return UNLABELLED, UNLABELLED, example.unit
    return int(not example.before), UNLABELLED if example.distance is None else example.distance, UNLABELLED


def _pack(questions: Sequence[Question | None], encoder: QuestionEncoder, devices: int) -> tuple[TokenRows, np.ndarray]:
    """The rows, and each question's last slot. A missing question points anywhere: no loss reads it."""
    numbers = {question: number for number, question in enumerate(dict.fromkeys(filter(None, questions)))}
    encoded = [encoder.encode(question) for question in numbers]
    shape = RowShape.holding(max((len(question.tokens) for question in encoded), default=0), encoder.prompt)
    plan = plan_rows(encoded, shape)
    rows, last_slots = fill_rows(encoded, plan, shape, round_up(len(plan), devices))
    if all(len(row) == 1 for row in plan):
        rows = TokenRows(rows.encoder_tokens, rows.decoder_tokens)  # Unpacked rows can train with cuDNN.
    return rows, np.array([last_slots[numbers[question]] if question else 1 for question in questions], np.int32)


def token_features(spec: ModelSpec) -> tuple[str, ...]:
    """Where the rule asks several questions of an end hypothesis, each has a feature of its own."""
    needed = needs(spec.rule)
    return (*["direct_inputs"] * needed.direct, *["duration_inputs"] * needed.duration, "inputs", "targets")


class ExampleTokenizer:
    """Fits each feature to its length, or to the model's window where none is given."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, lengths: Mapping[str, int]) -> None:
        features = token_features(spec)
        self._asked_in = [name if name in features else "inputs" for name in _QUESTION_FEATURES]
        self._encoders = {name: QuestionEncoder(spec, vocabulary, lengths.get(name)) for name in features[:-1]}
        self._max_targets = min(lengths.get("targets", MAX_TARGET_TOKENS), MAX_TARGET_TOKENS)

    def __call__(self, example: Example) -> tuple[dict[str, list[int]], bool]:
        """The features that the example has, and whether its story was shortened."""
        encoder = self._encoders["inputs"]
        if isinstance(example, OrderExample):
            targets = encoder.prompt.order_target(example.before, example.distance)
        elif isinstance(example, DurationExample):
            targets = encoder.prompt.duration_target(example.unit)
        else:
            inputs, targets = corrupt(example, encoder, self._max_targets)
            return {"inputs": inputs, "targets": targets}, False
        questions = zip(self._asked_in, encoder.questions_of(example), strict=True)
        encoded = {name: self._encoders[name].encode(question) for name, question in questions if question}
        tokens = {name: list(question.tokens) for name, question in encoded.items()}
        return tokens | {"targets": targets}, any(question.truncated for question in encoded.values())


def corrupt(
    paragraph: ParagraphExample, encoder: QuestionEncoder, max_targets: int = MAX_TARGET_TOKENS
) -> tuple[list[int], list[int]]:
    return corrupt_spans(encoder.tokenize(paragraph.story), paragraph.seed, encoder.window, max_targets)


def corrupt_spans(tokens: Sequence[int], seed: int, max_inputs: int, max_targets: int) -> tuple[list[int], list[int]]:
    """The inputs and targets of a random stretch of `tokens`, short enough that neither is ever cut."""
    random = np.random.default_rng(seed)
    length = min(len(tokens), min(max_inputs, MAX_TEXT_TOKENS) - 1)
    while length > 2 and sum(_noise_and_spans(length)) + 1 > max_targets:
        length -= 1
    if length < 2:
        return [FIRST_SENTINEL_ID, END_ID], [FIRST_SENTINEL_ID, *tokens[:1], END_ID]
    position = int(random.integers(len(tokens) - length + 1))
    noise, spans = _noise_and_spans(length)
    # The last stretch of kept text may be empty, so that a span can fall anywhere but at the very start.
    kept, missing = _partition(length - noise + 1, spans + 1, random), _partition(noise, spans, random)
    inputs: list[int] = []
    targets: list[int] = []
    for number, (keep, drop) in enumerate(zip(kept, missing, strict=False)):
        inputs += [*tokens[position : position + keep], FIRST_SENTINEL_ID - number]
        targets += [FIRST_SENTINEL_ID - number, *tokens[position + keep : position + keep + drop]]
        position += keep + drop
    return [*inputs, *tokens[position : position + kept[-1] - 1], END_ID], [*targets, END_ID]


def _noise_and_spans(length: int) -> tuple[int, int]:
    noise = max(1, round(length * _NOISE_DENSITY))
    return noise, max(1, round(noise / _MEAN_SPAN))


def _partition(total: int, parts: int, random: np.random.Generator) -> list[int]:
    """`total` as a sum of `parts` positive numbers, with every such sum equally likely."""
    cuts = np.sort(random.permutation(total - 1)[: parts - 1] + 1)
    return np.diff([0, *cuts, total]).tolist()
