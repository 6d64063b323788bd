"""Runs a small network that is built on a RoBERTa: in JAX or, in eight bits, without it."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from symtime_jax.nn.config import RobertaArchitecture, RobertaConfig
from symtime_jax.nn.hardware import INT8
from symtime_jax.nn.params import FlatParams


def roberta_runner(
    identity: str,
    network: Callable[..., Any],
    architecture: RobertaArchitecture,
    params: Callable[[], FlatParams],
    inputs: Mapping[str, str],
    dtype: str,
) -> Callable[..., np.ndarray]:
    """Returns a function from a network's inputs to its one output.

    Args:
        identity: Text that tells this network and its parameters from all others.
        network: It is called as `network(config, params, *inputs)`.
        architecture: Its RoBERTa's.
        params: Loads its parameters, which eight bits need only the first time.
        inputs: The name and the type of each input, as for a `Program`.
        dtype: What `choose_answering_dtype` gave.
    """
    if dtype == INT8:
        from symtime_jax.int8.programs import Program

        exported = functools.partial(network, RobertaConfig(architecture))
        label = identity.partition("@")[0]
        program = Program(identity, exported, lambda: contextlib.nullcontext(params()), inputs, True, label=label)
        return lambda *arrays: program(*arrays, spread=True)[0]

    import jax

    from symtime_jax.nn.devices import set_up_compiler
    from symtime_jax.nn.layers import with_kernels_in

    set_up_compiler()
    on_device = jax.device_put(with_kernels_in(dtype, params()))
    compiled = jax.jit(functools.partial(network, RobertaConfig(architecture, dtype=dtype)))
    return lambda *arrays: np.asarray(compiled(on_device, *arrays))
