"""The two ways of putting a question to T5, and where its answer is read."""

import abc
import re
from typing import NamedTuple

from symtime_jax.core.units import UNITS

PAD_ID = 0  # Also the decoder's start token.
END_ID = 1
FIRST_SENTINEL_ID = 32099  # <extra_id_0>. Later sentinels count down.
VERB_MARKER_ID = FIRST_SENTINEL_ID - 1

# Strings are always tokenised as plain text; only a prompt can add a special token, by its id.
Pieces = tuple[str | int, ...]


class Question(NamedTuple):
    """One pass through T5. The story stands apart because it alone may be shortened."""

    opening: Pieces
    story: str
    closing: Pieces
    events: tuple[str, ...]
    decoder_prefix: tuple[int, ...]


class Answer(NamedTuple):
    before: bool | None
    unit: int | None


class Prompt(abc.ABC):
    """The order is read at the last but one position of its prefix, and a unit at the last."""

    answer_ids: tuple[int, ...]  # Before, after, then the seven units.
    answer_words: tuple[str, ...]  # The same, decoded.
    order_prefix: tuple[int, ...]
    duration_prefix: tuple[int, ...]
    marks_verb: bool

    @abc.abstractmethod
    def order(self, story: str, event_a: str, comparator: str, event_b: str) -> Question:
        """Asks whether A starts (or ends) before B, and how far apart they start."""

    @abc.abstractmethod
    def duration(self, story: str, event: str, verb_index: int) -> Question:
        """Asks how long an event lasts. The story may be empty."""

    def order_target(self, before: bool, distance: int | None) -> list[int]:
        """What a decoder should say. With no known distance it stops short, so that no loss falls on the unit."""
        target = [*self.order_prefix[1:-1], self.answer_ids[not before]]
        return target if distance is None else [*target, self.answer_ids[2 + distance], END_ID]

    def duration_target(self, unit: int) -> list[int]:
        return [*self.duration_prefix[1:], self.answer_ids[2 + unit], END_ID]

    def read_answer(self, text: str) -> Answer:
        """The first order and the first unit in a decoder's text."""
        said = [self.answer_words.index(word) for word in re.findall(r"<\w+>|\w+", text) if word in self.answer_words]
        return Answer(next((n == 0 for n in said if n < 2), None), next((n - 2 for n in said if n >= 2), None))


class PaperPrompt(Prompt):
    """The format of Zhou et al.'s files and checkpoints, with sentinels for units."""

    answer_ids = (1465, 2841, *range(32000, 32007))
    answer_words = ("positive", "negative", *(f"<extra_id_{number}>" for number in range(99, 92, -1)))
    order_prefix = (PAD_ID, 1525, 10, 1465)  # answer: positive
    duration_prefix = (PAD_ID, 1525, 10)  # answer:
    marks_verb = True

    def order(self, story: str, event_a: str, comparator: str, event_b: str) -> Question:
        opening = f"event: {event_a} {comparator} before {event_b} story:"
        return Question((opening,), story, (), (event_a, event_b), self.order_prefix)

    def duration(self, story: str, event: str, verb_index: int) -> Question:
        words = event.split()
        subject, predicate = " ".join(words[:verb_index]), " ".join(words[verb_index:])
        opening = (f"event: {subject}", VERB_MARKER_ID, f"{predicate} story:" if story else predicate)
        return Question(opening, story, (), (event,), self.duration_prefix)


class QuestionPrompt(Prompt):
    """Asks in words and reads words, so that what Flan-T5 knows counts from the first step."""

    answer_ids = (274, 227, 676, 716, 477, 1274, 767, 203, 4160)
    answer_words = ("before", "after", *UNITS)
    order_prefix = (PAD_ID, 274)  # before
    duration_prefix = (PAD_ID,)
    marks_verb = False

    def order(self, story: str, event_a: str, comparator: str, event_b: str) -> Question:
        verb = comparator.removesuffix("s")
        closing = f'Question: Did "{event_a}" {verb} before or after "{event_b}"? Answer:'
        return Question((), story, (closing,), (event_a, event_b), self.order_prefix)

    def duration(self, story: str, event: str, verb_index: int) -> Question:
        closing = f'How long does "{event}" last: minutes, hours, days, weeks, months, years or decades?'
        return Question((), story, (closing,), (event,), self.duration_prefix)


PROMPTS: dict[str, Prompt] = {"paper": PaperPrompt(), "question": QuestionPrompt()}
