"""A whole model as folders that transformers loads: one T5, or a `start` and a `duration` T5 as Zhou et al. have it."""

import dataclasses
import json
import logging
import shutil
from pathlib import Path

import numpy as np

from symtime_jax.core.errors import ModelError
from symtime_jax.core.rules import find_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.files import new_folder, read_stored, write_text
from symtime_jax.io.paths import as_path, on_disk
from symtime_jax.nn.params import FlatParams, prefixed
from symtime_jax.nn.rules import TIE_GAIN
from symtime_jax.nn.values import DURATION_MODEL, HEAD, ORDER_MODEL
from symtime_jax.weights.hub import CONFIG, find_file
from symtime_jax.weights.pretrained import load_t5, read_config, save_t5
from symtime_jax.weights.saved_model import MANIFEST, VOCABULARY, Manifest, SavedModel, check_temperature, write_model

logger = logging.getLogger(__name__)

_SUBFOLDERS = {ORDER_MODEL: "start", DURATION_MODEL: "duration"}
_NOTE = "symtime"  # The key in config.json that holds what transformers has no place for.
_NOTE_VERSION = 1
_TIES = f"{HEAD}/ties"
_AUTHORS_BASE = "google-t5/t5-large"
_VOCABULARY_SOURCE = "google-t5/t5-small"  # Every English T5 has the same one.


@dataclasses.dataclass(frozen=True)
class _Note:
    """What an export keeps in config.json under the key `symtime`, so that it can be imported as the same model."""

    spec: ModelSpec
    estimates: tuple[str, ...]
    tie_logits: tuple[float, float, float, float, float, float, float] | None
    temperature: float = 1.0
    both_ways: bool = False

    def __post_init__(self) -> None:
        check_temperature(self.temperature)


def export_to_transformers(saved: SavedModel, destination: str | Path) -> None:
    """Writes a model to `destination` in the layout of transformers, with its adapters merged into the weights."""
    manifest = saved.manifest
    if manifest.spec.reads_once:
        raise ModelError("transformers has no place for a read-once model's heads. Use the format `symtime`.")
    if find_rule(manifest.spec.rule).parameters.keys() - {"ties"}:
        raise ModelError("transformers has no place for the parameters of your rule. Use the format `symtime`.")
    if manifest.spec.layers_apart:
        logger.warning(
            "This model reads a story apart in its lowest %d layers, and transformers reads it with the question, so "
            "some of its answers there will differ. `symtime import` restores the exact model.",
            manifest.spec.layers_apart,
        )
    with new_folder(as_path(destination), (CONFIG,)) as draft:
        trained = saved.trained_params()
        note = {
            "format_version": _NOTE_VERSION,
            "spec": dataclasses.asdict(dataclasses.replace(manifest.spec, lora_rank=0)),
            "estimates": manifest.estimates,
            "temperature": manifest.temperature,
            "both_ways": manifest.both_ways,
            "tie_logits": (TIE_GAIN * np.asarray(trained[_TIES])).tolist() if _TIES in trained else None,
        }
        for name, params in saved.merged_t5s(trained):
            folder = draft if manifest.spec.shared else draft / _SUBFOLDERS[name]
            save_t5(folder, manifest.architecture, params, **{_NOTE: note})
            shutil.copyfile(saved.vocabulary(), folder / VOCABULARY)
            tokenizer = {"tokenizer_class": "T5Tokenizer", "model_max_length": manifest.spec.window}
            write_text(folder / "tokenizer_config.json", json.dumps(tokenizer, indent=2) + "\n")


def import_from_transformers(source: str | Path, destination: str | Path) -> Manifest:
    """Converts a model in the layout of transformers into a SymTime folder at `destination`, and returns its manifest.

    A `source` that this package did not export is taken to be one of Zhou et al.'s models: SymTime if it has two T5s,
    and PatternTime if it has one.
    """
    folders = _t5_folders(as_path(source))
    with new_folder(as_path(destination), (MANIFEST,)) as draft:
        note = _describe(folders)
        params: FlatParams = {_TIES: np.array(note.tie_logits, np.float32) / TIE_GAIN} if note.tie_logits else {}
        architectures = set()
        for name, folder in folders.items():
            architecture, t5 = load_t5(str(folder))
            architectures.add(architecture)
            params |= prefixed(name, t5)
        if len(architectures) > 1:
            raise ModelError(f"The two T5s in {source} differ in shape. Use the two folders of one model.")
        manifest = Manifest(note.spec, architecture, note.estimates, note.temperature, both_ways=note.both_ways)
        own = folders[ORDER_MODEL] / VOCABULARY
        shutil.copyfile(on_disk(own) if own.exists() else find_file(_VOCABULARY_SOURCE, VOCABULARY), draft / VOCABULARY)
        write_model(draft, manifest, params)
    return manifest


def _t5_folders(source: Path) -> dict[str, Path]:
    if (source / CONFIG).is_file():
        return {ORDER_MODEL: source}
    folders = {name: source / subfolder for name, subfolder in _SUBFOLDERS.items()}
    for folder in folders.values():
        if not (folder / CONFIG).is_file():
            raise ModelError(
                f"There is neither {source / CONFIG} nor {folder / CONFIG}. "
                "Give one T5's folder, or the folder that holds `start` and `duration`."
            )
    return folders


def _describe(folders: dict[str, Path]) -> _Note:
    """Returns the note that was exported with these T5s, or one that describes the authors' models if there is none."""
    first = folders[ORDER_MODEL]
    has_one_t5 = len(folders) == 1
    if _NOTE not in read_config(str(first)):
        rule = "direct" if has_one_t5 else "paper"
        estimates = ("distance",) if has_one_t5 else ("distance", "duration")
        spec = ModelSpec(_AUTHORS_BASE, "paper", rule, shared=has_one_t5, lora_rank=0, story_in_duration=True)
        return _Note(spec, estimates, tie_logits=None)
    note = read_stored(first / CONFIG, _Note, _NOTE_VERSION, "Export it again.", pick=lambda config: config[_NOTE])
    if note.spec.shared and not has_one_t5:
        raise ModelError(f"{first} is a whole model. Give that folder alone.")
    if has_one_t5 and not note.spec.shared:
        raise ModelError(f"{first} is one of two T5s. Give the folder that holds `start` and `duration`.")
    return note
