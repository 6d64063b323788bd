"""What a t5x run does between its steps: it reports its loss, and notes the step that is best on dev."""

import json
import logging
import statistics
from collections.abc import Mapping
from typing import Any

import seqio
from t5x import trainer
from t5x.train_state import TrainState

from symtime_jax.datasets.data_set import FULL_TRAIN, TEST, TRAIN, VALIDATION
from symtime_jax.io.paths import as_path
from symtime_jax.t5x.run import steps_done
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
        train_split: The split that the run trains on.
        eval_split: The split that is scored. No step is chosen by the test set, or by what the run trains on.
    """

    def __init__(
        self,
        model_dir: str,
        total_steps: int,
        metric: str | None = None,
        min_steps: int = 0,
        train_split: str = TRAIN,
        eval_split: str = VALIDATION,
    ) -> None:
        is_trained_on = eval_split == train_split or (train_split == FULL_TRAIN and eval_split in (TRAIN, VALIDATION))
        self._is_dev = not is_trained_on and eval_split != TEST
        self._run, self._metric = as_path(model_dir), metric
        self._first_step = min(min_steps, total_steps)

    def run(self, train_state: TrainState, metrics_by_task: Metrics) -> bool:
        """Compares this step with the best so far, and returns False, so that training goes on."""
        step, scores = int(train_state.step), self._scores(metrics_by_task)
        if not (scores and self._is_dev):
            return False
        scored = BestCheckpoint(step, statistics.fmean(scores.values()), tuple(sorted(scores)))
        best = BestCheckpoint.read(self._run)
        if step >= self._first_step and (best is None or scored.replaces(best)):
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
        if self._metric and not scores:  # An error on this host alone would leave the others waiting.
            offered = ", ".join(sorted({name for metrics in metrics_by_task.values() for name in metrics}))
            logger.warning("No task has the metric %r, so no step is chosen. Use one of: %s.", self._metric, offered)
        return scores


def has_unscored_checkpoint(model_dir: str) -> bool:
    """Returns whether the run was stopped after it saved its latest checkpoint, and before it had scored that."""
    logs = as_path(model_dir).glob("inference_eval/*-metrics.jsonl")
    scored = [json.loads(line)["step"] for log in logs for line in log.read_text().splitlines()]
    return max(scored, default=0) < steps_done(model_dir)
