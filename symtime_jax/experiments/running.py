"""Carrying out a plan. What is finished is marked on disk, and is never done again."""

import collections
import dataclasses
import gc
import json
import logging
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax

from symtime_jax.core.errors import InputError, first_line, require
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.core.files import write_text
from symtime_jax.core.metrics import Outcome, score
from symtime_jax.experiments.catalogue import DISTANT_EXAMPLES
from symtime_jax.experiments.datasets import Datasets, TestItem
from symtime_jax.experiments.plan import Job, Plan, Stage
from symtime_jax.experiments.results import Result
from symtime_jax.inference.entailment import entailment_probabilities
from symtime_jax.inference.predictor import SymTime
from symtime_jax.training.config import RunConfig
from symtime_jax.training.loop import TrainResult
from symtime_jax.weights.encoder_run import EncoderRun

logger = logging.getLogger(__name__)

RESULTS = "results"
_FINISHED = "finished.json"


def steps_of(plan: Plan) -> Iterator[tuple[Stage | Job, bool]]:
    """Every training and test, in order, with whether it is done. A measured row needs none of its runs any more."""
    seen = set()
    for job in plan.jobs:
        is_measured = _result_path(plan, job).exists()
        for stage in [] if is_measured else job.stage.with_needs():
            if stage.name not in seen:
                seen.add(stage.name)
                yield stage, _marker(stage).exists()
        yield job, is_measured


def carry_out(
    plan: Plan, data_dir: str | Path | None, train: Callable[[RunConfig, str], TrainResult]
) -> Iterator[Result]:
    """Yields each new result once it is stored. `train` is given a run's settings and its gin text."""
    steps = [step for step, is_done in steps_of(plan) if not is_done]
    test_sets = _prepare_data(plan, steps, Datasets(data_dir))
    for number, step in enumerate(steps, 1):
        logger.info(
            "%d of %d: %s %s.", number, len(steps), "testing" if isinstance(step, Job) else "training", step.name
        )
        if isinstance(step, Job):
            result = _measure(plan, step, test_sets[step.row.setting.name])
            result.write(_result_path(plan, step))
            yield result
        else:
            ending = dataclasses.asdict(train(step.config, step.gin_text)) | {"hardware": _hardware()}
            write_text(_marker(step), json.dumps(ending) + "\n")
        # Compiled steps hold on to their model's weights.
        jax.clear_caches()
        gc.collect()


def stored_results(output: Path) -> list[Result]:
    return [Result.read(path) for path in sorted((output / RESULTS).glob("[!.]*.json"))]


def _prepare_data(plan: Plan, steps: Sequence[Stage | Job], datasets: Datasets) -> dict[str, list[TestItem]]:
    """Reads every set now, so that a missing file is found before hours of training."""
    stages, jobs = [s for s in steps if isinstance(s, Stage)], [s for s in steps if isinstance(s, Job)]
    distant = ", ".join(dict.fromkeys(job.row.system.name for job in jobs if job.stage.is_distant))
    require(
        bool(plan.request.records or not distant),
        f"Distant supervision is needed for {distant}. Give --records, a folder from `symtime extract`.",
    )
    stored_results(plan.request.output)  # A damaged one would stop the report.
    test_sets = {name: datasets.test_set(name) for name in {job.row.setting.name for job in jobs}}
    rows = {name: datasets.training_rows(name) for name in {stage.training_set for stage in stages} if name}
    for name, training_rows in rows.items():
        write_text(plan.request.training_file(name), "".join(json.dumps(row) + "\n" for row in training_rows))
    return test_sets


def _measure(plan: Plan, job: Job, test_set: Sequence[TestItem]) -> Result:
    stage, examples = job.stage, plan.request.distant_examples
    try:
        ending = json.loads(_marker(stage).read_text(encoding="utf-8"))
        hardware, dev_accuracy = ending["hardware"], ending["dev_accuracy"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{_marker(stage)} is damaged ({first_line(error)}). Delete it, and run again.") from error
    outcomes = list(_answer(Path(stage.config.model_dir), test_set))
    by_text = collections.defaultdict(list)
    for item, outcome in zip(test_set, outcomes, strict=True):
        by_text[item.text].append(outcome.is_right)
    changes = [f"--distant-examples={examples}"] if stage.is_distant and examples != DISTANT_EXAMPLES else []
    return Result(
        system=job.row.system.name,
        setting=job.row.setting.name,
        size=job.size,
        base_model=job.base_model,
        seed=stage.config.seed,
        changes=changes + [f"--gin.{binding.replace(' = ', '=', 1)}" for binding in stage.overrides],
        records=plan.records_digest if stage.is_distant else None,
        run=stage.name,
        hardware=hardware,
        dev_accuracy=dev_accuracy,
        scores=score(outcomes),
        right=[sum(marks) for marks in by_text.values()],
        asked=[len(marks) for marks in by_text.values()],
    )


def _answer(run: Path, test_set: Sequence[TestItem]) -> Iterator[Outcome]:
    if EncoderRun.is_at(run):
        examples = [EntailmentExample(item.query.story, str(item.query.hypothesis), item.holds) for item in test_set]
        answers = [(p > 0.5, max(p, 1 - p)) for p in entailment_probabilities(EncoderRun.open(run), examples)]
    else:
        predictions = SymTime.load(run).predict_stream(item.query for item in test_set)
        answers = [(prediction.holds, prediction.confidence) for prediction in predictions]
    for item, (holds, confidence) in zip(test_set, answers, strict=True):
        yield Outcome(item.query, holds == item.holds, confidence)


def _hardware() -> str:
    first, *_ = devices = jax.local_devices()
    if first.platform == "cpu":
        return f"{os.cpu_count()} CPU cores ({platform.machine()})"
    return f"{len(devices)} × {first.device_kind}"


def _marker(stage: Stage) -> Path:
    return Path(stage.config.model_dir) / _FINISHED


def _result_path(plan: Plan, job: Job) -> Path:
    return plan.request.output / RESULTS / f"{job.name}.json"
