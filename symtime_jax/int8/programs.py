"""Exported networks: kept on disk, so that only the first run pays for one, and run on every core."""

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

from symtime_jax.core.files import atomic, cache_folder, cores
from symtime_jax.nn.params import FlatParams

logger = logging.getLogger(__name__)

KEPT = 6  # Past this many, the programs least recently used are removed.
_GRAPH, _WEIGHTS = "graph.onnx", "weights.bin"
_SOURCES = ("int8/*.py", "nn/*.py", "model/tuned.py")  # A change to any may change a graph.
_ONLY_FATAL = 4

T = TypeVar("T")
R = TypeVar("R")


def on_every_core(function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """A core to a batch: they then never wait for each other, as they would within one."""
    with ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(function, batches)


class Program:
    """`function(params, *inputs)` in eight bits. A call takes one core, and many may run at once.

    `identity` tells this function and these parameters from all others. `params` is entered only to export them.
    With `may_spread` it is opened a second time, for calls that take every core.
    """

    def __init__(
        self,
        identity: str,
        function: Callable[..., Any],
        params: contextlib.AbstractContextManager[FlatParams],
        inputs: Mapping[str, str],
        may_spread: bool = False,
    ) -> None:
        self._inputs = list(inputs)
        with _folder_for(_digest(identity)) as folder:
            if (session := _reopened(folder)) is None:
                from symtime_jax.int8.translation import write_graph  # With a warm cache, nothing waits for ONNX.

                logger.info("Converting the model to eight bits. This is done once.")
                with params as opened, _storing(folder) as draft:
                    write_graph(function, opened, inputs, draft / _GRAPH, draft / _WEIGHTS)
                session = _session(folder)
                _remove_oldest(folder.parent)
            self._on_one_core = session
            self._on_all_cores = _session(folder, cores()) if may_spread and cores() > 1 else session

    def __call__(self, *inputs: np.ndarray, spread: bool = False) -> list[np.ndarray]:
        session = self._on_all_cores if spread else self._on_one_core
        return list(session.run(None, dict(zip(self._inputs, inputs, strict=True))))


@contextlib.contextmanager
def _folder_for(name: str) -> Iterator[Path]:
    """In the cache, or a temporary one where that cannot be written."""
    cache = cache_folder("int8")
    if cache and ((cache / name).exists() or os.access(cache, os.W_OK)):
        yield cache / name
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield Path(scratch, name)


def _digest(identity: str) -> str:
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for pattern in _SOURCES for path in sorted(package.glob(pattern)))
    return hashlib.blake2b(b"".join([identity.encode(), *sources]), digest_size=16).hexdigest()


@contextlib.contextmanager
def _storing(folder: Path) -> Iterator[Path]:
    try:
        with atomic(folder) as draft:
            draft.mkdir()
            yield draft
    except OSError:
        if not (folder / _GRAPH).exists():  # Otherwise another process has just stored the same.
            raise


def _session(folder: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_FATAL
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between calls, the cores are free.
    return onnxruntime.InferenceSession(folder / _GRAPH, options, ["CPUExecutionProvider"])


def _reopened(folder: Path) -> onnxruntime.InferenceSession | None:
    if not folder.exists():
        return None
    try:
        session = _session(folder)
    except Exception:  # Damaged. The runtime's errors have no common base.
        shutil.rmtree(folder, ignore_errors=True)
        return None
    with contextlib.suppress(OSError):  # A cache may be read-only.
        os.utime(folder)
    return session


def _remove_oldest(cache: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another process is doing the same.
        for graph in sorted(cache.glob(f"*/{_GRAPH}"), key=lambda graph: -graph.parent.stat().st_mtime)[KEPT:]:
            shutil.rmtree(graph.parent, ignore_errors=True)
