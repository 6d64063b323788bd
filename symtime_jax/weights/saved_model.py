"""Opening and exporting trained models: `SavedModel` for SymTime, and `EncoderRun` for an entailment encoder."""

import contextlib
import dataclasses
import functools
import logging
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors

from symtime_jax.core.errors import ModelError, first_line, require
from symtime_jax.core.examples import BILSTM, TRANSFORMER
from symtime_jax.core.rules import find_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.files import new_folder, read_stored, write_stored
from symtime_jax.io.paths import as_path, on_disk
from symtime_jax.nn.config import Architecture, RobertaArchitecture
from symtime_jax.nn.params import FlatParams, is_trainable, merge_lora, prefixed, under
from symtime_jax.nn.values import HEAD, t5_names
from symtime_jax.weights.checkpoints import (
    PREFIX,
    BestCheckpoint,
    Checkpoints,
    checksum,
    is_finished,
    is_t5x_checkpoint,
    latest_t5x_checkpoint,
    read_t5x_params,
)
from symtime_jax.weights.hub import CONFIG, at_revision, find_file, save_tensors, weight_files
from symtime_jax.weights.pretrained import TOKENIZER, ReadPart, load_roberta, open_t5

logger = logging.getLogger(__name__)


FORMAT_VERSION = 1
MANIFEST, ENCODER_MANIFEST = "symtime.json", "encoder.json"
_SCHEDULE = "schedule.json"
BEST = "best"  # The checkpoint group that holds the weights chosen on dev.
_LOWEST_TEMPERATURE = 0.01  # Far below this, both probabilities round to 0.

SHIPPED = Path(__file__).parent / "shipped"
WEIGHTS, ENTRY_HEADS, VOCABULARY = "weights.safetensors", "entries.safetensors", "spiece.model"
# A versioned name means the same weights in every release. Earlier versions have folders of their own.
_LATEST_VERSIONS = {
    "symtime-base-v3": "symtime-base",
    "symtime-large-v1": "symtime-large",
    "symtime-reader-v1": "symtime-reader",  # Version 2 has the same weights, and the heads of a chronology beside them.
    "symtime-reader-v2": "symtime-reader",
    "symtime-reader-large-v1": "symtime-reader-large",
    "symtime-zero-shot-v1": "symtime-zero-shot",
}

ENCODER_FORMAT_VERSION = 2  # Version 1 has no base_revision.
ENCODER = "encoder"
WORD_VECTORS = f"{ENCODER}/embedding"


def check_temperature(temperature: float) -> None:
    """Rejects a stored temperature that is too low or not finite. The message completes one that names the file."""
    require(_LOWEST_TEMPERATURE <= temperature < math.inf, f"its temperature is {temperature}")


