"""Converting the weights and configs of T5 and RoBERTa between the layout of transformers and this project's."""

import contextlib
import functools
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.core.prompts import END_ID, PAD_ID
from symtime_jax.io.files import write_text
from symtime_jax.nn.config import Architecture, RobertaArchitecture
from symtime_jax.nn.params import FlatParams
from symtime_jax.weights.hub import (
    CONFIG,
    SAFETENSORS,
    Tensors,
    explaining_read_errors,
    open_tensors,
    read_any_config,
    save_tensors,
    stack_tensors,
)

logger = logging.getLogger(__name__)

ReadPart = Callable[[tuple[int, ...]], np.ndarray]  # Given (), a whole parameter; given (n,), that of layer n.

# safetensors keeps just one name of a tensor that has several.
_EMBEDDING_NAMES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")
_OUTPUT = "lm_head.weight"
# For each key of config.json, the field of `Architecture` that has the same value.
_T5_FIELDS = {
    "d_model": "width",
    "d_ff": "mlp_width",
    "num_heads": "heads",
    "d_kv": "head_width",
    "num_layers": "encoder_layers",
    "num_decoder_layers": "decoder_layers",
    "feed_forward_proj": "activation",
    "tie_word_embeddings": "tied_embeddings",
    "scale_decoder_outputs": "scale_logits",
    "vocab_size": "vocabulary_size",
    "relative_attention_num_buckets": "position_buckets",
    "relative_attention_max_distance": "max_distance",
    "layer_norm_epsilon": "norm_epsilon",
}

TOKENIZER = "tokenizer.json"
MODEL_TYPES = ("xlm-roberta", "roberta", "camembert")

