"""A checksum of arrays. Neither safetensors nor Orbax notices a changed byte of data."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np


def checksum(arrays: Mapping[str, Any]) -> str:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode(), total)
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).view(np.uint8).data, total)
    return f"{total:08x}"
