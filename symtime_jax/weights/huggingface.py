"""Reading a Hugging Face T5's safetensors into this project's layout, without torch."""

import contextlib
import json
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import safetensors

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.params import FlatParams
from symtime_jax.weights.hub import find_file

logger = logging.getLogger(__name__)

_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
# safetensors keeps just one name of a tensor that has several.
_EMBEDDING_NAMES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight")
_OUTPUT = "lm_head.weight"


def load_t5(model: str) -> tuple[Architecture, FlatParams]:
    """The architecture and float32 NumPy parameters of a T5, given its name or its folder."""
    try:
        config = json.loads(find_file(model, "config.json").read_text(encoding="utf-8"))
        if config.get("model_type") != "t5":
            raise ModelError(f"{model} is a {config.get('model_type')!r} model. Use a T5 or Flan-T5.")
        with _open_tensors(model) as files:
            return _convert(model, config, files)
    except (safetensors.SafetensorError, ValueError) as error:
        raise ModelError(f"{model} cannot be read: {first_line(error)}. Download or copy it again.") from error
    except KeyError as error:
        raise ModelError(f"{model} lacks {error}. Use a whole T5, with its encoder and decoder.") from error


def source_names(architecture: Architecture) -> dict[str, Any]:
    """For each of our parameters, the Hugging Face names that stack up to it, as nested lists."""
    inputs = ["wi"] if architecture.activation == "relu" else ["wi_0", "wi_1"]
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


@contextlib.contextmanager
def _open_tensors(model: str) -> Iterator[dict[str, Any]]:
    """The open file that holds each tensor."""
    paths = [find_file(model, _WEIGHTS, _SHARD_INDEX)]
    if paths[0].name == _SHARD_INDEX:
        shards = json.loads(paths[0].read_text(encoding="utf-8"))["weight_map"].values()
        paths = [find_file(model, shard) for shard in sorted(set(shards))]
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(safetensors.safe_open(path, framework="numpy")) for path in paths]
        yield {name: file for file in files for name in file.keys()}  # noqa: SIM118


def _convert(model: str, config: dict[str, Any], files: dict[str, Any]) -> tuple[Architecture, FlatParams]:
    embedding = next((name for name in _EMBEDDING_NAMES if name in files), _EMBEDDING_NAMES[0])

    def read(name: str) -> np.ndarray:
        name = embedding if name == _EMBEDDING_NAMES[0] else name
        return np.asarray(files[name].get_tensor(name))

    # The file decides: transformers 5 writes "tied" into configs of models that have their own output matrix.
    tied = config.get("tie_word_embeddings", True) and (
        _OUTPUT not in files or np.array_equal(read(_OUTPUT), read(embedding))
    )
    architecture = _architecture(config, tied)
    params, unused = {}, set(files) - set(_EMBEDDING_NAMES)
    for path, nested_names in source_names(architecture).items():
        names = np.array(nested_names, dtype=object)
        for index, name in np.ndenumerate(names):
            tensor = read(name)
            if path not in params:
                params[path] = _aligned_empty(names.shape + tensor.shape)
            params[path][index] = tensor
            unused.discard(name)
    if unused:
        logger.warning("%s has weights that T5 does not use, which are left out: %s", model, ", ".join(sorted(unused)))
    return architecture, params


def _architecture(config: dict[str, Any], tied: bool) -> Architecture:
    return Architecture(
        width=config["d_model"],
        mlp_width=config["d_ff"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        activation=config.get("feed_forward_proj", "relu"),
        tied_embeddings=tied,
        scale_logits=config.get("scale_decoder_outputs", tied),
        vocabulary_size=config["vocab_size"],
        position_buckets=config.get("relative_attention_num_buckets", 32),
        max_distance=config.get("relative_attention_max_distance", 128),
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
    )


def _aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """A float32 array on a 64-byte boundary, which JAX takes over on a CPU without a copy."""
    size = int(np.prod(shape))
    buffer = np.empty(size + 16, np.float32)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)
