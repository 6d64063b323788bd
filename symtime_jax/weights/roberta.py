"""A RoBERTa or XLM-R encoder from the layout of transformers."""

import logging
from typing import Any

from symtime_jax.core.errors import ModelError
from symtime_jax.nn.config import RobertaArchitecture
from symtime_jax.nn.params import FlatParams
from symtime_jax.weights.tensor_files import open_tensors, read_any_config, reading, stack_tensors

logger = logging.getLogger(__name__)

TOKENIZER = "tokenizer.json"
MODEL_TYPES = ("xlm-roberta", "roberta", "camembert")

_FIELDS = {
    "hidden_size": "width",
    "intermediate_size": "mlp_width",
    "num_attention_heads": "heads",
    "num_hidden_layers": "layers",
    "vocab_size": "vocabulary_size",
    "max_position_embeddings": "positions",
    "type_vocab_size": "token_types",
    "pad_token_id": "pad_id",
    "layer_norm_eps": "norm_epsilon",
}
_ASSUMED = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
# A task's head and two constant buffers, which an encoder is expected to leave behind.
_NOT_THE_ENCODERS = ("lm_head.", "pooler.", "classifier.", "qa_outputs.", "embeddings.position_ids")


def read_roberta_architecture(model: str) -> RobertaArchitecture:
    config = read_any_config(model)
    if config["model_type"] not in MODEL_TYPES:
        raise ModelError(f"{model} is a {config['model_type']!r} model. Use one of type: {', '.join(MODEL_TYPES)}.")
    for key, value in _ASSUMED.items():
        if config.get(key, value) != value:
            raise ModelError(f"{model} has {key} = {config[key]!r}. Use an encoder with RoBERTa's own {value!r}.")
    with reading(model):
        return RobertaArchitecture(**{field: config[key] for key, field in _FIELDS.items()})


def load_roberta(model: str) -> tuple[RobertaArchitecture, FlatParams]:
    """The architecture and float32 NumPy parameters of an encoder, given its name or its folder."""
    architecture = read_roberta_architecture(model)
    with reading(model), open_tensors(model) as tensors:
        # A model that was saved with a head keeps its encoder under a prefix.
        unprefixed = {name.removeprefix("roberta."): tensor for name, tensor in tensors.items()}
        params, unused = stack_tensors(unprefixed, _source_names(architecture.layers))
    if surplus := sorted(name for name in unused if not name.startswith(_NOT_THE_ENCODERS)):
        logger.warning("%s has weights that RoBERTa does not use, which are left out: %s", model, ", ".join(surplus))
    return architecture, params


def _source_names(depth: int) -> dict[str, Any]:
    names: dict[str, Any] = {
        "embedding": "embeddings.word_embeddings.weight",
        "position_embedding": "embeddings.position_embeddings.weight",
        "type_embedding": "embeddings.token_type_embeddings.weight",
        "embedding_norm/scale": "embeddings.LayerNorm.weight",
        "embedding_norm/bias": "embeddings.LayerNorm.bias",
    }
    layers = [f"encoder.layer.{number}" for number in range(depth)]
    for ours, stack in {
        "attention/qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
        "attention/output": ["attention.output.dense"],
        "mlp_input": ["intermediate.dense"],
        "mlp_output": ["output.dense"],
    }.items():
        for leaf, suffix in (("kernel", "weight"), ("bias", "bias")):
            names[f"layers/{ours}/{leaf}"] = [[f"{layer}.{theirs}.{suffix}" for theirs in stack] for layer in layers]
    for ours, theirs in {"attention_norm": "attention.output.LayerNorm", "mlp_norm": "output.LayerNorm"}.items():
        for leaf, suffix in (("scale", "weight"), ("bias", "bias")):
            names[f"layers/{ours}/{leaf}"] = [f"{layer}.{theirs}.{suffix}" for layer in layers]
    return names