_ROBERTA_FIELDS = {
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


def read_config(model: str) -> dict[str, Any]:
    """Returns the config.json of a T5, given its name or its folder. Raises `ModelError` for any other model."""
    config = read_any_config(model)
    if config["model_type"] != "t5":
        raise ModelError(f"{model} is a {config['model_type']!r} model. Use a T5 or Flan-T5.")
    return config


def read_architecture(model: str, with_decoder: bool = True) -> Architecture:
    """Returns the shape of a T5, given its name or its folder. Without `with_decoder`, it is the encoder's alone."""
    config = read_config(model)
    with explaining_read_errors(model), open_tensors(model) as tensors:
        if with_decoder:
            return _architecture(config, tensors)
        return _architecture(config, {}).without_decoder()


def load_t5(model: str, with_decoder: bool = True) -> tuple[Architecture, FlatParams]:
    """Returns the architecture and the float32 NumPy parameters of a T5, given its name or its folder."""
    with open_t5(model, with_decoder) as (architecture, readers):
        return architecture, {path: read(()) for path, read in readers.items()}


@contextlib.contextmanager
def open_t5(model: str, with_decoder: bool = True) -> Iterator[tuple[Architecture, dict[str, ReadPart]]]:
    """Yields a T5's architecture, and for each parameter a function that reads it, whole or one layer of it."""
    architecture = read_architecture(model, with_decoder)
    names = {
        path: np.array(nested, dtype=object)
        for path, nested in source_names(architecture).items()
        if with_decoder or "decoder/" not in path
    }
    with open_tensors(model) as stored:
        tensors = {**stored, _EMBEDDING_NAMES[0]: lambda: _embedding(stored)}
        unused = set(stored).difference(_EMBEDDING_NAMES, *(nested.flat for nested in names.values()))
        if with_decoder and unused:
            listed = ", ".join(sorted(unused))
            logger.warning("%s has weights that T5 does not use, which are left out: %s", model, listed)

        def read(path: str, index: tuple[int, ...]) -> np.ndarray:
            with explaining_read_errors(model):
                stacked, _ = stack_tensors(tensors, {path: names[path][index]})
                return np.asarray(stacked[path])

        yield architecture, {path: functools.partial(read, path) for path in names}


def save_t5(folder: Path, architecture: Architecture, params: FlatParams, **extra_config: Any) -> None:
    """Writes the config and the weights that `T5ForConditionalGeneration.from_pretrained` reads."""
    config = {
        "model_type": "t5",
        "architectures": ["T5ForConditionalGeneration"],
        **{key: getattr(architecture, field) for key, field in _T5_FIELDS.items()},
        "decoder_start_token_id": PAD_ID,
        "pad_token_id": PAD_ID,
        "eos_token_id": END_ID,
        **extra_config,
    }
    write_text(folder / CONFIG, json.dumps(config, indent=2) + "\n")
    tensors = {
        name: np.ascontiguousarray(params[path][index], np.float32)
        for path, names in source_names(architecture).items()
        for index, name in np.ndenumerate(np.array(names, dtype=object))
    }
    save_tensors(folder / SAFETENSORS, tensors, {"format": "pt"}, like=folder / CONFIG)


def source_names(architecture: Architecture) -> dict[str, Any]:
    """Maps each of a T5's parameters to the names in transformers of the tensors that are stacked to make it.

    The names are in nested lists, as `stack_tensors` takes them.
    """
    inputs = ["wi"] if architecture.activation == "relu" else ["wi_0", "wi_1"]
    # Each sublayer has our name, their name, and the matrices of theirs that make up each of our kernels.
    self_attention = "self_attention", "SelfAttention", {"qkv": ["q", "k", "v"], "output": ["o"]}
    cross = "cross_attention", "EncDecAttention", {"query": ["q"], "key": ["k"], "value": ["v"], "output": ["o"]}
    mlp = "mlp", "DenseReluDense", {"input": inputs, "output": ["wo"]}

    names: dict[str, Any] = {"embedding": _EMBEDDING_NAMES[0]}
    if not architecture.tied_embeddings:
        names["unembedding"] = _OUTPUT
    for stack, depth, sublayers in (
        ("encoder", architecture.encoder_layers, [self_attention, mlp]),
        ("decoder", architecture.decoder_layers, [self_attention, cross, mlp]),
    ):
        names[f"{stack}/final_norm/scale"] = f"{stack}.final_layer_norm.weight"
        names[f"{stack}/position_bias/table"] = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        for place, (ours, theirs, kernels) in enumerate(sublayers):
            layers = [f"{stack}.block.{layer}.layer.{place}" for layer in range(depth)]
            names[f"{stack}/layers/{ours}_norm/scale"] = [f"{layer}.layer_norm.weight" for layer in layers]
            for kernel, matrices in kernels.items():
                names[f"{stack}/layers/{ours}/{kernel}/kernel"] = [
                    [f"{layer}.{theirs}.{matrix}.weight" for matrix in matrices] for layer in layers
                ]
    return names


def _embedding(tensors: Tensors) -> np.ndarray:
    """Reads the embedding table, under whichever of its names it is stored."""
    stored_name = next((name for name in _EMBEDDING_NAMES if name in tensors), _EMBEDDING_NAMES[0])
    return tensors[stored_name]()


def _architecture(config: dict[str, Any], tensors: Tensors) -> Architecture:
    # The file decides: transformers 5 writes "tied" into configs of models that have their own output matrix.
    tied = config.get("tie_word_embeddings", True) and (
        _OUTPUT not in tensors or np.array_equal(tensors[_OUTPUT](), _embedding(tensors))
    )
    defaults = {
        "num_decoder_layers": config["num_layers"],
        "feed_forward_proj": "relu",
        # A config from before v1.1 names no feed-forward kind, and its logits were always scaled.
        "scale_decoder_outputs": tied or "feed_forward_proj" not in config,
        "relative_attention_num_buckets": Architecture.position_buckets,
        "relative_attention_max_distance": Architecture.max_distance,
        "layer_norm_epsilon": Architecture.norm_epsilon,
    }
    values = defaults | {key: value for key, value in config.items() if value is not None}
    values["tie_word_embeddings"] = tied
    return Architecture(**{field: values[key] for key, field in _T5_FIELDS.items()})


def read_roberta_architecture(model: str) -> RobertaArchitecture:
    """Returns the shape of a RoBERTa-like encoder, given its name or its folder. Raises `ModelError` for any other."""
    config = read_any_config(model)
    if config["model_type"] not in MODEL_TYPES:
        raise ModelError(f"{model} is a {config['model_type']!r} model. Use one of type: {', '.join(MODEL_TYPES)}.")
    for key, value in _ASSUMED.items():
        if config.get(key, value) != value:
            raise ModelError(f"{model} has {key} = {config[key]!r}. Use an encoder with RoBERTa's own {value!r}.")
    with explaining_read_errors(model):
        return RobertaArchitecture(**{field: config[key] for key, field in _ROBERTA_FIELDS.items()})


def load_roberta(model: str) -> tuple[RobertaArchitecture, FlatParams]:
    """Returns the architecture and the float32 NumPy parameters of an encoder, given its name or its folder."""
    architecture = read_roberta_architecture(model)
    with explaining_read_errors(model), open_tensors(model) as tensors:
        # A model that was saved with a head keeps its encoder under a prefix.
        unprefixed = {name.removeprefix("roberta."): tensor for name, tensor in tensors.items()}
        params, unused = stack_tensors(unprefixed, _roberta_names(architecture.layers))
    surplus = sorted(name for name in unused if not name.startswith(_NOT_THE_ENCODERS))
    if surplus:
        logger.warning("%s has weights that RoBERTa does not use, which are left out: %s", model, ", ".join(surplus))
    return architecture, params


def read_bert_architecture(model: str) -> RobertaArchitecture:
    """Returns the architecture of the RoBERTa that computes the same as a BERT encoder, given its name or its folder.

    RoBERTa's positions start after the id of its padding, and BERT's at 0, so unused ones are put before them.
    """
    config = read_any_config(model)
    with explaining_read_errors(model):
        fields = {field: config[key] for key, field in _ROBERTA_FIELDS.items()}
    return RobertaArchitecture(**fields | {"positions": fields["positions"] + fields["pad_id"] + 1})


def load_bert(model: str) -> FlatParams:
    """Returns a BERT encoder's parameters, for the RoBERTa of `read_bert_architecture`."""
    architecture = read_bert_architecture(model)
    with explaining_read_errors(model), open_tensors(model) as tensors:
        params, _ = stack_tensors(tensors, _roberta_names(architecture.layers))
    params["position_embedding"] = np.pad(params["position_embedding"], ((architecture.pad_id + 1, 0), (0, 0)))
    return params


def _roberta_names(depth: int) -> dict[str, Any]:
    """Does for a RoBERTa of `depth` layers what `source_names` does for a T5."""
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
