"""Opening a trained model (shipped, exported or a run), and exporting one."""

import dataclasses
import functools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.core.files import new_folder
from symtime_jax.core.paths import as_path, on_disk
from symtime_jax.core.spec import RULES_WITH_TIES
from symtime_jax.nn.network import HEAD, t5_names
from symtime_jax.nn.params import FlatParams, is_trainable, merge_lora, under
from symtime_jax.weights.checksum import checksum
from symtime_jax.weights.commits import is_finished
from symtime_jax.weights.hub import CONFIG, find_file
from symtime_jax.weights.huggingface import load_t5
from symtime_jax.weights.manifest import BEST, ENCODER_MANIFEST, MANIFEST, Manifest
from symtime_jax.weights.t5x_run import is_t5x_checkpoint, latest_t5x_checkpoint, read_t5x_params
from symtime_jax.weights.tensor_files import save_tensors

logger = logging.getLogger(__name__)

SHIPPED = Path(__file__).parents[1] / "models"
WEIGHTS, VOCABULARY = "weights.safetensors", "spiece.model"
_UNTRAINED = "symtime-large"


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model's folder, and the checkpoint that was asked for if it is a t5x run. Opening it reads no weights."""

    folder: Path
    manifest: Manifest
    t5x_checkpoint: Path | None = None

    @staticmethod
    def is_at(model: str | Path) -> bool:
        return (_locate(model)[0] / MANIFEST).exists()

    @classmethod
    def open(cls, model: str | Path) -> "SavedModel":
        """`model` is a shipped model's name, an exported folder, a run's folder or one checkpoint of a t5x run."""
        folder, checkpoint = _locate(model)
        if checkpoint and not is_finished(checkpoint):
            raise ModelError(f"{checkpoint} is not finished. Give {folder} for the latest checkpoint that is.")
        if (folder / MANIFEST).exists():
            return cls(folder, Manifest.read(folder), checkpoint or latest_t5x_checkpoint(folder))
        if (folder / ENCODER_MANIFEST).exists():
            raise ModelError(f"{folder} is a fine-tuned encoder, not a SymTime model. Give it to `symtime probe`.")
        if any((folder / name).exists() for name in (CONFIG, f"start/{CONFIG}")):
            raise ModelError(
                f"{folder} is in the layout of transformers. Convert a trained model with `symtime import`, "
                "or give a plain T5 as BASE_MODEL."
            )
        if str(model) == _UNTRAINED and not folder.exists():
            raise ModelError(
                f"{_UNTRAINED} is not trained yet. Use symtime-base, or train it on a GPU: see docs/reproducing.md."
            )
        cause = f"{folder} has no {MANIFEST}" if folder.is_dir() else f"There is no model {str(model)!r}"
        raise ModelError(f"{cause}. Use {', '.join(_shipped())}, a run's folder or a folder from `symtime export`.")

    def vocabulary(self) -> Path:
        """An adapter uses its base's vocabulary; a fully trained model keeps a copy, and needs no base."""
        return find_file(self.manifest.base if self.manifest.spec.lora_rank else str(self.folder), VOCABULARY)

    def trained_params(self) -> FlatParams:
        """What training changed: the adapter or every weight, and the head."""
        params, spec = self._read_params(), self.manifest.spec
        parts = {*t5_names(spec), HEAD} if spec.rule in RULES_WITH_TIES else set(t5_names(spec))
        ranks = {value.shape[-1] for path, value in params.items() if path.endswith("/lora_up")} or {0}
        if {path.partition("/")[0] for path in params} != parts or ranks != {spec.lora_rank}:
            raise ModelError(f"The weights in {self.folder} do not fit its {MANIFEST}. Restore the one they came with.")
        return params

    def _read_params(self) -> FlatParams:
        if (self.folder / WEIGHTS).exists():
            return _read_weights(self.folder / WEIGHTS)
        if self.t5x_checkpoint is not None:
            return read_t5x_params(self.t5x_checkpoint, lambda path: is_trainable(path, self.manifest.spec))
        from symtime_jax.weights.checkpoints import Checkpoints  # Orbax takes a second to import.

        checkpoints = Checkpoints(self.folder)
        step = checkpoints.latest_step()
        if step is None:
            raise ModelError(f"{self.folder} has neither {WEIGHTS} nor a checkpoint. Let its training save one first.")
        return checkpoints.restore(step, BEST)

    def merged_t5s(self, trained: FlatParams) -> Iterator[tuple[str, FlatParams]]:
        """Each T5's name and plain weights, with its adapter merged in."""
        spec = self.manifest.spec
        for name in t5_names(spec):
            if not spec.lora_rank:
                yield name, under(name, trained)
                continue
            architecture, base = load_t5(self.manifest.base)
            if architecture != self.manifest.architecture:
                raise ModelError(
                    f"{spec.base_model} is not the T5 that {self.folder} was trained on. "
                    f"Set base_model in its {MANIFEST} to that one."
                )
            merge_lora(base, under(name, trained), spec.lora_scale)
            yield name, base

    def export(self, destination: str | Path) -> None:
        """Writes a compact folder: adapters in 16 bits, and nothing of the optimiser."""
        with new_folder(as_path(destination), (MANIFEST,)) as draft:
            write_model(draft, self.manifest, self.trained_params())
            if not self.manifest.spec.lora_rank:
                shutil.copyfile(self.vocabulary(), draft / VOCABULARY)


def write_model(folder: Path, manifest: Manifest, params: FlatParams) -> None:
    params = {
        path: np.ascontiguousarray(value, np.float16 if "/lora_" in path else np.float32)
        for path, value in params.items()
    }
    manifest.write(folder)
    save_tensors(folder / WEIGHTS, params, {"checksum": checksum(params)}, like=folder / MANIFEST)


def _shipped() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def _locate(model: str | Path) -> tuple[Path, Path | None]:
    """The folder that should hold the manifest, and the t5x checkpoint in it if `model` names one."""
    path = as_path(model)
    if model in _shipped():
        if (path / MANIFEST).exists() and path.resolve() != SHIPPED.resolve() / model:
            _warn_of_namesake(path.resolve())
        path = SHIPPED / model
    is_checkpoint = is_t5x_checkpoint(path) and path.is_dir() and not (path / MANIFEST).exists()
    return (path.parent, path) if is_checkpoint else (path, None)


@functools.cache  # A command opens its model more than once.
def _warn_of_namesake(folder: Path) -> None:
    logger.warning("Using the shipped %s, not the folder of that name here. For that, write ./%s.", *[folder.name] * 2)


def _read_weights(path: Path) -> FlatParams:
    try:
        with safetensors.safe_open(on_disk(path), framework="numpy") as file:
            params = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if checksum(params) != (file.metadata() or {}).get("checksum"):
                raise ValueError("its checksum differs")
    except (safetensors.SafetensorError, ValueError) as error:
        raise ModelError(f"{path} is damaged ({first_line(error)}). Export or install the model again.") from error
    return params
