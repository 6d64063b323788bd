"""The functions that are exported to ONNX. Only an export imports this, and with it JAX."""

from typing import Any

import jax.numpy as jnp

from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.network import answer_logits, conclusions
from symtime_jax.nn.params import FlatParams, nest, under
from symtime_jax.nn.reader import ReaderNetwork
from symtime_jax.nn.t5 import T5, raw_encoder_states
from symtime_jax.nn.values import HEAD, ORDER_MODEL, AnswerLogits, TokenRows, Words


def answers(config: T5Config, prompt: str, params: FlatParams, tokens: Any, prefixes: Any, lower: Any = None) -> Any:
    """Returns the logits of the answer tokens at each decoder position. `lower` is the output of any lower layers."""
    t5 = T5(config).bind({"params": nest(under(ORDER_MODEL, params))})
    return answer_logits(t5, TokenRows(tokens, prefixes, encoder_states=lower), prompt, enable_dropout=False)


def rule(config: T5Config, spec: ModelSpec, head: FlatParams, *inputs: Any) -> Any:
    """Returns the rule's probabilities, given the nine logits of each of a pair's questions, and 1 for an end."""
    *logits, is_about_end = inputs
    return conclusions(config, spec, head, *map(AnswerLogits.of, logits), is_about_end > 0)


def words(config: T5Config, spec: ModelSpec, params: FlatParams, tokens: Any) -> Any:
    """Returns a reader's outputs for each token."""
    return ReaderNetwork(config, spec).bind({"params": nest(params)}).read(TokenRows(tokens, None))


def pairs(config: T5Config, spec: ModelSpec, head: FlatParams, *inputs: Any) -> Any:
    """Returns a reader's probabilities, given each pair's two vectors, the first's duration and which is told first."""
    first, second, duration, telling = inputs
    heads = ReaderNetwork(config, spec).bind({"params": {HEAD: nest(head)}}).head
    is_about_end = jnp.ones(telling.shape, bool)
    return heads.pairs(Words(None, duration, first), Words(None, None, second), telling, is_about_end).probabilities()


def states(config: T5Config, params: FlatParams, tokens: Any) -> Any:
    """Returns the output of an encoder's layers, before its final norm."""
    return raw_encoder_states(T5(config), nest(under(ORDER_MODEL, params)), tokens)
