"""The network and the weights that a built-in run starts from."""

import dataclasses
from typing import NamedTuple

import numpy as np

from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import FlatParams, MayHaveAdapter, is_trainable, with_kernels_in
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.step import build_network


class Start(NamedTuple):
    network: SymTimeNetwork
    frozen: FlatParams
    trainable: FlatParams
    estimates: tuple[str, ...]  # What the models that it starts from had labels for.


def load_start(config: TrainConfig, base_revision: str | None = None) -> Start:
    origin = dataclasses.replace(config.origin(), base_revision=base_revision)
    network = build_network(origin.architecture(), config)
    frozen, trainable = frozen_and_trainable(origin.params(network), config.model, network.config.dtype)
    return Start(network, frozen, trainable, tuple(sorted(origin.estimates())))


def frozen_and_trainable(params: FlatParams, model: MayHaveAdapter, dtype: str) -> tuple[FlatParams, FlatParams]:
    frozen = {path: value for path, value in params.items() if not is_trainable(path, model)}
    # Copies, since the step overwrites what it trains, and two T5s start from one array.
    trainable = {path: np.array(value, np.float32) for path, value in params.items() if path not in frozen}
    return with_kernels_in(dtype, frozen), trainable
