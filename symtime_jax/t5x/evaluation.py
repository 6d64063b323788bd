"""Scoring under `t5x.eval`, with each example's prompt and probabilities written beside the scores."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import seqio
import tensorflow as tf

from symtime_jax.io.files import write_text
from symtime_jax.io.paths import as_path
from symtime_jax.t5x.answers import by_row, pair_records, question_records
from symtime_jax.t5x.trained import open_run


class Evaluator(seqio.Evaluator):
    """seqio's evaluator, which also writes `TASK-STEP-answers.jsonl`. The model still reads each example once.

    Args:
        run: The folder or the checkpoint of the model that is scored.
        log_dir: The folder for the files.
        logger_cls, num_examples, **options: Passed on to `seqio.Evaluator`.
    """

    def __init__(
        self, run: str, log_dir: str, logger_cls: Sequence[Any] = (), num_examples: int | None = None, **options: Any
    ) -> None:
        super().__init__(log_dir=log_dir, logger_cls=logger_cls, num_examples=num_examples, **options)
        self._run, self._folder = run, as_path(log_dir)

    def evaluate(
        self, *, compute_metrics: bool, step: int, predict_with_aux_fn: Callable[..., Any], **functions: Any
    ) -> Any:
        """Scores every task as seqio does. The host that computes the metrics also writes the answers."""

        def predict(dataset: tf.data.Dataset) -> Any:
            numbered_answers, probabilities = predict_with_aux_fn(dataset)
            if compute_metrics:
                [task] = [name for name, each in self.cached_model_datasets.items() if each is dataset]
                self._write_answers(task, step, probabilities)
            return numbered_answers

        functions |= {"predict_fn": predict, "predict_with_aux_fn": predict_with_aux_fn}
        return super().evaluate(compute_metrics=compute_metrics, step=step, **functions)

    def _write_answers(self, task: str, step: int, probabilities: Any) -> None:
        records_of = pair_records if open_run(self._run).manifest.spec.reads_once else question_records
        rows = self.cached_task_datasets[task].as_numpy_iterator()
        lines = []
        for row, said in zip(rows, by_row(probabilities), strict=True):
            lines += [json.dumps(record) + "\n" for record in records_of(self._run, row, said)]
        if lines:
            write_text(self._folder / f"{task}-{step:06}-answers.jsonl", "".join(lines))
