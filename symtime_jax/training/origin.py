"""Where a run's first weights come from, under either trainer: a base T5, and perhaps trained models."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax

from symtime_jax.core.errors import check_types, require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.paths import absolute, as_path
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.network import DURATION_MODEL, HEAD, ORDER_MODEL, SymTimeNetwork, t5_names
from symtime_jax.nn.params import FlatParams, flatten, prefixed, under
from symtime_jax.nn.reader import ReaderNetwork
from symtime_jax.nn.rules import has_parameters
from symtime_jax.weights.checkpoints import has_checkpoint
from symtime_jax.weights.hub import at_revision, revision_of
from symtime_jax.weights.pretrained import load_t5, read_architecture
from symtime_jax.weights.saved_model import Manifest, SavedModel

logger = logging.getLogger(__name__)


def absolute_if_folder(model: str) -> str:
    """A base in a folder must be found again from any working directory."""
    folder = as_path(model)
    return str(absolute(folder)) if folder.is_dir() else model


def with_absolute_base(spec: ModelSpec) -> ModelSpec:
    return dataclasses.replace(spec, base_model=absolute_if_folder(spec.base_model))


def inherited_spec(init_from: str | None, model_dir: str | None) -> ModelSpec | None:
    """The settings that a run in `model_dir` has from the model `init_from`, unless it chooses others.

    A run that resumes has its own, and no longer needs that model. It is None if there is no such model.
    """
    if not init_from:
        return None
    if model_dir and has_checkpoint(as_path(model_dir)) and SavedModel.is_at(as_path(model_dir)):
        return Manifest.read(as_path(model_dir)).spec
    return SavedModel.open(init_from).manifest.spec if SavedModel.is_at(init_from) else None


def inherited_setting(name: str, init_from: str | None, model_dir: str | None, default: Any = None) -> Any:
    """One field of the `inherited_spec`. If there is none, it is `default`, or else the default of `ModelSpec`."""
    if spec := inherited_spec(init_from, model_dir):
        return getattr(spec, name)
    return getattr(ModelSpec, name) if default is None else default


@dataclasses.dataclass(frozen=True)
class Origin:
    """An adapter goes on from an adapter on the same base. A full training goes on from any model, merged.

    Attributes:
        spec: The model to train.
        init_from: A trained model to start from. One T5 starts both of two.
        duration_init_from: A trained model for the duration T5 alone to start from, where there are two.
        seed: Fixes the weights that come from nowhere: a new adapter, and the head.
        base_revision: The base's commit on Hugging Face. Default: that of `init_from`, or the latest.
    """

    spec: ModelSpec
    init_from: str | None = None
    duration_init_from: str | None = None
    seed: int = 0
    base_revision: str | None = None

    def __post_init__(self) -> None:
        check_types(self)
        require(
            self.duration_init_from is None or not self.spec.shared,
            "duration_init_from needs a duration T5 of its own. Set ModelSpec.shared=False.",
        )

    def revision(self) -> str | None:
        """The commit of the base that it starts from, if that is on Hugging Face."""
        if self.base_revision or not self._needs_base():
            return self.base_revision
        pinned = {saved.manifest.base_revision for saved in self._earlier().values()} - {None}
        require(len(pinned) < 2, f"{self.init_from} and {self.duration_init_from} have two revisions of their base.")
        return pinned.pop() if pinned else revision_of(self.spec.base_model)

    def base(self) -> str:
        return at_revision(self.spec.base_model, self.revision())

    def architecture(self) -> Architecture:
        shapes = {str(saved.folder): saved.manifest.architecture for saved in self._earlier().values()}
        if self._needs_base():
            shapes[self.spec.base_model] = read_architecture(self.base(), not self.spec.reads_once)
        first, *others = set(shapes.values())
        require(not others, f"{' and '.join(shapes)} are T5s of different shapes. Start from models of one size.")
        return first

    def estimates(self) -> set[str]:
        """What the models that it starts from had labels for."""
        earlier = self._earlier()
        answering = {"distance": ORDER_MODEL, "duration": t5_names(self.spec)[-1]}
        return {
            estimate
            for estimate, name in answering.items()
            if name in earlier and estimate in earlier[name].manifest.estimates
        }

    def params(self, network: SymTimeNetwork | ReaderNetwork) -> FlatParams:
        """Every parameter. Two T5s may hold the very same array."""
        params: FlatParams = {}
        if self._needs_base():
            _, base = load_t5(self.base(), not self.spec.reads_once)
            for name in t5_names(self.spec):
                params |= prefixed(name, base)
        earlier = self._earlier()
        for saved in dict.fromkeys(earlier.values()):
            trained, theirs = saved.trained_params(), t5_names(saved.manifest.spec)
            t5s = {n: under(n, trained) for n in theirs} if self.spec.lora_rank else dict(saved.merged_t5s(trained))
            for name, source in {ORDER_MODEL: theirs[0], DURATION_MODEL: theirs[-1]}.items():
                if earlier.get(name) == saved:
                    params |= prefixed(name, t5s[source])
            if earlier.get(ORDER_MODEL) == saved and has_parameters(self.spec.rule):
                params |= prefixed(HEAD, under(HEAD, trained))
        return params | new_params(network, (network.smallest_inputs(),), set(params), self.seed)

    def _needs_base(self) -> bool:
        return bool(self.spec.lora_rank) or self.init_from is None

    def _earlier(self) -> dict[str, SavedModel]:
        """The trained model that starts each T5."""
        models = {ORDER_MODEL: self.init_from, DURATION_MODEL: self.duration_init_from or self.init_from}
        return {name: self._open(model) for name in t5_names(self.spec) if (model := models[name]) is not None}

    def _open(self, model: str) -> SavedModel:
        saved = SavedModel.open(model)
        ours, theirs = with_absolute_base(self.spec), saved.manifest.spec
        names = ["prompt", "shared"] if ours.shared else ["prompt"]
        if ours.lora_rank:
            names += ["base_model", "lora_rank", "lora_scale"]
        differences = [f"{n}={getattr(theirs, n)!r}" for n in names if getattr(theirs, n) != getattr(ours, n)]
        require(not differences, f"{model} has {', '.join(differences)}. Set the same in ModelSpec.")
        if theirs.story_in_duration and not ours.story_in_duration:
            _warn_of_lost_story(model)
        return saved


@functools.cache  # A run opens its origin more than once.
def _warn_of_lost_story(model: str) -> None:
    logger.warning("%s judges durations with the story. To keep that, set ModelSpec.story_in_duration=True.", model)


def new_params(network: nn.Module, inputs: Sequence[object], loaded: set[str], seed: int) -> FlatParams:
    """The adapter and the head. Under jit, the random weights that are not returned are never made."""

    def initialize(key: jax.Array) -> FlatParams:
        variables = network.init(key, *inputs, enable_dropout=False)
        return {path: value for path, value in flatten(nn.unbox(variables["params"])).items() if path not in loaded}

    return dict(jax.device_get(jax.jit(initialize)(jax.random.key(seed))))
