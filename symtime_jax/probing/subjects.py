"""The encoders that can be probed, behind one interface."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symtime_jax.core.errors import ModelError
from symtime_jax.core.paths import as_path
from symtime_jax.core.spec import TRANSFORMER, ModelSpec
from symtime_jax.data.word_pieces import RobertaPieces, T5Pieces, WordPieces
from symtime_jax.nn.config import Architecture, RobertaArchitecture, RobertaConfig, T5Config
from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.roberta import Roberta
from symtime_jax.nn.t5 import T5, encoder_layers
from symtime_jax.weights.encoder_run import EncoderRun
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.huggingface import load_t5
from symtime_jax.weights.roberta import MODEL_TYPES, TOKENIZER, load_roberta
from symtime_jax.weights.saved_model import VOCABULARY, SavedModel
from symtime_jax.weights.tensor_files import read_any_config

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


@dataclasses.dataclass(frozen=True)
class Subject:
    """An encoder with its weights in memory."""

    architecture: Architecture | RobertaArchitecture
    params: FlatParams
    pieces: WordPieces

    @property
    def window(self) -> int:
        return self.architecture.window if isinstance(self.architecture, RobertaArchitecture) else ModelSpec.window


def layer_outputs(
    architecture: Architecture | RobertaArchitecture,
    dtype: str,
    params: dict[str, Any],
    tokens: Int[Array, "B T"],
    segments: Int[Array, "B T"],
) -> Float[Array, "L B T D"]:
    if isinstance(architecture, Architecture):
        return encoder_layers(T5(T5Config(architecture, dtype=dtype)), params, tokens, segments)
    return Roberta(RobertaConfig(architecture, dtype=dtype)).bind({"params": params})(tokens, segments)[1]


def find_subject(model: str) -> Callable[[], Subject]:
    """Checks a model's name now, and returns what loads it, so that a slip is found before hours of other work.

    `model` is a RoBERTa, XLM-R or T5 in the layout of transformers, an encoder's run, or a SymTime model.
    """
    if (folder := as_path(model)).is_dir():
        model = str(folder)
    if EncoderRun.is_at(folder):
        if (run := EncoderRun.open(folder)).network != TRANSFORMER:
            raise ModelError(f"{folder} is a {run.network} run, which has no layers to probe. Give a transformer's.")
        return functools.partial(_fine_tuned, run)
    if SavedModel.is_at(model):
        return functools.partial(_symtime, SavedModel.open(model))
    kind = read_any_config(model)["model_type"]
    if kind == "t5":
        return lambda: _t5(*load_t5(model), find_file(model, VOCABULARY))
    if kind in MODEL_TYPES:
        return lambda: Subject(*load_roberta(model), RobertaPieces(find_file(model, TOKENIZER)))
    raise ModelError(f"{model} is a {kind!r} model. Probe one of type: {', '.join(MODEL_TYPES)}, t5.")


def _fine_tuned(run: EncoderRun) -> Subject:
    return Subject(run.architecture, run.merged_encoder(), RobertaPieces(run.vocabulary()))


def _symtime(saved: SavedModel) -> Subject:
    """Of two T5s, the first orders the events."""
    _, params = next(saved.merged_t5s(saved.trained_params()))
    return _t5(saved.manifest.architecture, params, saved.vocabulary())


def _t5(architecture: Architecture, params: FlatParams, vocabulary: Path) -> Subject:
    encoder = {path: value for path, value in params.items() if not path.startswith("decoder/")}
    return Subject(architecture, encoder, T5Pieces(vocabulary))
