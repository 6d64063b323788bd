"""A small question-answering model that reads a question with some sentences, and points at an event and a time."""

import functools
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.devices import set_up_compiler
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.params import FlatParams, merge_lora, nest, prefixed, under
from symtime_jax.nn.pointer import PointerNetwork
from symtime_jax.tokens.passages import MarkedSentence, PassageEncoder, Pointing
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.pretrained import TOKENIZER, load_roberta
from symtime_jax.weights.saved_model import read_weights

BASE = "deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf"
ADAPTER = Path(__file__).parents[1] / "timeline" / "ask" / "weights" / "pointer.safetensors"
_WIDTH = 320  # Every call has this many tokens, so that one program is compiled.


class Pointer:
    """`BASE` with an adapter from `benchmarks.fit_pointer`. `dtype` is the type of its matrix products."""

    def __init__(self, adapter: Path = ADAPTER, dtype: str = "float32") -> None:
        set_up_compiler()
        self._encoder = PassageEncoder(find_file(BASE, TOKENIZER))
        architecture, params = load_roberta(BASE)
        config, learnt = RobertaConfig(architecture, dtype=dtype), read_weights(adapter)
        merge_lora(params, under("encoder", learnt), config.lora_scale)
        whole: FlatParams = prefixed("encoder", with_kernels_in(dtype, params))
        self._variables = jax.device_put({"params": nest(whole | {"head": learnt["head"].astype(np.float32)})})
        self._logits = jax.jit(PointerNetwork(config).apply)

    def point(self, question: str, sentences: Sequence[MarkedSentence]) -> Pointing:
        """Reads a question with as many of the `sentences` as fit, of which the likeliest must come first."""
        passage = self._encoder.passage(question, sentences, _WIDTH)
        logits = np.asarray(self._logits(self._variables, passage.tokens[None], passage.ranges[None]))[0]
        odds = (logits[:, 1:] - logits[:, :1]).tolist()
        return Pointing(*(dict(zip(*each, strict=False)) for each in zip(passage.places, odds, strict=True)))


@functools.cache
def default_pointer() -> Pointer:
    """Returns the pointer that questions use. Its base's 330 MB are downloaded the first time."""
    return Pointer()
