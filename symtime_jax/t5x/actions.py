"""What a t5x run does between its steps: it reports its loss, and notes the step that is best on dev."""

import logging
import statistics
from collections.abc import Mapping
from typing import Any

import seqio
from t5x import trainer
from t5x.train_state import TrainState

from symtime_jax.core.errors import require
from symtime_jax.io.paths import as_path
from symtime_jax.weights.checkpoints import BestCheckpoint

logger = logging.getLogger(__name__)

Metrics = Mapping[str, Mapping[str, Any]]  # By task, and then by name.

# A task counts with the first of these that it has.
_ACCURACIES = ("all", "accuracy", "unit_accuracy")


class ReportLoss(trainer.BaseAction):
    """Logs the mean training loss since the last report. It is an action for the mode `TRAIN`."""

    def __init__(self, total_steps: int) -> None:
        self._total_steps = total_steps

    def run(self, train_state: TrainState, metrics_by_task: Metrics) -> bool:
        """Logs one line, and returns False, so that training goes on."""
        [metrics] = metrics_by_task.values()
        logger.info("Step %d of %d: loss %.3f.", train_state.step, self._total_steps, metrics["loss"].value)
        return False


class KeepBest(trainer.BaseAction):
    """Notes the step with the best dev score in the run's folder. It is an action for the mode `INFER_EVAL`.

    The score is the mean over the tasks that have the metric. A tie goes to the later step, which has seen more.

    Args:
        model_dir: The run's folder.
        total_steps: The run's last step, which can be chosen whatever `min_steps` is.
        metric: The name of a metric for which more is better. By default each task counts with its accuracy.
        min_steps: No earlier step is chosen, since a small dev set can flatter a half-trained model.
    """

    def __init__(self, model_dir: str, total_steps: int, metric: str | None = None, min_steps: int = 0) -> None:
        self._run, self._metric = as_path(model_dir), metric
        self._first_step = min(min_steps, total_steps)

    def run(self, train_state: TrainState, metrics_by_task: Metrics) -> bool:
        """Compares this step with the best so far, and returns False, so that training goes on."""
        step, scores = int(train_state.step), self._scores(metrics_by_task)
        if not scores:
            return False
        scored = BestCheckpoint(step, statistics.fmean(scores.values()), tuple(sorted(scores)))
        best = BestCheckpoint.read(self._run)
        if step >= self._first_step and (best is None or scored.beats(best)):
            best = scored
            best.write(self._run)
        standing = f" The best is {best.score:.1f}, at step {best.step}." if best else ""
        logger.info("Step %d: dev %s %.1f.%s", step, self._metric or "accuracy", scored.score, standing)
        return False

    def _scores(self, metrics_by_task: Metrics) -> dict[str, float]:
        """Returns the value that each task counts with, under the name `TASK/METRIC`."""
        scores = {}
        for task, metrics in metrics_by_task.items():
            names = [name for name in ([self._metric] if self._metric else _ACCURACIES) if name in metrics]
            if names:
                value = metrics[names[0]]
                scores[f"{task}/{names[0]}"] = float(value.value if isinstance(value, seqio.metrics.Scalar) else value)
        offered = ", ".join(sorted({name for metrics in metrics_by_task.values() for name in metrics}))
        require(bool(scores) or not self._metric, f"No task has the metric {self._metric!r}. Use one of: {offered}.")
        return scores
