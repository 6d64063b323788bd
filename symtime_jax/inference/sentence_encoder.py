"""A small sentence encoder, which gives texts of like meaning vectors that point the same way."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tokenizers

from symtime_jax.inference.roberta_runner import roberta_runner
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.tokens.packing import Encoded, RowShape, plan_rows
from symtime_jax.tokens.vocabulary import damaged_vocabulary
from symtime_jax.tokens.word_pieces import laid_out
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.pretrained import TOKENIZER, load_bert, read_bert_architecture

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# Every call has this shape, so that one program is compiled. The width is the longest text that the model learnt from.
_ROWS, _SHAPE = 2, RowShape(128, slots=0)
_INPUTS = dict.fromkeys(("tokens", "segments"), f"int32[{_ROWS}, {_SHAPE.width}]")


class SentenceEncoder:
    """The BERT `SENTENCE_ENCODER`, whose vector for a text is the mean over its tokens.

    Args:
        dtype: What `choose_answering_dtype` gave.
    """

    def __init__(self, dtype: str) -> None:
        vocabulary = find_file(SENTENCE_ENCODER, TOKENIZER)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises no narrower kind.
            raise damaged_vocabulary(vocabulary) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_SHAPE.width)
        self._tokenizer.encode_special_tokens = True

        architecture, params = read_bert_architecture(SENTENCE_ENCODER), functools.partial(load_bert, SENTENCE_ENCODER)
        self._width = architecture.width
        self._states = roberta_runner(SENTENCE_ENCODER, _states, architecture, params, _INPUTS, dtype)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Returns a vector of length 1 for each text. Only a text's first 128 tokens count."""
        encoded = [Encoded(self._tokenizer.encode(text).ids, ()) for text in texts]
        plan = plan_rows(encoded, _SHAPE)
        vectors = np.zeros((len(texts), self._width), np.float32)
        for first_row in range(0, len(plan), _ROWS):
            members = plan[first_row : first_row + _ROWS]
            rows = laid_out(encoded, members, _SHAPE, _ROWS)
            states = self._states(rows.tokens, rows.segments).reshape(-1, self._width)
            for number in (number for row in members for number in row):
                start = rows.starts[number]
                vectors[number] = states[start : start + len(encoded[number].tokens)].mean(axis=0)
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _states(config: RobertaConfig, params: FlatParams, tokens: Any, segments: Any) -> Any:
    from symtime_jax.nn.classifiers import Roberta  # It brings JAX, which eight bits need only the first time.

    return Roberta(config).apply({"params": nest(params)}, tokens, segments)[0]


@functools.cache
def default_sentence_encoder(dtype: str = "float32") -> SentenceEncoder:
    """Returns the encoder that questions use. Its 90 MB are downloaded the first time."""
    return SentenceEncoder(dtype)
