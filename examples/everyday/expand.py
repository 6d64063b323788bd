"""Writes each split of the `everyday` set to a file: python examples/everyday/expand.py FOLDER"""

import shutil
import sys
from pathlib import Path

from symtime_jax.datasets.registry import DATA_SETS

folder, everyday = Path(sys.argv[1]), DATA_SETS["everyday"]
folder.mkdir(parents=True, exist_ok=True)
for split in everyday.splits:
    shutil.copyfile(everyday.open(split).path, folder / f"{split}.jsonl")
