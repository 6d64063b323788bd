"""What a kind of model brings to a run: its first weights, its batches, its dev scores and its calibration."""

import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from symtime_jax.nn.params import FlatParams
from symtime_jax.training.config import TrainConfig
from symtime_jax.training.frozen_layers import Batch, FrozenLayers
from symtime_jax.training.loop import resume
from symtime_jax.training.run_folder import RunFolder, Snapshot, stored_revision
from symtime_jax.training.steps import BaseStepper, Stepper, load_start
from symtime_jax.weights.hub import at_revision, find_file
from symtime_jax.weights.saved_model import MANIFEST, VOCABULARY, Manifest


class Started(NamedTuple):
    """A run whose weights are on the devices.

    Attributes:
        stepper: The compiled training and evaluation steps.
        snapshot: The run's latest checkpoint or, for a new run, its first weights at step 0.
        prepare: Makes batches ready for the stepper, by passing them through any frozen layers.
    """

    stepper: BaseStepper[Any, Any]
    snapshot: Snapshot
    prepare: Callable[[Iterable[Batch]], Iterator[Batch]] = iter


class Objective(abc.ABC):
    """One kind of model with its training data. The trainer runs any subclass through the same loop.

    Attributes:
        manifest_name: The file that marks a folder as a run of this kind.
        fingerprint: A digest of the data, so that a run cannot resume on other data.
    """

    manifest_name: str
    fingerprint: str

    @abc.abstractmethod
    def start(self, folder: RunFolder, gin_text: str | None) -> Started:
        """Writes what describes the model into the claimed `folder`, and loads the weights."""

    @abc.abstractmethod
    def batches(self, first_step: int) -> Iterator[Batch]:
        """Returns the endless stream of training batches, from `first_step` on."""

    @abc.abstractmethod
    def dev_batches(self) -> Iterator[Batch]:
        """Returns the batches of one pass over the dev set. There are none if the run has no dev set."""

    @abc.abstractmethod
    def score(self, stepper: Any, params: FlatParams, batches: Sequence[Batch]) -> dict[str, float]:
        """Returns the `accuracy` in percent and the mean `loss` of these parameters on the dev batches."""

    def calibration(self, stepper: Any, params: FlatParams, batches: Sequence[Batch]) -> Callable[[Path], None]:
        """Returns a function that stores the model's temperature in the run's folder. By default it stores nothing.

        The trainer frees the stepper before it calls that function, which may therefore load the model again.
        """
        return lambda folder: None


class SymTimeObjective(Objective):
    """What the two forms of SymTime share: a base T5, a manifest, and perhaps frozen layers.

    Attributes:
        estimates: Which of `distance` and `duration` have labels in the data.
        vocabulary: The base model's vocabulary file.
    """

    manifest_name = MANIFEST
    estimates: set[str]

    def __init__(self, config: TrainConfig) -> None:
        self._config = config
        self._revision = stored_revision(config, MANIFEST, config.model.base_model) or config.origin().revision()
        self.vocabulary = find_file(at_revision(config.model.base_model, self._revision), VOCABULARY)

    def start(self, folder: RunFolder, gin_text: str | None) -> Started:
        """Loads the first weights or a checkpoint, writes the manifest, and sets up any frozen layers."""
        config = self._config
        start = load_start(config, self._revision)
        learnt = self.estimates if config.unit_loss_weight and config.steps else set()
        manifest = Manifest(
            config.model,
            start.network.config.architecture,
            estimates=tuple(sorted(learnt.union(start.estimates))),
            temperature=folder.stored_temperature(),
            base_revision=self._revision,
            both_ways=config.swap_rate > 0,
        )
        manifest.write(folder.path)
        folder.keep(None if config.model.lora_rank else self.vocabulary, VOCABULARY, gin_text)

        stepper = Stepper(start.network, start.frozen, config)
        snapshot = resume(folder, stepper, start.trainable)
        if not stepper.frozen_layers:
            return Started(stepper, snapshot)
        params = start.frozen | jax.device_get(snapshot.state.params)
        frozen_layers = FrozenLayers(start.network.config, params, stepper.frozen_layers, config.frozen_int8)
        return Started(stepper, snapshot, frozen_layers.complete)
