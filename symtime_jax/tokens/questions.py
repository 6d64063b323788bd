"""From a pair of events to the tokens of the questions that its rule needs."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import DurationExample, Event, Example, OrderExample
from symtime_jax.core.hypotheses import Comparison, Query
from symtime_jax.core.prompts import END_ID, VERB_MARKER_ID, Pieces
from symtime_jax.core.rules import needs
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.values import AnyArray
from symtime_jax.syntax.words import first_verb_index
from symtime_jax.tokens.packing import Encoded
from symtime_jax.tokens.shortening import shorten, split_story
from symtime_jax.tokens.vocabulary import load_sentencepiece

_T5_PIECES = 32000
MIN_STORY_TOKENS = 16


class Question(NamedTuple):
    """One question for T5, before it is tokenised. The story is kept apart because only it may be shortened.

    Attributes:
        opening: The prompt's words in front of the story.
        story: The story, which may be empty.
        closing: The prompt's words after the story.
        events: The events that are asked about. A shortened story keeps the sentences around them.
        decoder_prefix: The decoder's input, at whose end the answer is read.
        answer: Which of the decoder's answers is meant. Only a one-pass question has several: 0 is the order and the
            distance, and 1 and 2 are the durations of `events`.
        is_turned: The words name B before A, so the order that is meant is the opposite of the one that is read.
    """

    opening: Pieces
    story: str
    closing: Pieces
    events: tuple[str, ...]
    decoder_prefix: tuple[int, ...]
    answer: int = 0
    is_turned: bool = False

    @property
    def as_asked(self) -> "Question":
        """What T5 is given. Questions that are the same in this share one pass."""
        return self._replace(answer=0, is_turned=False)


class Questions(NamedTuple):
    """The questions about one pair or example. One that its rule does not need is None.

    Attributes:
        order: Whether A starts before B starts. Under the direct rule, this asks about A's end if that is wanted.
        duration: How long A lasts.
        direct: Whether A ends before B starts, for the blended rule.
    """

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
        self.prompt = spec.wording
        processor = load_sentencepiece(vocabulary)
        if len(processor) != _T5_PIECES:
            raise ModelError(
                f"{vocabulary} is not T5's English vocabulary, which the prompts need. Use a T5 or Flan-T5."
            )
        # SentencePiece never makes a special token out of text. A story's questions come together, hence the caches.
        self.tokenize = functools.lru_cache(maxsize=64)(processor.encode)
        self._passages = functools.lru_cache(maxsize=4)(lambda story: split_story(story, processor.encode))

    def questions(self, story: str, pair: Comparison) -> Questions:
        """Returns the questions that the model's rule needs to compare this pair of events."""
        needed = needs(self.spec.rule, pair.with_end)
        return Questions(
            self.order_question(story, pair, needed.comparator),
            self.duration_in_pair(story, pair) if needed.duration else None,
            self.order_question(story, pair, "ends") if needed.direct else None,
        )

    def questions_of(self, example: Example) -> Questions:
        """Returns the questions that a training example asks. A paragraph for span corruption asks none."""
        if isinstance(example, OrderExample):
            pair = example.query.hypothesis.comparison
            questions = self.questions(example.story, pair)
            # The one-pass form gives A's duration in any case, so a teacher can correct it.
            is_free = self.spec.asks_once
            return questions._replace(duration=self.duration_in_pair(example.story, pair)) if is_free else questions
        if isinstance(example, DurationExample):
            return Questions(duration=self.duration_question(example.story, example.event, example.verb_index))
        return Questions()

    def order_question(self, story: str, pair: Comparison, comparator: str) -> Question:
        """Returns the question whether A starts, or ends, before B starts. `comparator` is `starts` or `ends`."""
        events = pair.event_a, pair.event_b
        is_about_starts = comparator == "starts"
        # The one-pass form names two events in one order, whichever of them is A. Case must not decide it, because a
        # capital tends to mark the event that is quoted from the story.
        first, second = sorted(events, key=_alphabetical) if is_about_starts and self.spec.asks_once else events
        opening, closing = _filled(self.prompt.order, a=first, b=second, verb=comparator.removesuffix("s"))
        prefix = self.prompt.start_prefix if is_about_starts else self.prompt.order_prefix
        return Question(opening, story, closing, (first, second), prefix, is_turned=first != pair.event_a)

    def duration_in_pair(self, story: str, pair: Comparison) -> Question:
        """Returns the question how long A lasts. In the one-pass form it is a part of that about the two starts."""
        if not self.spec.asks_once:
            return self.duration_question(story, pair.event_a)
        starts = self.order_question(story, pair, "starts")
        return starts._replace(answer=duration_answer(starts.is_turned))

    def start_questions(self, story: str, pair: Comparison) -> tuple[Question, Question]:
        """Returns two questions: whether A starts before B, and whether B starts before A."""
        mirror = pair._replace(event_a=pair.event_b, event_b=pair.event_a)
        return self.order_question(story, pair, "starts"), self.order_question(story, mirror, "starts")

    def duration_question(self, story: str, event: str, verb_index: int | None = None) -> Question:
        """Returns the question how long an event lasts.

        Args:
            story: The event's story. It is left out unless the spec has `story_in_duration`.
            event: The event's words.
            verb_index: Which of those words is the verb, counted from 0, for a prompt that marks it. By default the
                first verb is looked for.
        """
        if verb_index is None:
            marks_verb = VERB_MARKER_ID in self.prompt.duration[0]
            verb_index = first_verb_index(event) if marks_verb else 0
        shown_story = story if self.spec.story_in_duration else ""
        words = event.split()
        opening, closing = _filled(
            self.prompt.duration,
            event=event,
            subject=" ".join(words[:verb_index]),
            predicate=" ".join(words[verb_index:]),
            story_label=" story:" if shown_story else "",
        )
        return Question(opening, shown_story, closing, (event,), self.prompt.duration_prefix)

    def check(self, query: Query) -> None:
        """Raises `InputError` if the events alone overflow the window."""
        story, pair = query.story, query.hypothesis.comparison
        may_be_asked = (*self.questions(story, pair), *self.start_questions(story, pair))
        for question in dict.fromkeys(may_be_asked):
            if question:
                self._frame(question)

    def check_event(self, event: Event) -> None:
        """Raises `InputError` if the event is too long for a question about its duration."""
        self.encode(self.duration_question(event.story, event.text, event.verb_index))

    def shortens(self, example: Example) -> bool:
        """Returns whether any of the example's questions has room for only a part of its story."""
        return sum(self.encode(question).truncated for question in self.questions_of(example) if question) > 0

    def encode(self, question: Question) -> Encoded:
        """Tokenises a question, shortening its story if the whole does not fit the window.

        Raises `InputError` if the events alone overflow the window.
        """
        opening, closing = self._frame(question)
        room = self.window - len(opening) - len(closing)
        story = self.tokenize(question.story)
        truncated = len(story) > room
        if truncated:
            story = shorten(self._passages(question.story), question.events, room)
        durations = len(self.prompt.whose_ids) if question.decoder_prefix == self.prompt.start_prefix else 0
        return Encoded(opening + story + closing, question.decoder_prefix, truncated, answers=1 + durations)

    def _frame(self, question: Question) -> tuple[list[int], list[int]]:
        """Returns the tokens before and after the story. Raises `InputError` if they leave it too little room."""
        opening, closing = self._tokens(question.opening), [*self._tokens(question.closing), END_ID]
        if self.spec.layers_apart and question.story:
            closing.insert(0, END_ID)  # It tells the encoder where the story ends.
        used, limit = len(opening) + len(closing), self.window - (MIN_STORY_TOKENS if question.story else 0)
        if used > limit:
            raise InputError(f"the question takes {used} tokens, and this model allows {limit}. Shorten its events.")
        return opening, closing

    def _tokens(self, pieces: Pieces) -> list[int]:
        tokens = []
        for piece in pieces:
            if isinstance(piece, int):  # A special token, given by its id.
                tokens.append(piece)
            else:
                tokens.extend(self.tokenize(piece))
        return tokens


def duration_answer(is_turned: AnyArray) -> AnyArray:
    """Returns which answer of a one-pass question is A's duration, for one question or an array of them."""
    return 1 + is_turned


def _alphabetical(event: str) -> tuple[str, str]:
    return event.casefold(), event


def _filled(template: Sequence[Pieces], **words: str) -> list[Pieces]:
    """Returns a prompt's opening and closing, with the words put in for their placeholders."""

    def fill(piece: str | int) -> str | int:
        return piece.format(**words) if isinstance(piece, str) else piece

    return [tuple(map(fill, side)) for side in template]
