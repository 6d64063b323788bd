"""A small question-answering model that reads a question with some sentences, and points at an event and a time."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from symtime_jax.inference.roberta_runner import roberta_runner
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.hardware import choose_answering_dtype
from symtime_jax.nn.params import FlatParams, merge_lora, nest, prefixed, under
from symtime_jax.tokens.passages import KINDS, MOST_PLACES, MarkedSentence, PassageEncoder, Pointing
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.pretrained import TOKENIZER, load_roberta, read_roberta_architecture
from symtime_jax.weights.saved_model import read_weights

BASE = "deepset/tinyroberta-squad2@12b287c9df677e28b07f0a023850dba68c997dbf"
ADAPTER = Path(__file__).parents[1] / "timeline" / "ask" / "weights" / "pointer.safetensors"
_WIDTH = 320  # Every call has this many tokens, so that one program is compiled.
_INPUTS = {"tokens": f"int32[1, {_WIDTH}]", "ranges": f"int32[1, {len(KINDS)}, {MOST_PLACES}, 2, 2]"}


class Pointer:
    """`BASE` with an adapter from `benchmarks.fit_pointer`. `dtype` is as for `SymTime.load`.

    Attributes:
        dtype: The one that was chosen, and so never `auto`.
    """

    def __init__(self, adapter: Path = ADAPTER, dtype: str = "auto") -> None:
        self._encoder = PassageEncoder(find_file(BASE, TOKENIZER))
        architecture, learnt = read_roberta_architecture(BASE), read_weights(adapter)
        self.dtype = choose_answering_dtype(dtype, architecture)
        params = functools.partial(_adapted, learnt)
        self._logits = roberta_runner(f"{BASE} {checksum(learnt)}", _logits, architecture, params, _INPUTS, self.dtype)

    def point(self, question: str, sentences: Sequence[MarkedSentence]) -> Pointing:
        """Reads a question with as many of the `sentences` as fit, of which the likeliest must come first."""
        passage = self._encoder.passage(question, sentences, _WIDTH)
        [logits] = self._logits(passage.tokens[None], passage.ranges[None])
        odds = (logits[:, 1:] - logits[:, :1]).tolist()
        return Pointing(*(dict(zip(*each, strict=False)) for each in zip(passage.places, odds, strict=True)))


def _adapted(learnt: FlatParams) -> FlatParams:
    architecture, params = load_roberta(BASE)
    merge_lora(params, under("encoder", learnt), RobertaConfig(architecture).lora_scale)
    return prefixed("encoder", params) | {"head": learnt["head"].astype(np.float32)}


def _logits(config: RobertaConfig, params: FlatParams, tokens: Any, ranges: Any) -> Any:
    from symtime_jax.nn.pointer import PointerNetwork  # It brings JAX, which eight bits need only the first time.

    return PointerNetwork(config).apply({"params": nest(params)}, tokens, ranges)


@functools.cache
def default_pointer(dtype: str = "auto") -> Pointer:
    """Returns the pointer that questions use. Its base's 330 MB are downloaded the first time."""
    return Pointer(dtype=dtype)
