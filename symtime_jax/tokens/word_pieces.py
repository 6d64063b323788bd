"""Tokenising text word by word, and laying it out in rows, for networks that have no decoder."""

import abc
import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers

from symtime_jax.core.errors import InputError, ModelError
from symtime_jax.core.examples import BILSTM, TRANSFORMER, EntailmentExample
from symtime_jax.tokens.packing import STANDARD_WIDTH, Encoded, RowShape, fill_rows, plan_rows, round_up, width_for
from symtime_jax.tokens.vocabulary import damaged_vocabulary, load_sentencepiece


class WordPieces(abc.ABC):
    """A vocabulary, with the special tokens that open and close a text. No word ever yields one of those."""

    opening: list[int]
    closing: list[int]
    unknown: int

    def of_words(self, words: Sequence[str]) -> list[list[int]]:
        """Returns each word's token ids. A word that the vocabulary erases, such as a control character, is unknown."""
        return [self._pieces(f" {word}" if place else word) or [self.unknown] for place, word in enumerate(words)]

    def of_text(self, text: str) -> list[int]:
        """Returns the token ids of a text, without the special tokens that open and close it."""
        return list(itertools.chain(*self.of_words(text.split())))

    @abc.abstractmethod
    def _pieces(self, text: str) -> list[int]: ...


class T5Pieces(WordPieces):
    """T5's vocabulary, read from its SentencePiece file."""

    def __init__(self, vocabulary: Path) -> None:
        self._processor = load_sentencepiece(vocabulary)
        self.opening, self.closing, self.unknown = [], [self._processor.eos_id()], self._processor.unk_id()

    def _pieces(self, text: str) -> list[int]:
        return list(self._processor.encode(text))


class RobertaPieces(WordPieces):
    """The vocabulary of RoBERTa or XLM-R, read from its `tokenizer.json`."""

    def __init__(self, vocabulary: Path) -> None:
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises no narrower kind.
            raise damaged_vocabulary(vocabulary) from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        start, end, unknown = map(self._tokenizer.token_to_id, ("<s>", "</s>", "<unk>"))
        if start is None or end is None or unknown is None:
            raise ModelError(f"{vocabulary} lacks RoBERTa's <s>, </s> or <unk>. Use the one that came with the model.")
        self.opening, self.closing, self.unknown = [start], [end], unknown
        added = self._tokenizer.get_added_tokens_decoder()
        # XLM-R lists its special tokens among its ordinary pieces too, where `encode_special_tokens` has no say.
        self._spelt_out = {
            number: [self._tokenizer.token_to_id(letter) or self.unknown for letter in token.content]
            for number, token in added.items()
            if token.special and number != self.unknown
        }
        self._encode = functools.lru_cache(maxsize=2**16)(
            lambda text: self._tokenizer.encode(text, add_special_tokens=False).ids
        )

    def _pieces(self, text: str) -> list[int]:
        return [piece for token in self._encode(text) for piece in self._spelt_out.get(token, [token])]


class PackedTexts(NamedTuple):
    """Rows of texts for a network that has no decoder.

    Attributes:
        tokens: The token ids, padded with 0.
        segments: For each token, the number of its text in the row, from 1. Padding has 0.
        starts: The position of each text's first token in the flattened rows.
    """

    tokens: np.ndarray
    segments: np.ndarray
    starts: np.ndarray


def pack_texts(texts: Sequence[Sequence[int]], row_count: Callable[[int], int]) -> PackedTexts:
    """Packs tokenised texts side by side into rows.

    `row_count` is called with the number of rows that the texts fill, and gives the number to pad them to.
    """
    encoded = [Encoded(text, ()) for text in texts]
    shape = RowShape(width_for(max(map(len, texts)), STANDARD_WIDTH), slots=0)
    plan = plan_rows(encoded, shape)
    return laid_out(encoded, plan, shape, row_count(len(plan)))


def laid_out(texts: Sequence[Encoded], plan: Sequence[Sequence[int]], shape: RowShape, row_count: int) -> PackedTexts:
    """Returns the texts in the rows that a plan gives them. The arguments are those of `fill_rows`."""
    rows, _ = fill_rows(texts, plan, shape, row_count)
    starts = np.zeros(len(texts), np.int32)
    for row, members in enumerate(plan):
        start = row * shape.width
        for index in members:
            starts[index] = start
            start += len(texts[index].tokens)
    return PackedTexts(rows.encoder_tokens, np.asarray(rows.encoder_segments), starts)


class _Sides(NamedTuple):
    """An example's two texts with their special tokens, and whether the premise was cut."""

    premise: list[int]
    hypothesis: list[int]
    truncated: bool


class EntailmentEncoder:
    """Tokenises premises and hypotheses to fit `window` tokens together. `network` is `transformer` or `bilstm`."""

    def __init__(self, pieces: RobertaPieces, window: int, network: str = TRANSFORMER) -> None:
        self._pieces, self.window, self._network = pieces, window, network

    def encode(self, example: EntailmentExample) -> Encoded:
        """Returns the tokens of `<s> premise </s></s> hypothesis </s>`. A premise that does not fit loses its end."""
        premise, hypothesis, truncated = self._sides(example)
        return Encoded(premise + self._pieces.closing + hypothesis, (), truncated)

    def shortens(self, example: EntailmentExample) -> bool:
        """Returns whether the example's premise must be cut to fit the window."""
        return self._sides(example).truncated

    def texts(self, examples: Sequence[EntailmentExample]) -> list[Encoded]:
        """Returns what the network reads: one text an example or, for the BiLSTM, a premise and a hypothesis."""
        if self._network != BILSTM:
            return list(map(self.encode, examples))
        texts = []
        for sides in map(self._sides, examples):
            texts += [Encoded(sides.premise, ()), Encoded(sides.hypothesis, ())]
        return texts

    def inputs(self, examples: Sequence[EntailmentExample], devices: int = 1) -> PackedTexts:
        """Returns the examples' `texts` as a batch for the network, with rows that the devices share evenly."""
        return pack_texts([text.tokens for text in self.texts(examples)], lambda rows: round_up(rows, devices))

    def _sides(self, example: EntailmentExample) -> _Sides:
        opening, closing = self._pieces.opening, self._pieces.closing
        premise, hypothesis = map(self._pieces.of_text, (example.story, example.hypothesis))
        if len(hypothesis) > self.window // 2:
            raise InputError(f"the hypothesis has {len(hypothesis)} tokens, and {self.window // 2} fit. Shorten it.")
        room = self.window - len(opening + hypothesis + 3 * closing)
        return _Sides(opening + premise[:room] + closing, hypothesis + closing, truncated=len(premise) > room)
