"""The two ways of putting a question to T5, and where its answer is read."""

import dataclasses
import re
from typing import NamedTuple

from symtime_jax.core.units import UNITS

PAD_ID = 0  # Also the decoder's start token.
END_ID = 1
FIRST_SENTINEL_ID = 32099  # <extra_id_0>. Later sentinels count down.
VERB_MARKER_ID = FIRST_SENTINEL_ID - 1

# Strings are always tokenised as plain text; only a prompt can add a special token, by its id.
Pieces = tuple[str | int, ...]


class Answer(NamedTuple):
    """What a decoder's text says: the order, and a unit as a place in `UNITS`. Either is None if it is not said."""

    before: bool | None
    unit: int | None


@dataclasses.dataclass(frozen=True)
class Prompt:
    """How questions are worded for T5, and which tokens answer them.

    The order is read at the last but one position of its prefix, and a unit at the last.

    Attributes:
        order: What stands before the story, and what after it, to ask whether `a` starts (or ends) before `b`.
        duration: What stands before and after the story to ask how long an `event` lasts. The event's `predicate`
            begins at its first verb.
        order_prefix: The decoder's input for an order question.
        duration_prefix: The decoder's input for a duration question.
        order_ids: The tokens for before and after.
        unit_ids: The tokens for the seven units.
        answer_words: Those nine tokens as text, in the same order.
        whose_ids: In the one-pass form, two tokens that follow `order_prefix` in a question about two starts. How long
            the event that is named first lasts is read at the first of them, and the other's duration at the second.
    """

    order: tuple[Pieces, Pieces]
    duration: tuple[Pieces, Pieces]
    order_prefix: tuple[int, ...]
    duration_prefix: tuple[int, ...]
    order_ids: tuple[int, int]
    unit_ids: tuple[int, ...]
    answer_words: tuple[str, ...]
    whose_ids: tuple[int, ...] = ()

    @property
    def start_prefix(self) -> tuple[int, ...]:
        """The decoder's input for a question about two starts. No question has a longer one."""
        return self.order_prefix + self.whose_ids

    @property
    def answer_ids(self) -> tuple[int, ...]:
        """The nine tokens that can be an answer: before, after and the seven units."""
        return self.order_ids + self.unit_ids

    def order_target(self, before: bool, distance: int | None) -> list[int]:
        """Returns the tokens with which a decoder should answer an order question.

        With no known distance they stop after the order, so that no loss falls on the unit.
        """
        target = [*self.order_prefix[1:-1], self.order_ids[not before]]
        return target if distance is None else [*target, self.unit_ids[distance], END_ID]

    def duration_target(self, unit: int) -> list[int]:
        """Returns the tokens with which a decoder should answer a duration question. `unit` is a place in `UNITS`."""
        return [*self.duration_prefix[1:], self.unit_ids[unit], END_ID]

    def read_answer(self, text: str) -> Answer:
        """The first order and the first unit in a decoder's text."""
        said = [self.answer_words.index(word) for word in re.findall(r"<\w+>|\w+", text) if word in self.answer_words]
        # The first two answer words are before and after, and the units follow.
        orders = [number == 0 for number in said if number < 2]
        units = [number - 2 for number in said if number >= 2]
        return Answer(before=orders[0] if orders else None, unit=units[0] if units else None)


PROMPTS = {
    # The format of Zhou et al.'s files and checkpoints, with sentinels for units.
    "paper": Prompt(
        order=(("event: {a} {verb}s before {b} story:",), ()),
        duration=(("event: {subject}", VERB_MARKER_ID, "{predicate}{story_label}"), ()),
        order_prefix=(PAD_ID, 1525, 10, 1465),  # answer: positive
        duration_prefix=(PAD_ID, 1525, 10),  # answer:
        order_ids=(1465, 2841),
        unit_ids=tuple(range(32000, 32007)),
        answer_words=("positive", "negative", *(f"<extra_id_{number}>" for number in range(99, 92, -1))),
    ),
    # It asks in words and reads words, so that what Flan-T5 knows counts from the first step.
    "question": Prompt(
        order=((), ('Question: Did "{a}" {verb} before or after "{b}"? Answer:',)),
        duration=((), ('How long does "{event}" last: minutes, hours, days, weeks, months, years or decades?',)),
        order_prefix=(PAD_ID, 274),  # before
        duration_prefix=(PAD_ID,),
        order_ids=(274, 227),
        unit_ids=(676, 716, 477, 1274, 767, 203, 4160),
        answer_words=("before", "after", *UNITS),
    ),
}
ONE_PASS_PROMPT = dataclasses.replace(PROMPTS["question"], whose_ids=(166, 511))  # first, second
