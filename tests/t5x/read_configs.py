"""Prints what the gin files come to in many combinations. They refer to `train` as t5x's main module has it."""

import itertools
import json
import sys

import gin
from t5x.train import train  # noqa: F401

from symtime_jax.core.errors import ConfigError
from tests.helpers import ROOT

JOBS = ["pretrain_patterntime", "pretrain_duration", "finetune_symtime", "finetune_matres", "finetune"]
REQUIRED = ["MODEL_DIR", "RECORDS_DIR", "PATTERNTIME", "DURATION_MODEL"]


def names(folder):
    return [f"{folder}/{path.stem}" for path in (ROOT / "gin_configs/t5x" / folder).glob("*.gin")]


def value(macro):
    return gin.config.parse_value(f"%{macro}").scoped_configurable_fn()


def read(files):
    gin.clear_config()
    bindings = [f"DATA_DIR = {sys.argv[1]!r}", f"TFDS_DIR = {sys.argv[2]!r}", *(f"{n} = 'unused'" for n in REQUIRED)]
    gin.parse_config_files_and_bindings([f"symtime_gin_configs/t5x/{name}.gin" for name in files], bindings)
    found = {"base": value("SPEC").base_model, "batch": value("BATCH_SIZE"), "rate": value("LEARNING_RATE")}
    if files[-1].startswith("partitioning"):
        try:
            found["mesh"] = value("PARTITIONER").mesh.devices.shape
        except ConfigError as error:
            found["mesh"] = str(error)
    return found | {"steps": value("TRAIN_STEPS")}


combinations = [[job, *preset] for job, preset in itertools.product(JOBS, [[], ["presets/paper"]])]
combinations += [[*start, last] for start in combinations[-2:] for last in names("sizes") + names("partitioning")]
print(json.dumps({" ".join(files): read(files) for files in combinations}))
