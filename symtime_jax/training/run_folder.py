"""A run's folder: who may write to it, what it records, and the state that it resumes from."""

import contextlib
import dataclasses
import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import jax

from symtime_jax.core.errors import ConfigError, ModelError, require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.files import atomic, write_text
from symtime_jax.io.paths import as_path, is_in_bucket, upload
from symtime_jax.nn.params import FlatParams
from symtime_jax.training.config import RunConfig
from symtime_jax.training.steps import TrainState
from symtime_jax.weights.checkpoints import Checkpoints, latest_t5x_checkpoint
from symtime_jax.weights.saved_model import BEST, MANIFEST, WEIGHTS, Manifest

_LOCK, _HOLDER, _LOGS = ".lock", ".holder", "tensorboard"
_PARAMS, _OPTIMIZER = "params", "optimizer"
# A run may move, grow longer or change how it is watched and computed, and still be the same run.
_FREE_TO_CHANGE = ("model_dir", "steps", "patience", "checkpoint_period", "remat", "dtype", "frozen_int8")


@dataclasses.dataclass(frozen=True)
class Selection:
    """The best dev accuracy so far, and how many scorings since then fell below it."""

    best_step: int | None = None
    best_accuracy: float | None = None
    worse_in_a_row: int = 0

    def after(self, step: int, accuracy: float) -> "Selection":
        """Returns the selection after `step` scored `accuracy`. A tie goes to the later step, which has seen more."""
        if self.best_accuracy is None or accuracy >= self.best_accuracy:
            return Selection(step, accuracy)
        return dataclasses.replace(self, worse_in_a_row=self.worse_in_a_row + 1)

    def should_stop(self, patience: int | None) -> bool:
        """Returns whether `patience` scorings in a row fell below the best. With None it is always false."""
        return patience is not None and self.worse_in_a_row >= patience


@dataclasses.dataclass
class Snapshot:
    """The state that a run goes on from. `best` holds the best step's weights, or None until dev has chosen a step."""

    step: int
    state: TrainState
    selection: Selection = dataclasses.field(default_factory=Selection)
    best: FlatParams | None = None