@dataclasses.dataclass(frozen=True)
class Manifest:
    """A model's description.

    Attributes:
        spec: Its base model, prompt and rule.
        architecture: The shape of its T5s.
        estimates: Which of `distance` and `duration` it had labels for. The others are never reported.
        temperature: What the log-odds of before against after are divided by, to calibrate them.
        base_revision: The commit of the base on Hugging Face that an adapter belongs to, where that is known.
        both_ways: Whether it learnt from swapped pairs, and so is asked about two starts from either side.
    """

    spec: ModelSpec
    architecture: Architecture
    estimates: tuple[str, ...]
    temperature: float = 1.0
    base_revision: str | None = None
    both_ways: bool = False

    def __post_init__(self) -> None:
        check_temperature(self.temperature)

    @property
    def base(self) -> str:
        """The base model's name or folder, pinned to `base_revision` where that is known."""
        return at_revision(self.spec.base_model, self.base_revision)

    def check_base(self, found: Architecture, folder: Path) -> None:
        """Raises `ModelError` if the base model now has another shape than the model in `folder` was trained on."""
        if found != self.architecture:
            raise ModelError(
                f"{self.spec.base_model} is not the T5 that {folder} was trained on. "
                f"Set base_model in its {MANIFEST} to that one."
            )

    def write(self, folder: Path) -> None:
        """Writes this manifest to `symtime.json` in the folder."""
        write_stored(folder / MANIFEST, dataclasses.asdict(self), FORMAT_VERSION)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Reads the manifest from `symtime.json` in the folder."""
        return read_stored(folder / MANIFEST, cls, FORMAT_VERSION)


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model's folder, and the checkpoint that was asked for if it is a t5x run. Opening it reads no weights."""

    folder: Path
    manifest: Manifest
    t5x_checkpoint: Path | None = None

    @staticmethod
    def is_at(model: str | Path) -> bool:
        """Returns whether `model`, given as for `open`, leads to a folder with a manifest."""
        return (_locate(model)[0] / MANIFEST).exists()

    @classmethod
    def open(cls, model: str | Path) -> "SavedModel":
        """Finds a model and reads its manifest, or raises a `ModelError` that says what was found instead.

        `model` is a shipped model's name, an exported folder, a run's folder or one checkpoint of a t5x run.
        """
        folder, checkpoint = _locate(model)
        if checkpoint and not is_finished(checkpoint):
            raise ModelError(f"{checkpoint} is not finished. Give {folder} for a checkpoint that is.")
        if (folder / MANIFEST).exists():
            return cls(folder, Manifest.read(folder), checkpoint or _chosen_checkpoint(folder))
        if (folder / ENCODER_MANIFEST).exists():
            raise ModelError(f"{folder} is a fine-tuned encoder, not a SymTime model. Give it to `symtime probe`.")
        if any((folder / name).exists() for name in (CONFIG, f"start/{CONFIG}")):
            raise ModelError(
                f"{folder} is in the layout of transformers. Convert a trained model with `symtime import`, "
                "or give a plain T5 as BASE_MODEL."
            )
        cause = f"{folder} has no {MANIFEST}" if folder.is_dir() else f"There is no model {str(model)!r}"
        raise ModelError(f"{cause}. Use {', '.join(_shipped())}, a run's folder or a folder from `symtime export`.")

    def vocabulary(self) -> Path:
        """Returns the vocabulary file: the base model's for an adapter, and its own copy for a fully trained model."""
        return find_file(self.manifest.base if self.manifest.spec.lora_rank else str(self.folder), VOCABULARY)

    def trained_params(self) -> FlatParams:
        """Reads the parameters that training changed: the adapter or every weight, and the head."""
        params, spec = self._read_params(), self.manifest.spec
        expected_parts = {*t5_names(spec), HEAD} if find_rule(spec.rule).parameters else set(t5_names(spec))
        parts = {path.partition("/")[0] for path in params}
        ranks = {value.shape[-1] for path, value in params.items() if path.endswith("/lora_up")} or {0}
        if parts != expected_parts or ranks != {spec.lora_rank}:
            raise ModelError(f"The weights in {self.folder} do not fit its {MANIFEST}. Restore the one they came with.")
        return params

    def _read_params(self) -> FlatParams:
        if (self.folder / WEIGHTS).exists():
            return read_weights(self.folder / WEIGHTS)
        if self.t5x_checkpoint is not None:
            return read_t5x_params(self.t5x_checkpoint, lambda path: is_trainable(path, self.manifest.spec))
        checkpoints = Checkpoints(self.folder)
        step = checkpoints.latest_step()
        if step is None:
            raise ModelError(f"{self.folder} has neither {WEIGHTS} nor a checkpoint. Let its training save one first.")
        return checkpoints.restore(step, BEST)

    def merged_t5s(self, trained: FlatParams) -> Iterator[tuple[str, FlatParams]]:
        """Yields each T5's name and weights, with its adapter merged in. `trained` is from `trained_params`."""
        for name in t5_names(self.manifest.spec):
            with self.merging(under(name, trained)) as readers:
                merged = {path: read(()) for path, read in readers.items()}
            yield name, merged

    @contextlib.contextmanager
    def merging(self, trained: FlatParams) -> Iterator[dict[str, ReadPart]]:
        """Yields, for each parameter of one T5, a function that reads it with the adapter merged in.

        `trained` has that T5's trained parameters, without its name in their paths. Each function reads the whole
        parameter if it is given `()`, and layer n of it if it is given `(n,)`.
        """
        spec = self.manifest.spec
        if not spec.lora_rank:
            yield {path: value.__getitem__ for path, value in trained.items()}
            return
        with open_t5(self.manifest.base, with_decoder=not spec.reads_once) as (architecture, readers):
            self.manifest.check_base(architecture, self.folder)

            def merged(path: str, index: tuple[int, ...]) -> np.ndarray:
                value, module = readers[path](index), path.removesuffix("kernel")
                adapter = {name: part[index] for name, part in trained.items() if name.startswith(module)}
                merge_lora({path: value}, adapter, spec.lora_scale)
                return value

            yield {path: functools.partial(merged, path) for path in readers}

    def fingerprint(self, trained: FlatParams) -> str:
        """Returns text that changes whenever the merged weights do, without reading the base model's weights."""
        manifest = self.manifest
        files = weight_files(manifest.base) if manifest.spec.lora_rank else []
        base = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return repr((manifest.spec, manifest.architecture, checksum(trained), base))

    def export(self, destination: str | Path) -> None:
        """Writes a compact folder: adapters in 16 bits, and nothing of the optimiser."""
        with new_folder(as_path(destination), (MANIFEST,)) as draft:
            write_model(draft, self.manifest, self.trained_params())
            if not self.manifest.spec.lora_rank:
                shutil.copyfile(self.vocabulary(), draft / VOCABULARY)
            if (self.folder / ENTRY_HEADS).exists():
                shutil.copyfile(on_disk(self.folder / ENTRY_HEADS), draft / ENTRY_HEADS)


