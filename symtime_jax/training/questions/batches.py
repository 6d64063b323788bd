"""Examples as the built-in trainer's packed batches, and as the token features of a seqio task."""

import functools
from array import array
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from symtime_jax.core.examples import DurationExample, Example, OrderExample, ParagraphExample
from symtime_jax.core.prompts import END_ID, Prompt
from symtime_jax.core.rules import needs
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.values import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.tokens.packing import Encoded, RowShape, fill_rows, plan_rows, round_up
from symtime_jax.tokens.questions import Question, QuestionEncoder, duration_answer
from symtime_jax.training.questions.span_corruption import MAX_TARGET_TOKENS, MAX_TEXT_TOKENS, corrupt_spans
from symtime_jax.training.shapes import Plan, RowBlock, fitting_block

_QUESTION_FEATURES = ("inputs", "duration_inputs", "direct_inputs")  # In the order of `QuestionEncoder.questions_of`.

WHOSE_DURATION_TOKENS = 2  # The longest `duration_inputs` of the one-pass form.
_CACHED_PARAGRAPHS = 150_000


class Asked(NamedTuple):
    """The tokens of one example's `Questions`, as tuples, so that equal questions can be found.

    `is_turned` is that of the order question.
    """

    order: Encoded | None = None
    duration: Encoded | None = None
    direct: Encoded | None = None
    is_turned: bool = False


class Load(NamedTuple):
    """What a batch has to hold: each example's questions, the distinct ones of each T5, and a number of paragraphs."""

    asked: Sequence[Asked]
    questions: tuple[list[Encoded], ...]
    paragraphs: int

    @classmethod
    def of(cls, examples: Sequence[Example], encoder: QuestionEncoder) -> "Load":
        """Returns the load of a batch of these examples."""

        def encoded(question: Question) -> Encoded:
            found = encoder.encode(question)
            return Encoded(tuple(found.tokens), found.decoder_prefix, answers=found.answers)

        asked = []
        for questions in map(encoder.questions_of, examples):
            order, duration, direct = (encoded(question) if question else None for question in questions)
            asked.append(Asked(order, duration, direct, bool(questions.order and questions.order.is_turned)))
        return cls.asking(asked, encoder.spec, sum(isinstance(example, ParagraphExample) for example in examples))

    @classmethod
    def asking(cls, asked: Sequence[Asked], spec: ModelSpec, paragraphs: int = 0) -> "Load":
        """Returns the load of examples whose questions are tokenised already."""
        order, duration, direct, _ = zip(*asked, strict=True) if asked else ((), (), (), ())
        by_t5 = [order + duration + direct] if spec.shared else [order + direct, duration]
        return cls(asked, tuple(list(dict.fromkeys(filter(None, questions))) for questions in by_t5), paragraphs)

    def tokens_by_kind(self) -> list[int]:
        """Returns the tokens of each T5's questions, and then those of the paragraphs."""
        by_t5 = [sum(len(question.tokens) for question in questions) for questions in self.questions]
        return [*by_t5, self.paragraphs * MAX_TEXT_TOKENS]


class BatchShape(NamedTuple):
    """The size of a batch: a block for the questions of each T5, and a number of rows for corrupted paragraphs."""

    blocks: tuple[RowBlock, ...]
    paragraphs: int

    @classmethod
    def fitting(cls, loads: Sequence[Load], prompt: Prompt, devices: int = 1) -> "BatchShape":
        """Returns a small shape that holds each of these loads, with a multiple of `devices` rows in each block."""
        by_t5 = zip(*(load.questions for load in loads), strict=True)
        blocks = tuple(fitting_block(by_batch, devices, len(prompt.start_prefix)) for by_batch in by_t5)
        paragraphs = max(load.paragraphs for load in loads)
        return cls(blocks, round_up(paragraphs, devices) if paragraphs else 0)


