"""Carrying out a plan. What is finished is marked on disk, and is never done again."""

import collections
import dataclasses
import gc
import logging
import platform
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.metrics import Outcome, score
from symtime_jax.datasets.downloads import DataDir
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS, FULL_TRAIN
from symtime_jax.inference.entailment import entailment_probabilities
from symtime_jax.inference.predictor import SymTime
from symtime_jax.io.files import cores, read_stored, write_stored
from symtime_jax.nn.devices import choose_dtype
from symtime_jax.studies.paper.catalogue import DISTANT_EXAMPLES, SETTINGS, Setting
from symtime_jax.studies.paper.plan import Job, Plan, Stage
from symtime_jax.studies.paper.results import Result
from symtime_jax.training.config import RunConfig
from symtime_jax.training.loop import TrainResult
from symtime_jax.weights.saved_model import EncoderRun

logger = logging.getLogger(__name__)


RESULTS = "results"
_FINISHED, _FINISHED_VERSION = "finished.json", 1


class TestItem(NamedTuple):
    """`text` is the story or, in MATRES, the document: what the bootstrap draws whole."""

    query: Query
    holds: bool
    text: str


@dataclasses.dataclass(frozen=True)
class _Ending:
    hardware: str
    dev_accuracy: float | None


def read_test_set(setting: Setting, data_dir: DataDir) -> list[TestItem]:
    name, _, split = setting.test_set.partition(":")
    rows = DATA_SETS[name].rows(split, data_dir)
    return [TestItem(*parse_labelled_query(row), row["document"] or row["story"]) for row in rows]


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
    test_sets = _read_data(plan, steps, data_dir)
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
            write_stored(_marker(step), ending, _FINISHED_VERSION)
        # Compiled steps hold on to their model's weights.
        jax.clear_caches()
        gc.collect()


def stored_results(output: Path, current: Collection[Job] = ()) -> list[Result]:
    """One result for each row, recipe and seed in the folder.

    Where gin files or data have changed, a row has several. That of a `current` job counts, and else the latest.
    """
    names = {job.name for job in current}
    paths = sorted((output / RESULTS).glob("[!.]*.json"), key=lambda path: (path.stem in names, path.stat().st_mtime))
    return list({(result.row, result.seed): result for result in map(Result.read, paths)}.values())


def _read_data(plan: Plan, steps: Sequence[Stage | Job], data_dir: DataDir) -> dict[str, list[TestItem]]:
    """Reads every set now, so that a missing file is found before hours of training."""
    stages, jobs = [s for s in steps if isinstance(s, Stage)], [s for s in steps if isinstance(s, Job)]
    distant = ", ".join(dict.fromkeys(job.row.system.name for job in jobs if job.stage.is_distant))
    require(
        bool(plan.request.records or not distant),
        f"Distant supervision is needed for {distant}. Give --records, a folder from `symtime extract`.",
    )
    stored_results(plan.request.output)  # A damaged one would stop the report.
    for name in {stage.training_set for stage in stages if stage.training_set}:
        DATA_SETS[name].rows(FULL_TRAIN, data_dir)
    return {name: read_test_set(SETTINGS[name], data_dir) for name in {job.row.setting.name for job in jobs}}


def _measure(plan: Plan, job: Job, test_set: Sequence[TestItem]) -> Result:
    stage, examples = job.stage, plan.request.distant_examples
    remedy, unversioned = "Delete it, and run again.", {"format_version": 1}  # Version 1 may lack its number.
    ending = read_stored(_marker(stage), _Ending, _FINISHED_VERSION, remedy, InputError, unversioned.__or__)
    outcomes = list(_answer(Path(stage.config.model_dir), test_set))
    by_text = collections.defaultdict(list)
    for item, outcome in zip(test_set, outcomes, strict=True):
        by_text[item.text].append(outcome)
    ends = [[each for each in its if each.query.hypothesis.is_about_end] for its in by_text.values()]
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
        hardware=ending.hardware,
        dev_accuracy=ending.dev_accuracy,
        scores=score(outcomes),
        right=[sum(each.is_right for each in its) for its in by_text.values()],
        asked=list(map(len, by_text.values())),
        right_ends=[sum(each.is_right for each in its) for its in ends],
        asked_ends=list(map(len, ends)),
    )


def _answer(run: Path, test_set: Sequence[TestItem]) -> Iterator[Outcome]:
    if EncoderRun.is_at(run):
        examples = [EntailmentExample(item.query.story, str(item.query.hypothesis), item.holds) for item in test_set]
        answers = [(p > 0.5, max(p, 1 - p)) for p in entailment_probabilities(EncoderRun.open(run), examples)]
    else:
        model = SymTime.load(run, dtype=choose_dtype("auto"), both_ways=False)  # As the paper asks, and not in int8.
        predictions = model.predict_stream((item.query for item in test_set), model_only=True)
        answers = [(prediction.holds, prediction.confidence) for prediction in predictions]
    for item, (holds, confidence) in zip(test_set, answers, strict=True):
        yield Outcome(item.query, holds == item.holds, confidence)


def _hardware() -> str:
    first, *_ = devices = jax.local_devices()
    if first.platform == "cpu":
        return f"{cores()} CPU cores ({platform.machine()})"
    return f"{len(devices)} × {first.device_kind}"


def _marker(stage: Stage) -> Path:
    return Path(stage.config.model_dir) / _FINISHED


def _result_path(plan: Plan, job: Job) -> Path:
    return plan.request.output / RESULTS / f"{job.name}.json"
