"""Tokenising word by word, so that each word's pieces are known."""

import abc
import functools
import itertools
from collections.abc import Sequence
from pathlib import Path

import sentencepiece
import tokenizers

from symtime_jax.core.errors import ModelError


class WordPieces(abc.ABC):
    """A vocabulary, with the special tokens that open and close a text. No word ever yields one of those."""

    opening: list[int]
    closing: list[int]
    unknown: int

    def of_words(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's pieces. A word that the vocabulary erases, such as a control character, is unknown."""
        return [self._pieces(f" {word}" if place else word) or [self.unknown] for place, word in enumerate(words)]

    def of_text(self, text: str) -> list[int]:
        return list(itertools.chain(*self.of_words(text.split())))

    @abc.abstractmethod
    def _pieces(self, text: str) -> list[int]: ...


class T5Pieces(WordPieces):
    def __init__(self, vocabulary: Path) -> None:
        self._processor = load_sentencepiece(vocabulary)
        self.opening, self.closing, self.unknown = [], [self._processor.eos_id()], self._processor.unk_id()

    def _pieces(self, text: str) -> list[int]:
        return list(self._processor.encode(text))


class RobertaPieces(WordPieces):
    def __init__(self, vocabulary: Path) -> None:
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises no narrower kind.
            raise _damaged(vocabulary) from error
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


def load_sentencepiece(vocabulary: Path) -> sentencepiece.SentencePieceProcessor:
    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(vocabulary))
    except (OSError, RuntimeError) as error:
        raise _damaged(vocabulary) from error


def _damaged(vocabulary: Path) -> ModelError:
    return ModelError(f"The vocabulary {vocabulary} is damaged. Download or copy it again.")
