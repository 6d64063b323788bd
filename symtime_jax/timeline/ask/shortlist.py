"""Prepares what the pointer reads for some words of a question: a question of their own, and the likest sentences."""

from typing import NamedTuple

import numpy as np

from symtime_jax.timeline.ask.likeness import Encode, LikenessIndex
from symtime_jax.timeline.ask.own_words import plain_words, without_fillers
from symtime_jax.timeline.ask.queries import Need, Slot
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.tokens.passages import MarkedSentence

# Rounded from a fit to the labelled questions. The pointer then gets the right sentence for 98% of them.
_WEIGHTS = {"text": 5, "sentence": 6, "words_within_reach": 4, "main_word": 3}
_FOR_AN_ENTRY, _FOR_A_TIME = 2.0, 1.5
_MOST_SENTENCES = 20
_OPENINGS = {Need.START: "Since when", Need.END: "Until when"}


class Shortlist(NamedTuple):
    """The `question` and the `sentences` for the pointer, the likest first, and each measure of each telling."""

    question: str
    sentences: list[MarkedSentence]
    likeness: dict[str, np.ndarray]


class Shortlister:
    """Ranks the sentences of a `text` by the vectors that `encode` gives. Making it encodes the whole text."""

    def __init__(self, text: ToldText, encode: Encode) -> None:
        self._text, self.index = text, LikenessIndex(text, encode)
        self._sentence_numbers = np.array([each.place.sentence for each in text.tellings])
        has_time = np.array([bool(each.times) for each in text.sentences])[self._sentence_numbers]
        self._bonus = _FOR_A_TIME * has_time + _FOR_AN_ENTRY * np.array(
            [each.subject.is_entry for each in text.tellings]
        )

    def shortlist(self, slot: Slot) -> Shortlist:
        """Returns what the pointer reads for a slot. The words of one that needs an amount are a whole question."""
        likeness = self.index.compare(plain_words(slot.words))
        scores = self._bonus + sum(weight * likeness[name] for name, weight in _WEIGHTS.items())
        numbers = list(dict.fromkeys(self._sentence_numbers[np.argsort(-scores, kind="stable")].tolist()))
        return Shortlist(_question(slot), [self._text.sentences[each] for each in numbers[:_MOST_SENTENCES]], likeness)


def _question(slot: Slot) -> str:
    if slot.need.is_amount:
        return f"{slot.words}?"
    return f"{_OPENINGS.get(slot.need, 'When')} {without_fillers(slot.words)}?"
