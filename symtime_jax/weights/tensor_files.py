"""The files that hold a PyTorch model's tensors. Only the pickled kind needs torch."""

import contextlib
import functools
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from symtime_jax.core.errors import ModelError
from symtime_jax.weights.hub import find_file

SAFETENSORS, _SHARD_INDEX, _PICKLE = "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"

Tensors = Mapping[str, Callable[[], np.ndarray]]  # Each is read only when it is called.


@contextlib.contextmanager
def open_tensors(model: str) -> Iterator[Tensors]:
    pickles = [_PICKLE] if Path(model).is_dir() else []  # None is ever downloaded.
    path = find_file(model, SAFETENSORS, _SHARD_INDEX, *pickles)
    if path.name == _PICKLE:
        yield _unpickle(path)
        return
    paths = [path]
    if path.name == _SHARD_INDEX:
        shards = json.loads(path.read_text(encoding="utf-8"))["weight_map"].values()
        paths = [find_file(model, shard) for shard in sorted(set(shards))]
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(safetensors.safe_open(path, framework="numpy")) for path in paths]
        yield {name: functools.partial(file.get_tensor, name) for file in files for name in file.keys()}  # noqa: SIM118


def save_tensors(path: Path, tensors: dict[str, np.ndarray], metadata: dict[str, str], like: Path) -> None:
    """safetensors makes its file private, so it gets the permissions of the file `like`."""
    safetensors.numpy.save_file(tensors, path, metadata=metadata)
    shutil.copymode(like, path)


def _unpickle(path: Path) -> Tensors:
    try:
        import torch
    except ImportError as error:
        raise ModelError(f"Reading {path} needs PyTorch. Run `pip install torch`.") from error

    def as_array(tensor: torch.Tensor) -> np.ndarray:
        return tensor.detach().float().numpy()

    try:
        state = torch.load(path, map_location="cpu", weights_only=True)  # A pickle could otherwise run any code.
        return {name: functools.partial(as_array, tensor) for name, tensor in state.items()}
    except Exception as error:  # A broken pickle raises nearly anything.
        raise ModelError(f"{path} is damaged, or holds more than tensors. Download or copy it again.") from error
