"""`train` and `train_encoder`: setting up a run on one machine. Pods and many hosts belong to t5x."""

import dataclasses
import functools
import gc
from collections.abc import Callable
from pathlib import Path

from symtime_jax.core.errors import require_extra
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.fields import parse_entailment, parse_example
from symtime_jax.nn.devices import set_up_compiler
from symtime_jax.training.config import EncoderTrainConfig, RunConfig, TrainConfig
from symtime_jax.training.entailment import EntailmentObjective
from symtime_jax.training.loop import TrainResult, run_steps
from symtime_jax.training.mixture import open_sources
from symtime_jax.training.objective import Objective
from symtime_jax.training.origin import absolute_if_folder, with_absolute_base
from symtime_jax.training.questions.objective import QuestionObjective
from symtime_jax.training.reader.objective import ReaderObjective
from symtime_jax.training.run_folder import RunFolder


def train(
    config: TrainConfig,
    *,
    data_dir: str | Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> TrainResult:
    """Trains a SymTime model of either form in `config.model_dir`, or resumes the run that is there.

    Args:
        config: The model, its data and the optimiser's settings.
        data_dir: Where the public data sets are. The default is `$SYMTIME_DATA_DIR`.
        skip_invalid: Leave out rows that cannot be read, with a warning. By default such a row is an error.
        gin_text: Text to save in the run's folder as `config.gin`.
        on_step: Called after each step with the step's number, from 1, and its loss.
    """
    set_up_compiler()
    config = dataclasses.replace(config, model=with_absolute_base(config.model))
    if config.frozen_int8:
        require_extra("fast", "frozen_int8")
    objective: Objective
    if config.model.reads_once:
        objective = ReaderObjective(config, open_sources(config.sources, data_dir, skip_invalid, parse_for_reading))
    else:
        objective = QuestionObjective(config, open_sources(config.sources, data_dir, skip_invalid, parse_example))
    return _run(config, objective, gin_text, on_step)


def train_encoder(
    config: EncoderTrainConfig,
    *,
    data_dir: str | Path | None = None,
    skip_invalid: bool = False,
    gin_text: str | None = None,
    on_step: Callable[[int, float], None] = lambda step, loss: None,
) -> TrainResult:
    """Teaches entailment to an encoder in `config.model_dir`, or resumes that run. The options are those of `train`."""
    set_up_compiler()
    config = dataclasses.replace(config, base_model=absolute_if_folder(config.base_model))
    objective = EntailmentObjective(config, open_sources(config.sources, data_dir, skip_invalid, parse_entailment))
    return _run(config, objective, gin_text, on_step)


def _run(
    config: RunConfig, objective: Objective, gin_text: str | None, on_step: Callable[[int, float], None]
) -> TrainResult:
    """Claims the run's folder, trains the objective's model in it, and calibrates the result on dev."""
    folder = RunFolder(config, objective.fingerprint, objective.manifest_name)
    with folder.claimed():
        stepper, snapshot, prepare = objective.start(folder, gin_text)
        first_step = snapshot.step
        batches = prepare(objective.batches(first_step))
        dev = list(prepare(objective.dev_batches()))
        score_dev = functools.partial(objective.score, stepper, batches=dev) if dev else None
        result = run_steps(config, stepper, folder, snapshot, batches, score_dev, on_step)

        # A finished run that is started again keeps its temperature, which its user may have set.
        is_calibrated = result.steps == first_step and folder.stored_temperature() != 1.0
        if dev and not is_calibrated:
            calibrate = objective.calibration(stepper, snapshot.best or snapshot.state.params, dev)
            del stepper, snapshot, prepare, batches, score_dev  # Calibration may load the weights again.
            gc.collect()
            calibrate(folder.path)
        return result
