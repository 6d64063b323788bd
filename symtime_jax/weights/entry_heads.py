"""The file beside a reader's weights that holds the heads of a chronology."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.nn.params import FlatParams, prefixed, under
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.hub import save_tensors
from symtime_jax.weights.saved_model import ENTRY_HEADS, MANIFEST, read_weights

# It goes up with any change to the heads' inputs. Heads of another version would read them wrongly.
FEATURES_VERSION = 2


def write_entry_heads(folder: Path, members: Sequence[FlatParams]) -> None:
    """Stores several sets of heads, whose logits are to be averaged, in a model's folder."""
    params = {"version": np.array([FEATURES_VERSION], np.float16)}
    for number, member in enumerate(members):
        params |= prefixed(str(number), {path: np.asarray(value, np.float16) for path, value in member.items()})
    save_tensors(folder / ENTRY_HEADS, params, {"checksum": checksum(params)}, like=folder / MANIFEST)


def read_entry_heads(folder: Path) -> list[FlatParams]:
    """Returns the sets of heads in a model's folder, which may be none."""
    path = folder / ENTRY_HEADS
    if not path.exists():
        return []
    params = {name: value.astype(np.float32) for name, value in read_weights(path).items()}
    if params.pop("version").item() != FEATURES_VERSION:
        raise ModelError(f"{path} is for another version of symtime-jax. Upgrade it, or run `symtime train-entries`.")
    return [under(number, params) for number in sorted({name.partition("/")[0] for name in params})]
