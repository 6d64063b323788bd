"""The folder of a run that teaches entailment to RoBERTa, XLM-R or the BiLSTM, which `encoder.json` describes."""

import dataclasses
import json
from pathlib import Path

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.core.files import write_text
from symtime_jax.core.spec import BILSTM, TRANSFORMER
from symtime_jax.nn.config import RobertaArchitecture
from symtime_jax.nn.network import HEAD
from symtime_jax.nn.params import FlatParams, merge_lora, prefixed, under
from symtime_jax.weights.hub import at_revision, find_file
from symtime_jax.weights.manifest import BEST, ENCODER_MANIFEST, check_version
from symtime_jax.weights.roberta import TOKENIZER, load_roberta

FORMAT_VERSION = 2  # Version 1 has no base_revision.
ENCODER = "encoder"
WORD_VECTORS = f"{ENCODER}/embedding"


@dataclasses.dataclass(frozen=True)
class EncoderRun:
    folder: Path
    base_model: str
    lora_rank: int
    lora_scale: float
    architecture: RobertaArchitecture
    network: str = TRANSFORMER
    base_revision: str | None = None

    @property
    def base(self) -> str:
        return at_revision(self.base_model, self.base_revision)

    @staticmethod
    def is_at(folder: Path) -> bool:
        return (folder / ENCODER_MANIFEST).is_file()

    @classmethod
    def open(cls, folder: Path) -> "EncoderRun":
        path = folder / ENCODER_MANIFEST
        try:
            fields = dict(json.loads(path.read_text(encoding="utf-8")))
            check_version(folder, fields.pop("format_version"), FORMAT_VERSION)
            return cls(folder, architecture=RobertaArchitecture(**fields.pop("architecture")), **fields)
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} is damaged ({first_line(error)}). Restore it from a copy.") from error

    def write(self) -> None:
        fields = {name: value for name, value in dataclasses.asdict(self).items() if name != "folder"}
        text = json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2)
        write_text(self.folder / ENCODER_MANIFEST, text + "\n")

    def vocabulary(self) -> Path:
        """An adapter uses its base's vocabulary; a fully trained encoder keeps a copy, and needs no base."""
        return find_file(self.base if self.lora_rank else str(self.folder), TOKENIZER)

    def merged_encoder(self) -> FlatParams:
        return under(ENCODER, self.merged_classifier())

    def merged_classifier(self) -> FlatParams:
        """The plain weights of the step that dev chose."""
        from symtime_jax.weights.checkpoints import Checkpoints  # Orbax takes a second to import.

        checkpoints = Checkpoints(self.folder)
        if (step := checkpoints.latest_step()) is None:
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
