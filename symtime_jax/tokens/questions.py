"""From a pair of events to the tokens of the questions that its rule needs."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import DurationExample, Event, Example, OrderExample
from symtime_jax.core.hypotheses import Comparison, Query
from symtime_jax.core.prompts import END_ID, PROMPTS, VERB_MARKER_ID, Pieces
from symtime_jax.core.spec import ModelSpec, needs
from symtime_jax.syntax.words import first_verb_index
from symtime_jax.tokens.packing import Encoded
from symtime_jax.tokens.shortening import shorten, split_story
from symtime_jax.tokens.vocabulary import load_sentencepiece

_T5_PIECES = 32000
MIN_STORY_TOKENS = 16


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
