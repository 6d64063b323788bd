"""A premise and a hypothesis as one text for RoBERTa or XLM-R."""

from symtime_jax.core.batch import Encoded
from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.data.word_pieces import RobertaPieces


class EntailmentEncoder:
    def __init__(self, pieces: RobertaPieces, window: int) -> None:
        self._pieces, self.window = pieces, window

    def encode(self, example: EntailmentExample) -> Encoded:
        """`<s> premise </s></s> hypothesis </s>`. A premise that does not fit loses its end."""
        opening, closing = self._pieces.opening, self._pieces.closing
        premise, hypothesis = map(self._pieces.of_text, (example.story, example.hypothesis))
        if len(hypothesis) > self.window // 2:
            raise InputError(f"the hypothesis has {len(hypothesis)} tokens, and {self.window // 2} fit. Shorten it.")
        rest = 2 * closing + hypothesis + closing
        room = self.window - len(opening + rest)
        return Encoded(opening + premise[:room] + rest, (), len(premise) > room)
