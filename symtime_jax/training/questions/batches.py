"""Examples as the built-in trainer's packed batches, and as the token features of a seqio task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from symtime_jax.core.examples import DurationExample, Example, OrderExample, ParagraphExample
from symtime_jax.core.prompts import END_ID, FIRST_SENTINEL_ID, Prompt
from symtime_jax.core.rules import needs
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.values import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows, plan_rows, round_up
from symtime_jax.tokens.questions import Question, QuestionEncoder

_QUESTION_FEATURES = ("inputs", "duration_inputs", "direct_inputs")  # In the order of `QuestionEncoder.questions_of`.

# The longest input and target of a corrupted paragraph.
MAX_TEXT_TOKENS = 128
MAX_TARGET_TOKENS = 28

# Span corruption (Raffel et al. 2020): 15% of the tokens go missing, in spans of three on average.
_NOISE_DENSITY = 0.15
_MEAN_SPAN = 3


class RowBlock(NamedTuple):
    """A number of rows of one shape. Unless it `is_packed`, a row holds just one question."""

    rows: int
    shape: RowShape
    is_packed: bool = True

    def plan(self, questions: Sequence[Encoded]) -> list[list[int]]:
        """Returns the indices of the questions in each row, in as many rows as they need."""
        return plan_rows(questions, self.shape) if self.is_packed else [[index] for index in range(len(questions))]

    def holds(self, questions: Sequence[Encoded]) -> bool:
        """Returns whether the questions can be packed into these rows."""
        are_short_enough = all(len(question.tokens) <= self.shape.width for question in questions)
        return are_short_enough and len(self.plan(questions)) <= self.rows


class BatchShape(NamedTuple):
    """The size of a batch: a block for the questions of each T5, and a number of rows for corrupted paragraphs."""

    blocks: tuple[RowBlock, ...]
    paragraphs: int


class Load(NamedTuple):
    """What a batch has to hold: the distinct questions of each T5 with their tokens, and a number of paragraphs."""

    questions: tuple[dict[Question, Encoded], ...]
    paragraphs: int

    @classmethod
    def of(cls, examples: Sequence[Example], encoder: QuestionEncoder) -> "Load":
        """Returns the load of a batch of these examples."""
        order, duration, direct = zip(*map(encoder.questions_of, examples), strict=True)
        by_t5 = [order + duration + direct] if encoder.spec.shared else [order + direct, duration]
        encoded = ({each: encoder.encode(each) for each in dict.fromkeys(asked) if each} for asked in by_t5)
        return cls(tuple(encoded), sum(isinstance(example, ParagraphExample) for example in examples))

    def fits(self, shape: BatchShape) -> bool:
        """Returns whether a batch of this shape has room for all of it."""
        blocks = zip(shape.blocks, self.questions, strict=True)
        return self.paragraphs <= shape.paragraphs and all(block.holds(list(q.values())) for block, q in blocks)


def make_batch(
    examples: Sequence[Example], encoder: QuestionEncoder, devices: int = 1, shapes: Sequence[BatchShape] = ()
) -> tuple[Inputs, Labels]:
    """Returns the network's inputs and the labels for a batch of examples. Each distinct question is packed once.

    The batch takes the first of `shapes` that it fits. If there is none, it gets as many rows as it needs, in a
    multiple of `devices`.
    """
    load = Load.of(examples, encoder)
    shape = next(filter(load.fits, shapes), None) or _own_shape(load, encoder.prompt, devices)
    packed = [_pack(questions, block) for questions, block in zip(load.questions, shape.blocks, strict=True)]
    (order_rows, order_slots), (duration_rows, duration_slots) = packed[0], packed[-1]

    def slots(questions: Sequence[Question | None], by_question: Mapping[Question, int]) -> np.ndarray:
        # A missing question may point at any slot, since no loss reads its answer.
        return np.array([by_question[question] if question else 1 for question in questions], np.int32)

    order, duration, direct = zip(*map(encoder.questions_of, examples), strict=True)
    is_about_end = np.array([getattr(example, "comparator", None) == "ends" for example in examples])
    inputs = Inputs(
        order_rows,
        None if encoder.spec.shared else duration_rows,
        slots(order, order_slots),
        slots(duration, duration_slots),
        is_about_end,
        direct_slot=slots(direct, order_slots) if needs(encoder.spec.rule).direct else None,
    )
    relations, distances, durations = np.array([_labels(example) for example in examples], np.int32).T
    labels = Labels(relations, distances, durations)

    if shape.paragraphs:
        paragraphs = [example for example in examples if isinstance(example, ParagraphExample)]
        span_rows, targets = _span_rows(paragraphs, encoder, shape.paragraphs)
        return inputs._replace(span_rows=span_rows), labels._replace(spans=targets)
    return inputs, labels


def _own_shape(load: Load, prompt: Prompt, devices: int) -> BatchShape:
    """Returns a shape that just holds the load, in rows of a standard width."""
    blocks = []
    for questions in load.questions:
        encoded = list(questions.values())
        shape = RowShape.holding(max((len(question.tokens) for question in encoded), default=0), prompt)
        rows = len(plan_rows(encoded, shape))
        blocks.append(RowBlock(round_up(rows, devices), shape, is_packed=rows < len(encoded)))
    return BatchShape(tuple(blocks), round_up(load.paragraphs, devices) if load.paragraphs else 0)


def _span_rows(
    paragraphs: Sequence[ParagraphExample], encoder: QuestionEncoder, row_count: int
) -> tuple[TokenRows, np.ndarray]:
    """Returns the corrupted paragraphs, one in each row of a fixed width, and the tokens that each row is missing."""
    tokens = np.zeros((row_count, MAX_TEXT_TOKENS), np.int32)
    targets = np.zeros((row_count, MAX_TARGET_TOKENS), np.int32)
    for row, paragraph in enumerate(paragraphs):
        corrupted, missing = corrupt(paragraph, encoder)
        tokens[row, : len(corrupted)] = corrupted
        targets[row, : len(missing)] = missing
    decoder_tokens = np.pad(targets[:, :-1], [(0, 0), (1, 0)])  # The targets, shifted one place to the right.
    return TokenRows(tokens, decoder_tokens), targets


def _labels(example: Example) -> tuple[int, int, int]:
    """Returns the example's relation (0 for before, 1 for after), distance and duration."""
    if isinstance(example, ParagraphExample):
        return UNLABELLED, UNLABELLED, UNLABELLED
    if isinstance(example, DurationExample):
        return UNLABELLED, UNLABELLED, example.unit
    relation = int(not example.before)
    distance = UNLABELLED if example.distance is None else example.distance
    return relation, distance, UNLABELLED


