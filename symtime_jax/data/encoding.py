"""From queries to the tokens of the questions that answer them."""

import functools
from pathlib import Path

from symtime_jax.core.batch import Encoded
from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import DurationExample, Example, OrderExample, ParagraphExample, Query
from symtime_jax.core.prompts import END_ID, PROMPTS, Pieces, Question
from symtime_jax.core.spec import ModelSpec
from symtime_jax.data.shortening import shorten, split_story
from symtime_jax.data.span_corruption import MAX_TARGET_TOKENS, corrupt_spans
from symtime_jax.data.verbs import first_verb_index
from symtime_jax.data.word_pieces import load_sentencepiece

_T5_PIECES = 32000
MIN_STORY_TOKENS = 16


class QuestionEncoder:
    """Words a model's questions and tokenises them to fit its window, or `window` if that is given."""

    def __init__(self, spec: ModelSpec, vocabulary: Path, window: int | None = None) -> None:
        self.spec = spec
        self.window = window or spec.window
        self.prompt = PROMPTS[spec.prompt]
        processor = load_sentencepiece(vocabulary)
        if len(processor) != _T5_PIECES:
            raise ModelError(
                f"{vocabulary} is not T5's English vocabulary, which the prompts need. Use a T5 or Flan-T5."
            )
        # SentencePiece never makes a special token out of text. A story's questions come together, hence the caches.
        self._tokenize = functools.lru_cache(maxsize=64)(processor.encode)
        self._passages = functools.lru_cache(maxsize=4)(lambda story: split_story(story, processor.encode))

    def questions(self, query: Query) -> tuple[Question, Question | None]:
        """The order question, and the duration question if the rule needs one.

        Neither depends on the relation, so opposite hypotheses share them.
        """
        story, hypothesis = query
        comparator = "starts" if self.spec.is_symbolic else hypothesis.comparator
        order = self.prompt.order(story, hypothesis.event_a, comparator, hypothesis.event_b)
        needs_duration = self.spec.is_symbolic and hypothesis.is_about_end
        return order, self.duration_question(story, hypothesis.event_a) if needs_duration else None

    def direct_question(self, query: Query) -> Question | None:
        """The question about the end itself, which a blend asks beside the rule's two."""
        story, hypothesis = query
        is_asked = self.spec.is_blended and hypothesis.is_about_end
        return self.prompt.order(story, hypothesis.event_a, "ends", hypothesis.event_b) if is_asked else None

    def duration_question(self, story: str, event: str, verb_index: int | None = None) -> Question:
        if verb_index is None:
            verb_index = first_verb_index(event) if self.prompt.marks_verb else 0
        return self.prompt.duration(story if self.spec.story_in_duration else "", event, verb_index)

    def questions_of(self, example: Example) -> tuple[Question | None, Question | None]:
        """An example's order question and duration question; it may lack either."""
        if isinstance(example, DurationExample):
            return None, self.duration_question(example.story, example.event, example.verb_index)
        return self.questions(example.query) if isinstance(example, OrderExample) else (None, None)

    def corrupt(self, example: ParagraphExample, max_targets: int = MAX_TARGET_TOKENS) -> tuple[list[int], list[int]]:
        """A paragraph's inputs and targets for span corruption."""
        return corrupt_spans(self._tokenize(example.story), example.seed, self.window, max_targets)

    def check(self, query: Query) -> None:
        """Raises `InputError` if the events alone overflow the window."""
        for question in filter(None, self.questions(query)):
            self._frame(question)

    def encode(self, question: Question) -> Encoded:
        opening, closing = self._frame(question)
        room = self.window - len(opening) - len(closing)
        story = self._tokenize(question.story)
        truncated = len(story) > room
        if truncated:
            story = shorten(self._passages(question.story), question.events, room)
        return Encoded(opening + story + closing, question.decoder_prefix, truncated)

    def _frame(self, question: Question) -> tuple[list[int], list[int]]:
        opening, closing = self._tokens(question.opening), [*self._tokens(question.closing), END_ID]
        used, limit = len(opening) + len(closing), self.window - MIN_STORY_TOKENS
        if used > limit:
            raise InputError(f"the question takes {used} tokens, and this model allows {limit}. Shorten its events.")
        return opening, closing

    def _tokens(self, pieces: Pieces) -> list[int]:
        return [token for piece in pieces for token in ([piece] if isinstance(piece, int) else self._tokenize(piece))]
