"""From pairs of events to rows of tokens, packed side by side so that little is padding and few shapes are compiled."""

import bisect
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import DurationExample, Event, Example, OrderExample
from symtime_jax.core.hypotheses import Comparison, Query
from symtime_jax.core.prompts import END_ID, PROMPTS, VERB_MARKER_ID, Pieces, Prompt
from symtime_jax.nn.network import ModelSpec, TokenRows
from symtime_jax.nn.rules import needs
from symtime_jax.text.words import first_verb_index, shorten, split_story

_T5_PIECES = 32000
MIN_STORY_TOKENS = 16

# Wider rows fill better, but attention grows with the square of the width.
STANDARD_WIDTH = 256
_TOKENS_PER_ORDER_QUESTION = 64


class Encoded(NamedTuple):
    """One question's tokens. `truncated` says that its story was shortened."""

    tokens: Sequence[int]
    decoder_prefix: Sequence[int]
    truncated: bool = False


class Question(NamedTuple):
    """One pass through T5. The story stands apart because it alone may be shortened."""

    opening: Pieces
    story: str
    closing: Pieces
    events: tuple[str, ...]
    decoder_prefix: tuple[int, ...]


class Questions(NamedTuple):
    """Those of one pair or example, as its rule needs them."""

    order: Question | None = None
    duration: Question | None = None
    direct: Question | None = None


