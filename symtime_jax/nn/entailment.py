"""The networks that tell whether a premise entails a hypothesis, by name."""

import flax.linen as nn

from symtime_jax.core.spec import BILSTM
from symtime_jax.nn.bilstm import BiLstmClassifier
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.roberta import RobertaClassifier


def classifier(network: str, config: RobertaConfig) -> nn.Module:
    """Both take the fields of `PackedTexts`, and give the logits of (not entailed, entailed)."""
    return BiLstmClassifier(config) if network == BILSTM else RobertaClassifier(config)
