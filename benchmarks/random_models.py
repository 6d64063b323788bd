"""What the GPU benchmarks share. They need no data, tokenizer or network."""

import argparse
import os

import flax.linen as nn
import jax

from symtime_jax.nn.config import SIZES, Architecture
from symtime_jax.nn.params import FlatParams, flatten

# JAX would otherwise take most of the card's memory before torch starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Each system gets one card, the first that is visible.
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]

ARCHITECTURES = SIZES | {"tiny": Architecture(64, 128, 2, 32, 2, 2)}


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", choices=ARCHITECTURES, default="t5-large")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="leave the peer's encoder uncompiled")
    return parser


def torch_device() -> str:
    """The kind of device that JAX has, of which there must be just one, as for the peer."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    if (jax.default_backend() == "gpu") != (device == "cuda") or jax.local_device_count() > 1:
        raise SystemExit("JAX and torch must see the same single device. Check both builds and CUDA_VISIBLE_DEVICES.")
    return device


def random_params(module: nn.Module, *inputs: object) -> FlatParams:
    variables = jax.jit(lambda key: module.init(key, *inputs, enable_dropout=False))(jax.random.key(0))
    return flatten(nn.unbox(variables["params"]))