class QuestionEncoder:
    """Words a model's questions and tokenises them to fit its window, or `window` if that is given."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, window: int | None = None) -> None:
        if spec.reads_once:
            raise ModelError("This is a read-once model, which is asked no questions. Use one such as symtime-base.")
        self.spec = spec
        self.window = window or spec.window
        self.prompt = PROMPTS[spec.prompt]
        processor = load_sentencepiece(vocabulary)
        if len(processor) != _T5_PIECES:
            raise ModelError(
                f"{vocabulary} is not T5's English vocabulary, which the prompts need. Use a T5 or Flan-T5."
            )
        # SentencePiece never makes a special token out of text. A story's questions come together, hence the caches.
        self.tokenize = functools.lru_cache(maxsize=64)(processor.encode)
        self._passages = functools.lru_cache(maxsize=4)(lambda story: split_story(story, processor.encode))

    def questions(self, story: str, pair: Comparison) -> Questions:
        needed = needs(self.spec.rule, pair.with_end)
        return Questions(
            self.order_question(story, pair, needed.comparator),
            self.duration_question(story, pair.event_a) if needed.duration else None,
            self.order_question(story, pair, "ends") if needed.direct else None,
        )

    def questions_of(self, example: Example) -> Questions:
        if isinstance(example, OrderExample):
            return self.questions(example.story, example.query.hypothesis.comparison)
        if isinstance(example, DurationExample):
            return Questions(duration=self.duration_question(example.story, example.event, example.verb_index))
        return Questions()

    def order_question(self, story: str, pair: Comparison, comparator: str) -> Question:
        opening, closing = _filled(self.prompt.order, a=pair.event_a, b=pair.event_b, verb=comparator.removesuffix("s"))
        return Question(opening, story, closing, (pair.event_a, pair.event_b), self.prompt.order_prefix)

    def start_questions(self, story: str, pair: Comparison) -> tuple[Question, Question]:
        """Whether A starts before B, and whether B starts before A."""
        mirror = pair._replace(event_a=pair.event_b, event_b=pair.event_a)
        return self.order_question(story, pair, "starts"), self.order_question(story, mirror, "starts")

    def duration_question(self, story: str, event: str, verb_index: int | None = None) -> Question:
        if verb_index is None:
            verb_index = first_verb_index(event) if VERB_MARKER_ID in self.prompt.duration[0] else 0
        story, words = story if self.spec.story_in_duration else "", event.split()
        parts = {"subject": " ".join(words[:verb_index]), "predicate": " ".join(words[verb_index:])}
        opening, closing = _filled(self.prompt.duration, event=event, story_label=" story:" * bool(story), **parts)
        return Question(opening, story, closing, (event,), self.prompt.duration_prefix)

    def check(self, query: Query) -> None:
        """Raises `InputError` if the events alone overflow the window."""
        story, pair = query.story, query.hypothesis.comparison
        for question in filter(None, dict.fromkeys(self.questions(story, pair) + self.start_questions(story, pair))):
            self._frame(question)

    def check_event(self, event: Event) -> None:
        self.encode(self.duration_question(event.story, event.text, event.verb_index))

    def shortens(self, example: Example) -> bool:
        return sum(self.encode(question).truncated for question in self.questions_of(example) if question) > 0

    def encode(self, question: Question) -> Encoded:
        opening, closing = self._frame(question)
        room = self.window - len(opening) - len(closing)
        story = self.tokenize(question.story)
        truncated = len(story) > room
        if truncated:
            story = shorten(self._passages(question.story), question.events, room)
        return Encoded(opening + story + closing, question.decoder_prefix, truncated)

    def _frame(self, question: Question) -> tuple[list[int], list[int]]:
        opening, closing = self._tokens(question.opening), [*self._tokens(question.closing), END_ID]
        used, limit = len(opening) + len(closing), self.window - (MIN_STORY_TOKENS if question.story else 0)
        if used > limit:
            raise InputError(f"the question takes {used} tokens, and this model allows {limit}. Shorten its events.")
        return opening, closing

    def _tokens(self, pieces: Pieces) -> list[int]:
        return [token for piece in pieces for token in ([piece] if isinstance(piece, int) else self.tokenize(piece))]


def _filled(template: Sequence[Pieces], **words: str) -> list[Pieces]:
    return [tuple(piece.format(**words) if isinstance(piece, str) else piece for piece in side) for side in template]


class RowShape(NamedTuple):
    width: int
    slots: int

    @classmethod
    def holding(cls, tokens: int, prompt: Prompt, narrowest: int = STANDARD_WIDTH) -> "RowShape":
        """The narrowest shape that holds `tokens`, among those that double from `narrowest`."""
        width = width_for(tokens, narrowest)
        return cls(width, max(width // _TOKENS_PER_ORDER_QUESTION, 2) * len(prompt.order_prefix))


def plan_rows(questions: Sequence[Encoded], shape: RowShape) -> list[list[int]]:
    """The questions of each row, by index. A row keeps taking the longest question that still fits."""
    waiting = sorted((len(question.tokens), index) for index, question in enumerate(questions))
    rows = []
    while waiting:
        row: list[int] = []
        room, slots = shape
        while place := bisect.bisect_left(waiting, (room + 1, 0)):
            length, index = waiting[place - 1]
            slots -= len(questions[index].decoder_prefix)
            if slots < 0:
                break
            del waiting[place - 1]
            row.append(index)
            room -= length
        if not row:
            raise ValueError(f"A question of {waiting[-1][0]} tokens does not fit in {shape}.")
        rows.append(row)
    return rows


def fill_rows(
    questions: Sequence[Encoded], plan: Sequence[Sequence[int]], shape: RowShape, row_count: int
) -> tuple[TokenRows, dict[int, int]]:
    """The planned rows, padded to `row_count`, and the last slot of each question in them."""
    tokens, segments = np.zeros((2, row_count, shape.width), np.int32)
    decoder_tokens, decoder_segments = np.zeros((2, row_count, shape.slots), np.int32)
    last_slots = {}
    for row, members in enumerate(plan):
        column = slot = 0
        for segment, index in enumerate(members, 1):
            question = questions[index]
            end, slot_end = column + len(question.tokens), slot + len(question.decoder_prefix)
            tokens[row, column:end], segments[row, column:end] = question.tokens, segment
            decoder_tokens[row, slot:slot_end], decoder_segments[row, slot:slot_end] = question.decoder_prefix, segment
            last_slots[index] = row * shape.slots + slot_end - 1
            column, slot = end, slot_end
    return TokenRows(tokens, decoder_tokens, segments, decoder_segments), last_slots


def round_up(rows: int, devices: int) -> int:
    """Every row count is a compilation, so large counts go in steps of up to an eighth."""
    per_device = max(1, math.ceil(rows / devices))
    stride = 2 ** max(0, per_device.bit_length() - 4)
    return math.ceil(per_device / stride) * stride * devices


def width_for(tokens: int, narrowest: int) -> int:
    width = narrowest
    while width < tokens:
        width *= 2
    return width


def load_sentencepiece(vocabulary: Path) -> Any:
    import sentencepiece  # The benchmarks pack rows on hosts that have little but JAX.

    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(vocabulary))
    except (OSError, RuntimeError) as error:
        raise damaged_vocabulary(vocabulary) from error


def damaged_vocabulary(vocabulary: Path) -> ModelError:
    return ModelError(f"The vocabulary {vocabulary} is damaged. Download or copy it again.")