def make_batch(
    examples: Sequence[Example], encoder: QuestionEncoder, devices: int = 1, shapes: Sequence[BatchShape] = ()
) -> tuple[Inputs, Labels]:
    """Returns the network's inputs and the labels for a batch of examples. Each distinct question is packed once.

    The batch takes the first of `shapes` that it fits. If there is none, it gets as many rows as it needs, in a
    multiple of `devices`.
    """
    load = Load.of(examples, encoder)
    shape, plans = _first_that_holds(load, shapes) or _own_shape(load, encoder.prompt, devices)
    is_about_end = np.array([_is_about_end(example) for example in examples])
    inputs = _filled(load, shape, plans, is_about_end, encoder.spec)
    relations, distances, durations = np.array([_labels(example) for example in examples], np.int32).T
    labels = Labels(relations, distances, durations)

    if shape.paragraphs:
        paragraphs = [example for example in examples if isinstance(example, ParagraphExample)]
        span_rows, targets = _span_rows(paragraphs, encoder, shape.paragraphs)
        return inputs._replace(span_rows=span_rows), labels._replace(spans=targets)
    return inputs, labels


def packed_inputs(load: Load, shape: BatchShape, is_about_end: np.ndarray, spec: ModelSpec) -> Inputs | None:
    """Returns the network's inputs for the load's questions in this shape, or None if they do not fit it."""
    planned = _first_that_holds(load, [shape])
    return _filled(load, *planned, is_about_end, spec) if planned else None


def _first_that_holds(load: Load, shapes: Sequence[BatchShape]) -> tuple[BatchShape, list[Plan]] | None:
    """Returns the first shape with room for all of the load, and the plan of each of its blocks."""
    for shape in shapes:
        tried = (block.plan(questions) for block, questions in zip(shape.blocks, load.questions, strict=True))
        plans = [plan for plan in tried if plan is not None]
        if len(plans) == len(shape.blocks) and load.paragraphs <= shape.paragraphs:
            return shape, plans
    return None


def _own_shape(load: Load, prompt: Prompt, devices: int) -> tuple[BatchShape, list[Plan]]:
    """Returns a shape that just holds the load, in rows of a standard width, and the plan of each of its blocks."""
    blocks, plans = [], []
    for questions in load.questions:
        shape = RowShape.holding(max((len(question.tokens) for question in questions), default=0), prompt)
        plan = plan_rows(questions, shape)
        is_packed = len(plan) < len(questions)
        blocks.append(RowBlock(round_up(len(plan), devices), shape, is_packed))
        plans.append(plan if is_packed else sorted(plan))
    return BatchShape(tuple(blocks), round_up(load.paragraphs, devices) if load.paragraphs else 0), plans


def _filled(load: Load, shape: BatchShape, plans: Sequence[Plan], is_about_end: np.ndarray, spec: ModelSpec) -> Inputs:
    """Returns the network's inputs, with the load's questions laid out as the plans say."""
    packed = list(map(_pack, load.questions, shape.blocks, plans))
    (order_rows, order_slots), (duration_rows, duration_slots) = packed[0], packed[-1]

    def slots(questions: Sequence[Encoded | None], by_question: Mapping[Encoded, int]) -> np.ndarray:
        # A missing question may point at any slot, since no loss reads its answer.
        return np.array([by_question[question] if question else 1 for question in questions], np.int32)

    order, duration, direct, turned = zip(*load.asked, strict=True)
    is_turned = np.array(turned)
    duration_slot = slots(duration, duration_slots)
    is_in_pair = np.array([bool(question and question.answers > 1) for question in duration])
    duration_slot[is_in_pair] += duration_answer(is_turned[is_in_pair])
    return Inputs(
        order_rows,
        None if spec.shared else duration_rows,
        slots(order, order_slots),
        duration_slot,
        is_about_end,
        direct_slot=slots(direct, order_slots) if needs(spec.rule).direct else None,
        is_turned=is_turned if spec.asks_once else None,
    )


