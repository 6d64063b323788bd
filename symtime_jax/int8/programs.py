"""Networks that are exported to ONNX. They are cached on disk, so that only the first run pays for the export."""

import contextlib
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime
import xxhash

from symtime_jax.io.files import CACHE_VARIABLE, atomic, cache_folder, cores
from symtime_jax.nn.params import FlatParams

logger = logging.getLogger(__name__)

KEPT = 8  # Past this many, the programs least recently used are removed.
_GRAPH, _WEIGHTS, _CHECKSUM = "graph.onnx", "weights.bin", "checksum"
_SOURCES = ("int8/*.py", "nn/*.py")  # A change to any of these files may change a graph.
_ONLY_FATAL = 4  # The runtime's log level.

T = TypeVar("T")
R = TypeVar("R")


def on_every_core(function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """Yields `function(batch)` for each batch in order, with one thread for each core.

    Cores that work on separate batches never wait for each other, as they would if they shared one.
    """
    with ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(function, batches)


class Program:
    """A function of Flax parameters, exported to run in eight bits. A call takes one core, and many may run at once.

    Args:
        identity: Text that tells this function and these parameters from all others. It is the key in the cache.
        function: What to export. It is called as `function(params, *inputs)`.
        params: Opens the parameters. It is called only if the program is not in the cache.
        inputs: The name and the type of each input, such as `{"tokens": "int32[rows, length]"}`.
        may_spread: Load the program a second time, for calls that take every core.
        is_model: Whether it is a whole network. A small program has a cache of its own, and so pushes none out.
        label: What the user is told that is being converted.
    """

    def __init__(
        self,
        identity: str,
        function: Callable[..., Any],
        params: Callable[[], contextlib.AbstractContextManager[FlatParams]],
        inputs: Mapping[str, str],
        may_spread: bool = False,
        is_model: bool = True,
        label: str = "the model",
    ) -> None:
        self._inputs = list(inputs)

        def export(folder: Path) -> None:
            from symtime_jax.int8.translation import write_graph  # With a warm cache, nothing waits for ONNX.

            if is_model:
                logger.info("Converting %s to eight bits. This is done once.", label)
            with params() as opened, atomic(folder) as draft:
                draft.mkdir()
                write_graph(function, opened, inputs, draft / _GRAPH, draft / _WEIGHTS)
                (draft / _CHECKSUM).write_text(_checksum(draft), encoding="ascii")

        with _exported("int8" if is_model else "heads", _digest(identity), export) as folder:
            self._on_one_core = _session(folder)
            self._on_all_cores = _session(folder, cores()) if may_spread and cores() > 1 else self._on_one_core

    def __call__(self, *inputs: np.ndarray, spread: bool = False) -> list[np.ndarray]:
        """Returns the function's outputs as a flat list. With `spread`, the call takes every core if `may_spread`."""
        session = self._on_all_cores if spread else self._on_one_core
        return list(session.run(None, dict(zip(self._inputs, inputs, strict=True))))


@contextlib.contextmanager
def _exported(cache_name: str, name: str, export: Callable[[Path], None]) -> Iterator[Path]:
    """Yields a folder that holds the whole program: the cache's, or a temporary one if the cache cannot take it."""
    cache = cache_folder(cache_name)
    if cache and _is_kept(cache / name, export):
        yield cache / name
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        export(Path(scratch, name))
        yield Path(scratch, name)


def _is_kept(folder: Path, export: Callable[[Path], None]) -> bool:
    """Exports the program to this folder of the cache if it is missing or damaged, and says if it is whole there."""
    if _is_whole(folder):
        with contextlib.suppress(OSError):  # A cache may be read-only.
            os.utime(folder)
        return True
    try:
        if folder.exists():
            logger.warning("The eight-bit copy in %s is damaged, and is made again.", folder)
            shutil.rmtree(folder)
        export(folder)
    except OSError as error:
        if not _is_whole(folder):  # Otherwise another process has just stored the same.
            logger.warning("Nothing can be cached in %s (%s). Set %s.", folder.parent, error.strerror, CACHE_VARIABLE)
            return False
    _remove_oldest(folder.parent)
    return True


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder).encode()
    except OSError:
        return False


def _checksum(folder: Path) -> str:
    """Returns a checksum of the program's files, because the runtime itself does not notice a changed weight."""
    digests = []
    for name in (_GRAPH, _WEIGHTS):
        with (folder / name).open("rb") as file:
            digests.append(hashlib.file_digest(file, xxhash.xxh3_64).hexdigest())
    return " ".join(digests)


def _digest(identity: str) -> str:
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for pattern in _SOURCES for path in sorted(package.glob(pattern)))
    return hashlib.blake2b(b"".join([identity.encode(), *sources]), digest_size=16).hexdigest()


def _session(folder: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_FATAL
    options.enable_mem_pattern = False  # Shapes seldom repeat, and the plan for each would take a block of its own.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between calls, the cores are free.
    return onnxruntime.InferenceSession(folder / _GRAPH, options, ["CPUExecutionProvider"])


def _remove_oldest(cache: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another process is doing the same.
        for graph in sorted(cache.glob(f"*/{_GRAPH}"), key=lambda graph: -graph.parent.stat().st_mtime)[KEPT:]:
            shutil.rmtree(graph.parent, ignore_errors=True)
