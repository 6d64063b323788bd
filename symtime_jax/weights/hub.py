"""A base model's files, in a folder, in a bucket, or on Hugging Face as `NAME` or `NAME@REVISION`."""

import contextlib
import functools
import importlib
import json
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import safetensors
import safetensors.numpy
from huggingface_hub import errors

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.io.paths import as_path, is_in_bucket, on_disk
from symtime_jax.nn.params import FlatParams

logger = logging.getLogger(__name__)


CONFIG = "config.json"

SAFETENSORS, _SHARD_INDEX, _PICKLE = "model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"

Tensors = Mapping[str, Callable[[], np.ndarray]]  # Each is read only when it is called.


def is_folder(model: str) -> bool:
    """Returns whether `model` names a folder, on disk or in a bucket, rather than a model on Hugging Face."""
    return is_in_bucket(model) or Path(model).is_dir()


def find_file(
    model: str, *names: str, remedy: str = "Use a whole model, with its config, vocabulary and weights."
) -> Path:
    """Returns a local path to the first of the files `names` that the model has.

    Hugging Face is asked only if none of them is on this machine yet. If the model has none, this raises a
    `ModelError` whose message ends with `remedy`.
    """
    if is_folder(model):
        for path in (as_path(model) / name for name in names):
            if path.is_file():
                return on_disk(path)
    elif found := _from_hub(model, names):
        return found
    raise ModelError(f"{model} has no {names[0]}. {remedy}")


def revision_of(model: str) -> str | None:
    """Returns the commit that a name on Hugging Face stands for, or None for a folder."""
    return None if is_folder(model) else find_file(model, CONFIG).parent.name


def at_revision(model: str, revision: str | None) -> str:
    """Returns `NAME@REVISION`, which means the same weights whatever the repository holds by now.

    `model` is returned unchanged if it is a folder, or if `revision` is None.
    """
    return model if revision is None or is_folder(model) else f"{model.partition('@')[0]}@{revision}"


def _from_hub(model: str, names: tuple[str, ...]) -> Path | None:
    repository, _, revision = model.partition("@")
    try:
        return _cached(repository, revision or None, names) or _downloaded(repository, revision or None, names)
    except errors.GatedRepoError as error:
        raise ModelError(
            f"The base model {repository!r} is gated. Accept its terms on Hugging Face, and log in or set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(
            f"{repository} has no revision {revision} on Hugging Face. Check it, or name a folder with a copy of it."
        ) from error
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise ModelError(
            f"The base model {model!r} is neither a folder nor a model that you can read on Hugging Face. "
            "Check its name."
        ) from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        raise ModelError(
            f"The base model {repository!r} is not on this machine and could not be downloaded from Hugging Face"
            f"{revision and f', at revision {revision}'}. "
            "Check its name and the network, or copy the Hugging Face cache (HF_HOME) from a machine that has it."
        ) from error
    except Exception as error:  # A transfer that breaks off raises whatever the hub's transport does.
        raise ModelError(f"Downloading {model!r} failed: {first_line(error)}. Run the command again.") from error


def _cached(repository: str, revision: str | None, names: tuple[str, ...]) -> Path | None:
    paths = (huggingface_hub.try_to_load_from_cache(repository, name, revision=revision) for name in names)
    return next((Path(path) for path in paths if isinstance(path, str)), None)


def _downloaded(repository: str, revision: str | None, names: tuple[str, ...]) -> Path | None:
    for name in names:
        try:
            path = Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
        except errors.RemoteEntryNotFoundError:
            continue
        logger.info("Downloaded %s of %s.", name, repository)
        return path
    return None


@contextlib.contextmanager
def explaining_read_errors(model: str) -> Iterator[None]:
    """Blames the model's files for a failure. Only the code that reads them belongs inside it."""
    try:
        yield
    except (safetensors.SafetensorError, ValueError) as error:
        raise ModelError(f"{model} cannot be read: {first_line(error)}. Download or copy it again.") from error
    except KeyError as error:
        raise ModelError(f"{model} lacks {error}. Use a whole model; a T5 needs its decoder too.") from error


def read_any_config(model: str) -> dict[str, Any]:
    """Returns the config.json of a model of any kind. It always has the key `model_type`, whose value may be None."""
    with explaining_read_errors(model):
        stored = json.loads(find_file(model, CONFIG).read_text(encoding="utf-8"))
    config = stored if isinstance(stored, dict) else {}
    # The first releases of transformers wrote no model_type.
    return {"model_type": "t5" if "d_kv" in config else None} | config


def weight_files(model: str) -> list[Path]:
    """Returns local paths to the files that hold a model's weights: one file, or each of its shards."""
    if is_folder(model):
        path = find_file(model, SAFETENSORS, _SHARD_INDEX, _PICKLE)
    else:
        remedy = (
            f"Its {_PICKLE}, if it has one, is never downloaded: put the model in a folder yourself, and name that."
        )
        path = find_file(model, SAFETENSORS, _SHARD_INDEX, remedy=remedy)
    if path.name != _SHARD_INDEX:
        return [path]
    with explaining_read_errors(model):
        shards = json.loads(path.read_text(encoding="utf-8"))["weight_map"].values()
    return [find_file(model, shard) for shard in sorted(set(shards))]


@contextlib.contextmanager
def open_tensors(model: str) -> Iterator[Tensors]:
    """Yields a mapping from the name of each of the model's tensors to a function that reads it."""
    paths = weight_files(model)
    if paths[0].name == _PICKLE:
        yield _unpickle(paths[0])
        return
    importlib.import_module("ml_dtypes")  # It teaches NumPy bfloat16, in which some models are stored.
    opened = functools.partial(safetensors.safe_open, framework="numpy")

    def read(path: Path, name: str) -> np.ndarray:
        with opened(path) as file:  # Each time, since all that an open file has mapped counts as this process's memory.
            return file.get_tensor(name)

    yield {name: functools.partial(read, path, name) for path in paths for name in opened(path).keys()}  # noqa: SIM118


def stack_tensors(tensors: Tensors, source_names: Mapping[str, Any]) -> tuple[FlatParams, set[str]]:
    """Builds float32 parameters by stacking stored tensors.

    Args:
        tensors: The stored tensors, as `open_tensors` yields them.
        source_names: For each parameter's path, a tensor's name or nested lists of names. Each level of nesting
            becomes a leading axis of the parameter.

    Returns:
        The parameters, and the names of the tensors that none of them used.
    """
    params, unused = {}, set(tensors)
    for path, nested_names in source_names.items():
        names = np.array(nested_names, dtype=object)
        for index, name in np.ndenumerate(names):
            tensor = tensors[name]()
            if path not in params:
                params[path] = _aligned_empty(names.shape + tensor.shape)
            params[path][index] = tensor
            unused.discard(name)
    return params, unused


def save_tensors(path: Path, tensors: dict[str, np.ndarray], metadata: dict[str, str], like: Path) -> None:
    """Writes a safetensors file with the permissions of the file `like`, since the library would make it private."""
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


def _aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """Returns an empty float32 array on a 64-byte boundary, which JAX takes over on a CPU without a copy."""
    size = int(np.prod(shape))
    buffer = np.empty(size + 16, np.float32)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)
