"""Finding data by its name. Wherever a command takes a file, `NAME:SPLIT` names a split of one of the `DATA_SETS`."""

import dataclasses

from symtime_jax.datasets.catalogue import DATA_SETS, data_file
from symtime_jax.datasets.downloads import DataDir, locate
from symtime_jax.datasets.rows import TextFile

__all__ = ["DATA_SETS", "find_data"]


def find_data(name: str, data_dir: DataDir = None) -> TextFile:
    """Returns the data that a user named, as something on this machine, or raises an `InputError` with a remedy.

    Args:
        name: A file or a folder, here, in a data folder or in a bucket; or else a data set's split, as `NAME:SPLIT`.
        data_dir: The user's data folder, which by default is $SYMTIME_DATA_DIR.
    """
    set_name, is_split, split = name.partition(":")
    if is_split and set_name in DATA_SETS and not locate(name, data_dir):
        return dataclasses.replace(DATA_SETS[set_name].open(split, data_dir), name=name)
    return data_file(name, data_dir)
