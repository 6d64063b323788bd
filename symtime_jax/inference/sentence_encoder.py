"""A small sentence encoder, which gives texts of like meaning vectors that point the same way."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
import tokenizers

from symtime_jax.nn.classifiers import Roberta
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.devices import set_up_compiler
from symtime_jax.nn.params import nest
from symtime_jax.tokens.packing import Encoded, RowShape, plan_rows
from symtime_jax.tokens.vocabulary import damaged_vocabulary
from symtime_jax.tokens.word_pieces import laid_out
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.pretrained import TOKENIZER, load_bert

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# Every call has this shape, so that one program is compiled. The width is the longest text that the model learnt from.
_ROWS, _SHAPE = 2, RowShape(128, slots=0)


class SentenceEncoder:
    """A BERT of sentence-transformers, whose vector for a text is the mean over its tokens.

    Args:
        model: Its name on Hugging Face, or its folder.
    """

    def __init__(self, model: str = SENTENCE_ENCODER) -> None:
        vocabulary = find_file(model, TOKENIZER)
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises no narrower kind.
            raise damaged_vocabulary(vocabulary) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_SHAPE.width)
        self._tokenizer.encode_special_tokens = True

        set_up_compiler()
        architecture, params = load_bert(model)
        network = Roberta(RobertaConfig(architecture))
        self._width = architecture.width
        self._variables = jax.device_put({"params": nest(params)})
        self._states = jax.jit(lambda variables, tokens, segments: network.apply(variables, tokens, segments)[0])

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Returns a vector of length 1 for each text. Only a text's first 128 tokens count."""
        encoded = [Encoded(self._tokenizer.encode(text).ids, ()) for text in texts]
        plan = plan_rows(encoded, _SHAPE)
        vectors = np.zeros((len(texts), self._width), np.float32)
        for first_row in range(0, len(plan), _ROWS):
            members = plan[first_row : first_row + _ROWS]
            rows = laid_out(encoded, members, _SHAPE, _ROWS)
            states = np.asarray(self._states(self._variables, rows.tokens, rows.segments)).reshape(-1, self._width)
            for number in (number for row in members for number in row):
                start = rows.starts[number]
                vectors[number] = states[start : start + len(encoded[number].tokens)].mean(axis=0)
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@functools.cache
def default_sentence_encoder() -> SentenceEncoder:
    """Returns the encoder that questions use. Its 90 MB are downloaded the first time."""
    return SentenceEncoder()
