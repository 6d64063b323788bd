"""Training one of a plan's runs with `python -m t5x.train`, in a process of its own."""

import importlib.util
import logging
import re
import subprocess
import sys
from pathlib import Path

import symtime_gin_configs
from symtime_jax.core.errors import ConfigError, require
from symtime_jax.studies.paper.plan import Request, Stage
from symtime_jax.weights.checkpoints import BestCheckpoint

logger = logging.getLogger(__name__)

_GIN_FILES = Path(symtime_gin_configs.__file__).parent / "t5x"
_LOG = "t5x.log"
_PROGRESS = re.compile(r"actions\.py:\d+\] (.*)")  # The lines of t5x/actions.py, behind absl's prefix.
# The last line of a traceback. One of our own errors loses the name of its class.
_ERROR = re.compile(r"(?:symtime_jax[\w.]*Error: |(?=[\w.]*(?:Error|Exception): ))(.*)")


def find_partitioning(name: str) -> str:
    """Returns the path of a packaged partitioning, or of a user's gin file. It also checks that t5x is installed."""
    packaged = {path.stem: path for path in sorted((_GIN_FILES / "partitioning").glob("*.gin"))}
    path = packaged.get(name, Path(name).expanduser())
    require(path.is_file(), f"There is no partitioning {name!r}. Use a gin file, or one of: {', '.join(packaged)}.")
    require(importlib.util.find_spec("t5x") is not None, "t5x is not installed. docs/scale.md says how to install it.")
    return str(path.absolute())


def train_under_t5x(stage: Stage, request: Request) -> float | None:
    """Trains or resumes a run, and returns its best dev accuracy, or None if it has no dev set.

    Its progress is logged here, and all that t5x prints is added to `t5x.log` in the run's folder.
    """
    run = Path(stage.config.model_dir)
    run.mkdir(parents=True, exist_ok=True)
    files = [_GIN_FILES / "recipe.gin", *stage.files, request.partitioning]
    bindings = [*stage.bindings, f"DATA_DIR = {request.data_dir and str(request.data_dir)!r}"]
    command = [sys.executable, "-m", "t5x.train"]
    command += [f"--gin_file={file}" for file in files] + [f"--gin_bindings={binding}" for binding in bindings]
    last_error = "It gave no reason, so it may have run out of memory."
    with (
        (run / _LOG).open("a", buffering=1, encoding="utf-8") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace") as job,
    ):
        try:
            for line in job.stdout or ():
                log.write(line)
                if progress := _PROGRESS.search(line):
                    logger.info("%s", progress[1])
                elif error := _ERROR.match(line):
                    last_error = error[1]
        except BaseException:  # An interrupted command leaves no job running.
            job.kill()
            raise
    if job.returncode:
        raise ConfigError(f"t5x stopped. {last_error} Its whole output is in {run / _LOG}.")
    best = BestCheckpoint.read(run)
    return best.score if best else None