def _pack(questions: Mapping[Question, Encoded], block: RowBlock) -> tuple[TokenRows, dict[Question, int]]:
    """Returns the questions packed in the block's rows, and the last decoder slot of each."""
    encoded = list(questions.values())
    rows, last_slots = fill_rows(encoded, block.plan(encoded), block.shape, block.rows)
    if not block.is_packed:
        rows = TokenRows(rows.encoder_tokens, rows.decoder_tokens)  # Unpacked rows can train with cuDNN.
    return rows, {question: last_slots[number] for number, question in enumerate(questions)}


def token_features(spec: ModelSpec) -> tuple[str, ...]:
    """Returns the names of the token features that a seqio task has for this model.

    Where the rule asks several questions about an end hypothesis, each question has a feature of its own.
    """
    needed = needs(spec.rule)
    further = []
    if needed.direct:
        further.append("direct_inputs")
    if needed.duration:
        further.append("duration_inputs")
    return (*further, "inputs", "targets")


class ExampleTokenizer:
    """Turns an example into the token features of a seqio task.

    Args:
        spec: The model that the questions are for.
        vocabulary: The base model's vocabulary file.
        lengths: The most tokens in each feature. A question with no length here is fitted to the model's window.
    """

    def __init__(self, spec: ModelSpec, vocabulary: Path, lengths: Mapping[str, int]) -> None:
        features = token_features(spec)
        # A kind of question that has no feature of its own is asked in `inputs`.
        self._asked_in = [name if name in features else "inputs" for name in _QUESTION_FEATURES]
        self._encoders = {
            name: QuestionEncoder(spec, vocabulary, lengths.get(name)) for name in features if name != "targets"
        }
        self._max_targets = min(lengths.get("targets", MAX_TARGET_TOKENS), MAX_TARGET_TOKENS)

    def __call__(self, example: Example) -> tuple[dict[str, list[int]], bool]:
        """Returns the tokens of each feature that the example has, and whether its story was shortened."""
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
    """Returns a paragraph's tokens with some spans hidden, and the target of at most `max_targets` that names them."""
    return corrupt_spans(encoder.tokenize(paragraph.story), paragraph.seed, encoder.window, max_targets)


def corrupt_spans(tokens: Sequence[int], seed: int, max_inputs: int, max_targets: int) -> tuple[list[int], list[int]]:
    """Hides random spans in a random stretch of `tokens`, and returns the model's inputs and targets.

    The inputs have a sentinel in place of each span, and the targets have each sentinel followed by its span.
    The stretch is short enough that the two fit in `max_inputs` and `max_targets` tokens without being cut.
    """
    random = np.random.default_rng(seed)
    length = min(len(tokens), min(max_inputs, MAX_TEXT_TOKENS) - 1)
    while length > 2 and sum(_noise_and_spans(length)) + 1 > max_targets:
        length -= 1
    if length < 2:
        return [FIRST_SENTINEL_ID, END_ID], [FIRST_SENTINEL_ID, *tokens[:1], END_ID]
    position = int(random.integers(len(tokens) - length + 1))
    noise, spans = _noise_and_spans(length)
    # The last stretch of kept text may be empty, so that a span can fall anywhere but at the very start.
    kept_lengths = _partition(length - noise + 1, spans + 1, random)
    hidden_lengths = _partition(noise, spans, random)
    inputs: list[int] = []
    targets: list[int] = []
    for number, (kept, hidden) in enumerate(zip(kept_lengths, hidden_lengths, strict=False)):
        sentinel = FIRST_SENTINEL_ID - number
        span_start = position + kept
        span_end = span_start + hidden
        inputs += [*tokens[position:span_start], sentinel]
        targets += [sentinel, *tokens[span_start:span_end]]
        position = span_end
    tail = tokens[position : position + kept_lengths[-1] - 1]
    return [*inputs, *tail, END_ID], [*targets, END_ID]


def _noise_and_spans(length: int) -> tuple[int, int]:
    """Returns how many of `length` tokens to hide, and in how many spans."""
    noise = max(1, round(length * _NOISE_DENSITY))
    return noise, max(1, round(noise / _MEAN_SPAN))


def _partition(total: int, parts: int, random: np.random.Generator) -> list[int]:
    """Splits `total` into `parts` positive numbers, with every such split equally likely."""
    cuts = np.sort(random.permutation(total - 1)[: parts - 1] + 1)
    return np.diff([0, *cuts, total]).tolist()
