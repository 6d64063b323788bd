"""Arrays kept on disk under a hash of all that they depend on, so that a study that was stopped goes on."""

import hashlib
import threading
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from symtime_jax.core.files import atomic

_VERSION = 1  # Raise it when the same key would give another array.
_READING = threading.Lock()  # NumPy parses a header with `ast`, which is not thread-safe in Python 3.11.


def cached(folder: Path | None, key: Sequence[object], compute: Callable[[], np.ndarray]) -> np.ndarray:
    """`key` holds arrays, and values that their `repr` describes whole. A damaged entry is computed again."""
    if folder is None:
        return compute()
    digest = hashlib.sha256()
    for part in (_VERSION, *key):
        if isinstance(part, np.ndarray):
            digest.update(repr((part.dtype.str, part.shape)).encode() + part.tobytes())
        else:
            digest.update(repr(part).encode())
    path = folder / f"{digest.hexdigest()}.npz"
    try:
        with _READING, path.open("rb") as file, np.load(file) as stored:  # A zip archive checks its own CRC.
            return np.asarray(stored["array"])
    except (FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        array = compute()
    with atomic(path) as draft:
        np.savez(draft, array=array)
    return array