def write_model(folder: Path, manifest: Manifest, params: FlatParams) -> None:
    """Writes a manifest and trained parameters into a folder. Adapters are stored in float16, the rest in float32."""
    params = {
        path: np.ascontiguousarray(value, np.float16 if "/lora_" in path else np.float32)
        for path, value in params.items()
    }
    manifest.write(folder)
    save_tensors(folder / WEIGHTS, params, {"checksum": checksum(params)}, like=folder / MANIFEST)


@dataclasses.dataclass(frozen=True)
class _Schedule:
    total_steps: int


def write_planned_steps(run: Path, total_steps: int) -> None:
    """Records in a t5x run's folder the step at which it is to end."""
    write_stored(run / _SCHEDULE, dataclasses.asdict(_Schedule(total_steps)), FORMAT_VERSION)


def _chosen_checkpoint(run: Path) -> Path | None:
    """Returns the checkpoint of a t5x run that is best on dev, or else its latest, or None if it has none.

    t5x saves a checkpoint before its first step, which an early crash leaves as the latest. That one is refused.
    """
    checkpoint = latest_t5x_checkpoint(run)
    if checkpoint is None:
        return None
    step = int(checkpoint.name.removeprefix(PREFIX))
    if step == 0:
        raise ModelError(
            f"{run} has learnt nothing: its only checkpoint is from before the first step. "
            f"Run its training again, or give {checkpoint} for the weights that it starts from."
        )
    if (run / _SCHEDULE).exists():
        _warn_if_unfinished(str(run), step, read_stored(run / _SCHEDULE, _Schedule, FORMAT_VERSION).total_steps)
    best = BestCheckpoint.read(run)
    return run / f"{PREFIX}{best.step}" if best else checkpoint


@functools.cache  # A command opens its model more than once.
def _warn_if_unfinished(run: str, step: int, total_steps: int) -> None:
    if step < total_steps:
        logger.warning("%s is not finished: its latest checkpoint is of step %d of %d.", run, step, total_steps)


