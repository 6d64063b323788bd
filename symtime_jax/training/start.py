"""The network and the weights that a run starts from."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.network import DURATION_MODEL, SymTimeNetwork, smallest_inputs, t5_names
from symtime_jax.nn.params import FlatParams, flatten, is_trainable, under, with_kernels_in
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.step import build_network
from symtime_jax.weights.huggingface import load_t5
from symtime_jax.weights.saved_model import SavedModel


class Start(NamedTuple):
    network: SymTimeNetwork
    frozen: FlatParams
    trainable: FlatParams
    estimates: tuple[str, ...]  # What the models that it starts from had labels for.


def with_absolute_base(spec: ModelSpec) -> ModelSpec:
    """A base in a folder must be found again from any working directory."""
    folder = Path(spec.base_model).expanduser()
    return dataclasses.replace(spec, base_model=str(folder.resolve())) if folder.is_dir() else spec


def load_start(config: TrainConfig) -> Start:
    spec = config.model
    architecture, base = load_t5(spec.base_model)
    network = build_network(architecture, config)
    if spec.lora_rank:
        base = with_kernels_in(network.config.dtype, base)
    params = {f"{name}/{path}": value for name in t5_names(spec) for path, value in base.items()}
    params |= _new_params(network, set(params), config.seed)
    frozen = {path: value for path, value in params.items() if not is_trainable(path, spec)}
    # Copies, since the step overwrites what it trains, and two T5s start from one array.
    trainable = {path: np.array(value) for path, value in params.items() if path not in frozen}
    estimates: set[str] = set()
    if config.init_from is not None:
        earlier = _open_like(config.init_from, spec)
        learnt = earlier.trained_params()
        if earlier.manifest.spec.shared:  # One T5 starts both of two.
            learnt |= _as_duration_model(learnt, earlier.manifest.spec)
        trainable |= _copies(learnt, trainable)
        estimates = set(earlier.manifest.estimates)
    if config.duration_init_from is not None:
        earlier = _open_like(config.duration_init_from, spec)
        trainable |= _copies(_as_duration_model(earlier.trained_params(), earlier.manifest.spec), trainable)
        estimates = (estimates - {"duration"}) | ({"duration"} & set(earlier.manifest.estimates))
    return Start(network, frozen, trainable, tuple(sorted(estimates)))


def _open_like(model: str, spec: ModelSpec) -> SavedModel:
    """A trained model whose weights fit `spec`."""
    earlier = SavedModel.open(model)
    theirs = earlier.manifest.spec
    names = ("base_model", "prompt", "lora_rank", "lora_scale", *(["shared"] if spec.shared else []))
    differences = [
        f"{name}={getattr(theirs, name)!r}" for name in names if getattr(theirs, name) != getattr(spec, name)
    ]
    require(not differences, f"{model} has {', '.join(differences)}. Set the same in ModelSpec.")
    return earlier


def _as_duration_model(params: FlatParams, spec: ModelSpec) -> FlatParams:
    """The T5 that answered a model's duration questions, under the name of a separate one."""
    return {f"{DURATION_MODEL}/{path}": value for path, value in under(t5_names(spec)[-1], params).items()}


def _copies(learnt: FlatParams, wanted: FlatParams) -> FlatParams:
    return {path: np.array(value, np.float32) for path, value in learnt.items() if path in wanted}


def _new_params(network: SymTimeNetwork, loaded: set[str], seed: int) -> FlatParams:
    """The adapter and the head. Under jit, the random weights that are not returned are never made."""

    def initialize(key: jax.Array) -> FlatParams:
        variables = network.init(key, smallest_inputs(), enable_dropout=False)
        return {path: value for path, value in flatten(nn.unbox(variables["params"])).items() if path not in loaded}

    return dict(jax.jit(initialize)(jax.random.key(seed)))
