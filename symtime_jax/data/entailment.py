"""Premises and hypotheses as the inputs of RoBERTa, XLM-R or the BiLSTM."""

from collections.abc import Sequence

from symtime_jax.core.batch import Encoded
from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.core.spec import BILSTM, TRANSFORMER
from symtime_jax.data.packing import PackedTexts, one_text_a_row, pack_texts, round_up
from symtime_jax.data.word_pieces import RobertaPieces


class EntailmentEncoder:
    def __init__(self, pieces: RobertaPieces, window: int, network: str = TRANSFORMER) -> None:
        self._pieces, self.window, self._network = pieces, window, network

    def encode(self, example: EntailmentExample) -> Encoded:
        """`<s> premise </s></s> hypothesis </s>`. A premise that does not fit loses its end."""
        premise, hypothesis, truncated = self._sides(example)
        return Encoded(premise + self._pieces.closing + hypothesis, (), truncated)

    def inputs(self, examples: Sequence[EntailmentExample], devices: int = 1) -> PackedTexts:
        if self._network != BILSTM:
            return pack_texts([self.encode(each).tokens for each in examples], lambda rows: round_up(rows, devices))
        texts = [side for example in examples for side in self._sides(example)[:2]]
        rows = one_text_a_row(texts, round_up(len(texts), devices))
        return rows._replace(starts=rows.starts[::2])

    def _sides(self, example: EntailmentExample) -> tuple[list[int], list[int], bool]:
        opening, closing = self._pieces.opening, self._pieces.closing
        premise, hypothesis = map(self._pieces.of_text, (example.story, example.hypothesis))
        if len(hypothesis) > self.window // 2:
            raise InputError(f"the hypothesis has {len(hypothesis)} tokens, and {self.window // 2} fit. Shorten it.")
        room = self.window - len(opening + hypothesis + 3 * closing)
        return opening + premise[:room] + closing, hypothesis + closing, len(premise) > room
