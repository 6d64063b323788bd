"""Where a run's first weights come from, under either trainer: a base T5, and perhaps trained models."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax

from symtime_jax.core.errors import check_types, require
from symtime_jax.core.rules import find_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.io.paths import absolute, as_path
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import FlatParams, flatten, prefixed, under
from symtime_jax.nn.reader import ReaderNetwork
from symtime_jax.nn.values import DURATION_MODEL, HEAD, ORDER_MODEL, t5_names
from symtime_jax.weights.checkpoints import has_checkpoint
from symtime_jax.weights.hub import at_revision, revision_of
from symtime_jax.weights.pretrained import load_t5, read_architecture
from symtime_jax.weights.saved_model import Manifest, SavedModel

logger = logging.getLogger(__name__)


def absolute_if_folder(model: str) -> str:
    """Returns a folder's absolute path, so that it is found from any working directory. A name is left as it is."""
    folder = as_path(model)
    return str(absolute(folder)) if folder.is_dir() else model


def with_absolute_base(spec: ModelSpec) -> ModelSpec:
    """Returns `spec` with an absolute path for its base model, if that is a folder."""
    return dataclasses.replace(spec, base_model=absolute_if_folder(spec.base_model))


def inherited_spec(init_from: str | None, model_dir: str | None) -> ModelSpec | None:
    """Returns the settings that a run in `model_dir` takes by default from the model `init_from`.

    A run that resumes reads them from its own folder, and no longer needs that model.
    The result is None if `init_from` is empty, or if neither place holds a model.
    """
    if not init_from:
        return None
    if model_dir and has_checkpoint(as_path(model_dir)) and SavedModel.is_at(as_path(model_dir)):
        return Manifest.read(as_path(model_dir)).spec
    return SavedModel.open(init_from).manifest.spec if SavedModel.is_at(init_from) else None


def inherited_setting(name: str, init_from: str | None, model_dir: str | None, default: Any = None) -> Any:
    """Returns the field `name` of the `inherited_spec`.

    If there is no such spec, it returns `default` or, if that is None, the default of `ModelSpec`.
    """
    if spec := inherited_spec(init_from, model_dir):
        return getattr(spec, name)
    return getattr(ModelSpec, name) if default is None else default


@dataclasses.dataclass(frozen=True)
class Origin:
    """Finds, checks and loads the weights that a run starts from.

    A run that trains an adapter can only go on from an adapter on the same base. A run that trains every weight can
    go on from any model, whose adapter is then merged into its weights.

    Attributes:
        spec: The model to train.
        init_from: A trained model to start from. A model with separate order and duration T5s can start from a
            shared one. The reverse is not possible.
        duration_init_from: A trained model that only the duration T5 starts from, where the T5s are separate.
        seed: The seed of the weights that are drawn at random: a new adapter, and the head.
        base_revision: The base's commit on Hugging Face. By default it is the one `init_from` used, or the latest.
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
        """Returns the base model's commit on Hugging Face, or None if the base is a folder or is not needed."""
        if self.base_revision or not self._needs_base():
            return self.base_revision
        pinned = {saved.manifest.base_revision for saved in self._earlier().values()} - {None}
        require(len(pinned) < 2, f"{self.init_from} and {self.duration_init_from} have two revisions of their base.")
        return pinned.pop() if pinned else revision_of(self.spec.base_model)

    def base(self) -> str:
        """Returns the name to load the base model by, pinned to its revision where it has one."""
        return at_revision(self.spec.base_model, self.revision())

    def architecture(self) -> Architecture:
        """Returns the shape of the T5s to start from, or raises `ConfigError` if their shapes differ."""
        shapes = {str(saved.folder): saved.manifest.architecture for saved in self._earlier().values()}
        if self._needs_base():
            shapes[self.spec.base_model] = read_architecture(self.base(), not self.spec.reads_once)
        first, *others = set(shapes.values())
        require(not others, f"{' and '.join(shapes)} are T5s of different shapes. Start from models of one size.")
        return first

    def estimates(self) -> set[str]:
        """Returns which of `distance` and `duration` the models to start from had labels for."""
        earlier = self._earlier()
        answering = {"distance": ORDER_MODEL, "duration": t5_names(self.spec)[-1]}
        return {
            estimate
            for estimate, name in answering.items()
            if name in earlier and estimate in earlier[name].manifest.estimates
        }

    def params(self, network: SymTimeNetwork | ReaderNetwork) -> FlatParams:
        """Returns the first value of every parameter of `network`. Two T5s may hold the very same array.

        Trained models override the base, and whatever neither has is drawn at random.
        """
        params: FlatParams = {}
        if self._needs_base():
            _, base = load_t5(self.base(), not self.spec.reads_once)
            for name in t5_names(self.spec):
                params |= prefixed(name, base)
        earlier = self._earlier()
        for saved in dict.fromkeys(earlier.values()):
            trained = saved.trained_params()
            their_names = t5_names(saved.manifest.spec)
            if self.spec.lora_rank:
                their_t5s = {name: under(name, trained) for name in their_names}
            else:
                their_t5s = dict(saved.merged_t5s(trained))
            # If the trained model has one shared T5, its first and its last are the same.
            for our_name, their_name in ((ORDER_MODEL, their_names[0]), (DURATION_MODEL, their_names[-1])):
                if earlier.get(our_name) == saved:
                    params |= prefixed(our_name, their_t5s[their_name])
            if earlier.get(ORDER_MODEL) == saved and self._shares_head_with(saved.manifest.spec):
                params |= prefixed(HEAD, under(HEAD, trained))
        return params | new_params(network, (network.smallest_inputs(),), set(params), self.seed)

    def _shares_head_with(self, theirs: ModelSpec) -> bool:
        """Whether one rule is the other or a part of it, and both have the same parameters. Else the head is new."""
        ours, their_rule = find_rule(self.spec.rule), find_rule(theirs.rule)
        are_related = self.spec.rule in (theirs.rule, *their_rule.parts) or theirs.rule in ours.parts
        return are_related and ours.parameters.keys() == their_rule.parameters.keys()

    def _needs_base(self) -> bool:
        return bool(self.spec.lora_rank) or self.init_from is None

    def _earlier(self) -> dict[str, SavedModel]:
        """Returns the trained model that each T5 starts from, by the T5's name, for those that have one."""
        models = {ORDER_MODEL: self.init_from, DURATION_MODEL: self.duration_init_from or self.init_from}
        earlier = {}
        for name in t5_names(self.spec):
            model = models[name]
            if model is not None:
                earlier[name] = self._open(model)
        return earlier

    def _open(self, model: str) -> SavedModel:
        """Opens a trained model, and refuses it if this run cannot go on from its settings."""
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
    """Returns random first values for the parameters that were not loaded, such as a new adapter and the head.

    It runs under jit, so the random weights that are not returned are never made.

    Args:
        network: The network to initialise.
        inputs: Any arguments that the network can be called with.
        loaded: The paths of the parameters that have values already.
        seed: The seed of the random values.
    """

    def initialize(key: jax.Array) -> FlatParams:
        variables = network.init(key, *inputs, enable_dropout=False)
        return {path: value for path, value in flatten(nn.unbox(variables["params"])).items() if path not in loaded}

    return dict(jax.device_get(jax.jit(initialize)(jax.random.key(seed))))