def _span_rows(
    paragraphs: Sequence[ParagraphExample], encoder: QuestionEncoder, row_count: int
) -> tuple[TokenRows, np.ndarray]:
    """Returns the corrupted paragraphs, one in each row of a fixed width, and the tokens that each row is missing."""
    tokens = np.zeros((row_count, MAX_TEXT_TOKENS), np.int32)
    targets = np.zeros((row_count, MAX_TARGET_TOKENS), np.int32)
    for row, paragraph in enumerate(paragraphs):
        whole = encoder.tokenize(paragraph.story)
        corrupted, missing = corrupt_spans(whole, paragraph.seed, encoder.window, MAX_TARGET_TOKENS)
        tokens[row, : len(corrupted)] = corrupted
        targets[row, : len(missing)] = missing
    decoder_tokens = np.pad(targets[:, :-1], [(0, 0), (1, 0)])  # The targets, shifted one place to the right.
    return TokenRows(tokens, decoder_tokens), targets


def _is_about_end(example: Example) -> bool:
    return isinstance(example, OrderExample) and example.comparator == "ends"


def _labels(example: Example) -> tuple[int, int, int]:
    """Returns the example's relation (0 for before, 1 for after), distance and duration."""
    if isinstance(example, ParagraphExample):
        return UNLABELLED, UNLABELLED, UNLABELLED
    if isinstance(example, DurationExample):
        return UNLABELLED, UNLABELLED, example.unit
    relation = int(not example.before)
    distance = UNLABELLED if example.distance is None else example.distance
    return relation, distance, UNLABELLED


def _pack(questions: Sequence[Encoded], block: RowBlock, plan: Plan) -> tuple[TokenRows, dict[Encoded, int]]:
    """Returns the questions packed in the block's rows, and the slot of each one's first answer."""
    rows, last_slots = fill_rows(questions, plan, block.shape, block.rows)
    if not block.is_packed:
        rows = TokenRows(rows.encoder_tokens, rows.decoder_tokens)  # Unpacked rows can train with cuDNN.
    return rows, {question: question.answer_slots(last_slots[number])[0] for number, question in enumerate(questions)}


def token_features(spec: ModelSpec) -> tuple[str, ...]:
    """Returns the names of the token features that a seqio task has for this model.

    Where the rule asks several questions about an end hypothesis, each question has a feature of its own.
    The one-pass form has no duration question beside a pair's. Its `duration_inputs` hold the token that says which
    of the two events is A, followed by the end token if the hypothesis is about A's end.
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
        apart = set(features) - {"duration_inputs"} if spec.asks_once else features
        self._asked_in = [name if name in apart else "inputs" for name in _QUESTION_FEATURES]
        self._encoders = {name: QuestionEncoder(spec, vocabulary, lengths.get(name)) for name in set(self._asked_in)}
        self._max_targets = min(lengths.get("targets", MAX_TARGET_TOKENS), MAX_TARGET_TOKENS)
        # Each pass corrupts a paragraph anew, so its tokens are kept, in two bytes each.
        tokenize = self._encoders["inputs"].tokenize
        self._paragraph_tokens = functools.lru_cache(_CACHED_PARAGRAPHS)(lambda story: array("H", tokenize(story)))

    def __call__(self, example: Example) -> tuple[dict[str, list[int]], bool]:
        """Returns the tokens of each feature that the example has, and whether its story was shortened."""
        encoder = self._encoders["inputs"]
        if isinstance(example, OrderExample):
            targets = encoder.prompt.order_target(example.before, example.distance)
        elif isinstance(example, DurationExample):
            targets = encoder.prompt.duration_target(example.unit)
        else:
            whole = self._paragraph_tokens(example.story)
            inputs, targets = corrupt_spans(whole, example.seed, encoder.window, self._max_targets)
            return {"inputs": inputs, "targets": targets}, False
        questions = encoder.questions_of(example)
        by_feature = {name: question for name, question in zip(self._asked_in, questions, strict=True) if question}
        encoded = {name: self._encoders[name].encode(question) for name, question in by_feature.items()}
        tokens = {name: list(question.tokens) for name, question in encoded.items()}
        if encoder.spec.asks_once and questions.order:
            whose = encoder.prompt.whose_ids[questions.order.is_turned]
            tokens["duration_inputs"] = [whose, END_ID] if _is_about_end(example) else [whose]
        return tokens | {"targets": targets}, any(question.truncated for question in encoded.values())