class RunFolder:
    """The folder `config.model_dir`, with the run's checkpoints and logs.

    Args:
        config: The run's settings. A run can only resume with the same ones, apart from a few such as `steps`.
        data_fingerprint: A digest of the run's data, which must also be the same to resume.
        manifest: The name of the file that marks a folder as a run of this kind. Write it before any other file.
    """

    def __init__(self, config: RunConfig, data_fingerprint: str, manifest: str = MANIFEST) -> None:
        self.path = as_path(config.model_dir)
        self._manifest = manifest
        self.logs = self.path / _LOGS  # Always on this machine, once the folder is claimed.
        self._checkpoints = Checkpoints(self.path)
        self._token = uuid.uuid4().hex  # Tells this process from another that claims the same folder in a bucket.
        settings = {name: value for name, value in dataclasses.asdict(config).items() if name not in _FREE_TO_CHANGE}
        settings["sources"] = [[source.weight, source.dev_fraction] for source in config.sources]
        settings["unit_balance"] = [source.unit_balance for source in config.sources]
        # The round trip through JSON makes it comparable with the identity that a checkpoint stores.
        self._identity: dict[str, Any] = json.loads(json.dumps(settings | {"the data": data_fingerprint}))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder against other processes, once it is known to be new or this very run's.

        A bucket has no locks, and a killed run could release none. There the process that came last holds the folder,
        and an earlier one stops before it next writes.
        """
        require(
            self._is_new_or_a_run(),
            f"{self.path} holds files that are not a run's, or are a t5x run's or another network's. "
            "Choose a new MODEL_DIR.",
        )
        if is_in_bucket(self.path):
            self._check_same_run()
            write_text(self.path / _HOLDER, self._token)
            with tempfile.TemporaryDirectory() as logs:
                self.logs = Path(logs)
                yield
            return
        with lock_folder(self.path):
            self._check_same_run()
            yield

    def keep(self, vocabulary: Path | None, vocabulary_name: str, gin_text: str | None) -> None:
        """Stores a copy of the vocabulary file as `vocabulary_name`, and the gin text as `config.gin`.

        Either is skipped if it is None. A run that trains every weight keeps its vocabulary, so that it needs no base.
        """
        if vocabulary is not None:
            with atomic(self.path / vocabulary_name) as draft:
                shutil.copyfile(vocabulary, draft)
        if gin_text is not None:
            write_text(self.path / "config.gin", gin_text)

    def save(self, snapshot: Snapshot) -> None:
        """Writes a checkpoint of the snapshot and, if the folder is in a bucket, uploads the logs."""
        params, optimizer = snapshot.state
        groups = {_PARAMS: params, _OPTIMIZER: _numbered(optimizer), BEST: snapshot.best or params}
        progress = {"selection": dataclasses.asdict(snapshot.selection), "identity": self._identity}
        self._checkpoints.save(snapshot.step, groups, progress, self._check_still_held)
        if is_in_bucket(self.path):
            upload(self.logs, self.path / _LOGS)

    def has_checkpoint(self) -> bool:
        """Returns whether the run has saved any step."""
        return self._checkpoints.latest_step() is not None

    def stored_temperature(self) -> float:
        """Returns the temperature in the run's manifest, which `symtime calibrate` may have set, or 1 for a new run."""
        if self._manifest != MANIFEST:  # An encoder is never calibrated.
            return 1.0
        with contextlib.suppress(ModelError):  # A damaged manifest is written anew.
            return Manifest.read(self.path).temperature if self.has_checkpoint() else 1.0
        return 1.0

    def resume(self, initial: TrainState) -> Snapshot:
        """Returns the latest checkpoint or, if there is none, `initial` at step 0."""
        step = self._checkpoints.latest_step()
        if step is None:
            return Snapshot(0, initial)
        selection = Selection(**self._checkpoints.progress(step)["selection"])
        numbered = self._checkpoints.restore(step, _OPTIMIZER)
        leaves = [numbered[str(number)] for number in range(len(numbered))]
        optimizer = jax.tree.unflatten(jax.tree.structure(initial.optimizer), leaves)
        state = TrainState(self._checkpoints.restore(step, _PARAMS), optimizer)
        best = None if selection.best_step is None else self._checkpoints.restore(step, BEST)
        return Snapshot(step, state, selection, best)

    def _check_still_held(self) -> None:
        require(
            not is_in_bucket(self.path) or (self.path / _HOLDER).read_text() == self._token,
            f"Another process has begun to train in {self.path}, so this one stops. Give each its own MODEL_DIR.",
        )

    def _is_new_or_a_run(self) -> bool:
        names = {path.name for path in self.path.iterdir() if path.name[0] != "."} if self.path.is_dir() else set()
        is_run = self._manifest in names and WEIGHTS not in names and latest_t5x_checkpoint(self.path) is None
        return not self.path.is_file() and (not names or is_run)

    def _check_same_run(self) -> None:
        step = self._checkpoints.latest_step()
        if step is None:
            return
        stored = self._checkpoints.progress(step)["identity"]
        if "model" in stored:  # A field that a checkpoint does not name has its default.
            stored["model"] = dataclasses.asdict(ModelSpec()) | stored["model"]
        changed = [name for name, value in stored.items() if self._identity.get(name) != value]
        require(
            not changed,
            f"{self.path} holds a run that differs in {', '.join(changed)}. "
            "Choose a new MODEL_DIR, or go back to the settings in its config.gin.",
        )


def lock_folder(folder: Path) -> contextlib.ExitStack:
    """Makes a run's folder on a disk, and holds it against other processes until the result is closed."""
    folder.mkdir(parents=True, exist_ok=True)
    held = contextlib.ExitStack()
    try:
        held.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
    except filelock.Timeout as error:
        raise ConfigError(f"Another process is training in {folder}. Stop it, or choose another MODEL_DIR.") from error
    return held


def stored_revision(config: RunConfig, manifest: str, base_model: str) -> str | None:
    """Returns the commit of `base_model` that the run began with, so that it resumes on the same weights.

    `manifest` is the name of the run's manifest file. The result is None for a new run, or one on another base.
    """
    folder = as_path(config.model_dir)
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError):  # The run writes its manifest anew.
        if Checkpoints(folder).latest_step() is not None:
            stored = json.loads((folder / manifest).read_bytes())
            spec = stored.get("spec", stored)  # An encoder's manifest names its base at the top level.
            if spec["base_model"] == base_model:
                return stored.get("base_revision")
    return None


def _numbered(tree: Any) -> FlatParams:
    return {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(tree))}
