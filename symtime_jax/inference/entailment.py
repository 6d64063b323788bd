"""A fine-tuned encoder's answers to whether a premise entails a hypothesis."""

import functools
from collections.abc import Sequence

import jax
import numpy as np

from symtime_jax.core.examples import EntailmentExample
from symtime_jax.nn.classifiers import classifier
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.hardware import choose_dtype
from symtime_jax.nn.params import nest
from symtime_jax.tokens.word_pieces import EntailmentEncoder, RobertaPieces
from symtime_jax.weights.saved_model import EncoderRun

_BATCH_SIZE = 32


def entailment_probabilities(run: EncoderRun, examples: Sequence[EntailmentExample]) -> list[float]:
    """Returns the probability that each example's hypothesis holds. The examples' own labels are not read."""
    encoder = EntailmentEncoder(RobertaPieces(run.vocabulary()), run.architecture.window, run.network)
    network = classifier(run.network, RobertaConfig(run.architecture, dtype=choose_dtype("auto")))
    variables = jax.device_put({"params": nest(run.merged_classifier())})
    logits = jax.jit(functools.partial(network.apply, enable_dropout=False))
    probabilities = []
    for start in range(0, len(examples), _BATCH_SIZE):
        inputs = encoder.inputs(examples[start : start + _BATCH_SIZE])
        probabilities += np.asarray(jax.nn.softmax(logits(variables, *inputs)))[:, 1].tolist()
    return probabilities
