"""Parameters as a flat mapping from `a/b/c` paths to arrays: which of them train, and merging LoRA."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from symtime_jax.nn.values import HEAD

FlatParams = dict[str, Any]


class MayHaveAdapter(Protocol):
    """Any description of a model that says whether it is trained through a LoRA adapter."""

    @property
    def lora_rank(self) -> int:
        """The adapter's rank, or 0 if every weight is trained."""


def flatten(tree: Mapping[str, Any]) -> FlatParams:
    """Turns Flax's nested dictionaries into one mapping from `a/b/c` paths to arrays."""
    from flax import traverse_util  # Flax brings JAX, which answering in eight bits does without.

    return dict(traverse_util.flatten_dict(tree, sep="/"))


def nest(params: FlatParams) -> dict[str, Any]:
    """Turns a mapping from `a/b/c` paths into the nested dictionaries that Flax takes."""
    from flax import traverse_util

    return dict(traverse_util.unflatten_dict(params, sep="/"))


def under(prefix: str, params: FlatParams) -> FlatParams:
    """Returns the parameters whose paths start with `prefix/`, with that prefix removed."""
    return {path.removeprefix(f"{prefix}/"): value for path, value in params.items() if path.startswith(f"{prefix}/")}


def prefixed(prefix: str, params: FlatParams) -> FlatParams:
    """Returns the parameters with `prefix/` put in front of each path."""
    return {f"{prefix}/{path}": value for path, value in params.items()}


def is_trainable(path: str, spec: MayHaveAdapter) -> bool:
    """Returns whether training changes this parameter. With an adapter, only the adapter and the head are trained."""
    return not spec.lora_rank or path.startswith(f"{HEAD}/") or path.endswith(("/lora_down", "/lora_up"))


def is_in_encoder_layer(path: str) -> bool:
    """Returns whether a T5's parameter belongs to the encoder's layers, and so has the layers as its first axis."""
    return "encoder/layers/" in path


def encoder_slice(params: FlatParams, layers: slice) -> FlatParams:
    """Returns the parameters with each T5's encoder cut down to these layers."""
    return {path: value[layers] if is_in_encoder_layer(path) else value for path, value in params.items()}


def merge_lora(base: FlatParams, adapter: FlatParams, scale: float) -> None:
    """Adds an adapter to one network's NumPy kernels, in place, so that it costs nothing at prediction."""
    for path, kernel in base.items():
        if not path.endswith("/kernel"):
            continue
        module = path.removesuffix("kernel")
        up = np.asarray(adapter[f"{module}lora_up"], np.float32) * scale
        down = np.asarray(adapter[f"{module}lora_down"], np.float32)
        # Matrix by matrix, so that each product is still in the cache when it is added.
        for index in np.ndindex(kernel.shape[:-2]):
            kernel[index] += up[index] @ down[index]