def _shipped() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def _locate(model: str | Path) -> tuple[Path, Path | None]:
    """Returns the folder that should hold the manifest, and the t5x checkpoint in it if `model` names one."""
    path = as_path(model)
    if isinstance(model, str):  # A `Path` never means a shipped model.
        name = _LATEST_VERSIONS.get(model, model)
        if name in _shipped():
            if (path / MANIFEST).exists() and path.resolve() != SHIPPED.resolve() / name:
                _warn_of_namesake(path.resolve())
            path = SHIPPED / name
    is_checkpoint = is_t5x_checkpoint(path) and path.is_dir() and not (path / MANIFEST).exists()
    return (path.parent, path) if is_checkpoint else (path, None)


@functools.cache  # A command opens its model more than once.
def _warn_of_namesake(folder: Path) -> None:
    name = folder.name
    logger.warning("Using the shipped %s, not the folder of that name here. For that, write ./%s.", name, name)


def read_weights(path: Path) -> FlatParams:
    """Reads a file of parameters, or raises `ModelError` if its checksum shows that it is damaged."""
    try:
        with safetensors.safe_open(on_disk(path), framework="numpy") as file:
            params = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if checksum(params) != (file.metadata() or {}).get("checksum"):
                raise ValueError("its checksum differs")
    except (safetensors.SafetensorError, ValueError) as error:
        raise ModelError(f"{path} is damaged ({first_line(error)}). Export or install the model again.") from error
    return params


@dataclasses.dataclass(frozen=True)
class EncoderRun:
    """The folder of a run that teaches entailment to RoBERTa, XLM-R or the BiLSTM, which `encoder.json` describes."""

    folder: Path
    base_model: str
    lora_rank: int
    lora_scale: float
    architecture: RobertaArchitecture
    network: str = TRANSFORMER
    base_revision: str | None = None

    @property
    def base(self) -> str:
        """The base model's name or folder, pinned to `base_revision` where that is known."""
        return at_revision(self.base_model, self.base_revision)

    @staticmethod
    def is_at(folder: Path) -> bool:
        """Returns whether the folder has an `encoder.json`."""
        return (folder / ENCODER_MANIFEST).is_file()

    @classmethod
    def open(cls, folder: Path) -> "EncoderRun":
        """Reads the run's description from `encoder.json` in the folder. It reads no weights."""
        return read_stored(
            folder / ENCODER_MANIFEST, cls, ENCODER_FORMAT_VERSION, pick=lambda f: f | {"folder": folder}
        )

    def write(self) -> None:
        """Writes the run's description to `encoder.json` in its folder."""
        fields = {name: value for name, value in dataclasses.asdict(self).items() if name != "folder"}
        write_stored(self.folder / ENCODER_MANIFEST, fields, ENCODER_FORMAT_VERSION)

    def vocabulary(self) -> Path:
        """Returns the tokeniser's file: the base model's for an adapter, and its own copy for a fully trained run."""
        return find_file(self.base if self.lora_rank else str(self.folder), TOKENIZER)

    def merged_encoder(self) -> FlatParams:
        """Returns the encoder's part of `merged_classifier`, without the classification head."""
        return under(ENCODER, self.merged_classifier())

    def merged_classifier(self) -> FlatParams:
        """Returns the whole network's weights from the step that did best on dev, with any adapter merged in."""
        checkpoints = Checkpoints(self.folder)
        step = checkpoints.latest_step()
        if step is None:
            raise ModelError(f"{self.folder} has no checkpoint. Let its training save one first.")
        trained = checkpoints.restore(step, BEST)
        if self.network == TRANSFORMER and not self.lora_rank:
            return trained
        architecture, base = load_roberta(self.base)
        if architecture != self.architecture:
            raise ModelError(
                f"{self.base_model} is not the encoder that {self.folder} was trained on. "
                f"Set base_model in its {ENCODER_MANIFEST} to that one."
            )
        if self.network == BILSTM:
            return trained | {WORD_VECTORS: prefixed(ENCODER, base)[WORD_VECTORS]}
        merge_lora(base, under(ENCODER, trained), self.lora_scale)
        return prefixed(ENCODER, base) | prefixed(HEAD, under(HEAD, trained))
