"""Carrying out a plan. What is finished is marked on disk, and is never done again."""

import collections
import dataclasses
import gc
import logging
import platform
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.metrics import Outcome, score
from symtime_jax.datasets.data_set import FULL_TRAIN
from symtime_jax.datasets.downloads import DataDir
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.inference.entailment import entailment_probabilities
from symtime_jax.inference.predictor import SymTime
from symtime_jax.io.files import cores, read_stored, write_stored
from symtime_jax.nn.hardware import choose_dtype
from symtime_jax.studies.paper.catalogue import DISTANT_EXAMPLES, SETTINGS, Setting
from symtime_jax.studies.paper.plan import Job, Plan, Request, Stage
from symtime_jax.studies.paper.results import Result
from symtime_jax.studies.paper.under_t5x import train_under_t5x
from symtime_jax.training.config import RunConfig
from symtime_jax.training.loop import TrainResult
from symtime_jax.weights.saved_model import EncoderRun

logger = logging.getLogger(__name__)


RESULTS = "results"
_FINISHED, _FINISHED_VERSION = "finished.json", 1


class TestItem(NamedTuple):
    """A test hypothesis and whether it holds.

    `text` is its story or, in MATRES, its document. The bootstrap draws all the items of one text together.
    """

    query: Query
    holds: bool
    text: str


@dataclasses.dataclass(frozen=True)
class _Ending:
    hardware: str
    dev_accuracy: float | None


def read_test_set(setting: Setting, data_dir: DataDir) -> list[TestItem]:
    """Returns the labelled hypotheses of a setting's test set, from the data folder."""
    name, _, split = setting.test_set.partition(":")
    rows = DATA_SETS[name].rows(split, data_dir)
    return [TestItem(*parse_labelled_query(row), row["document"] or row["story"]) for row in rows]


def steps_of(plan: Plan) -> Iterator[tuple[Stage | Job, bool]]:
    """Yields every training (`Stage`) and test (`Job`) in order, each with whether it is done already.

    A test that is done needs none of its trainings any more, so they are left out. Trainings under t5x come first,
    since t5x needs the accelerators to itself, and this process keeps them once it has used them.
    """
    by_row = list(_steps_by_row(plan))
    yield from ((step, is_done) for step, is_done in by_row if _is_under_t5x(step))
    yield from ((step, is_done) for step, is_done in by_row if not _is_under_t5x(step))


def _is_under_t5x(step: Stage | Job) -> bool:
    return isinstance(step, Stage) and step.is_under_t5x


def _steps_by_row(plan: Plan) -> Iterator[tuple[Stage | Job, bool]]:
    seen = set()
    for job in plan.jobs:
        is_measured = _result_path(plan, job).exists()
        if not is_measured:
            for stage in job.stage.with_needs():
                if stage.name not in seen:
                    seen.add(stage.name)
                    yield stage, _marker(stage).exists()
        yield job, is_measured


def carry_out(
    plan: Plan, data_dir: str | Path | None, train: Callable[[RunConfig, str], TrainResult]
) -> Iterator[Result]:
    """Does the trainings and tests that are not done yet, and yields each new result once it is stored.

    Args:
        plan: What to train and test.
        data_dir: The data folder, or None for the default.
        train: Trains one run, given its settings and its gin text.
    """
    steps = [step for step, is_done in steps_of(plan) if not is_done]
    _require_records(plan, steps)
    test_sets = read_data(plan, steps, data_dir)
    for number, step in enumerate(steps, 1):
        action = "testing" if isinstance(step, Job) else "training"
        logger.info("%d of %d: %s %s.", number, len(steps), action, step.name)
        if isinstance(step, Job):
            result = _measure(plan, step, test_sets[step.row.setting.name])
            result.write(_result_path(plan, step))
            yield result
        elif step.is_under_t5x:
            hardware = f"t5x, {Path(str(plan.request.partitioning)).stem}"
            ended = _Ending(hardware, dev_accuracy=train_under_t5x(step, plan.request))
            write_stored(_marker(step), dataclasses.asdict(ended), _FINISHED_VERSION)
        else:
            ending = dataclasses.asdict(train(step.config, step.gin_text)) | {"hardware": _hardware()}
            write_stored(_marker(step), ending, _FINISHED_VERSION)
        # Compiled steps hold on to their model's weights.
        jax.clear_caches()
        gc.collect()


def stored_results(output: Path, current: Collection[Job] = ()) -> list[Result]:
    """Returns one result for each row, recipe and seed in the folder `output`.

    Where gin files or data have changed, the folder has several. The result of a job in `current` is then
    preferred, and otherwise the one that was written last.
    """
    current_names = {job.name for job in current}

    def preference(path: Path) -> tuple[bool, float]:
        return path.stem in current_names, path.stat().st_mtime

    preferred = {}
    for path in sorted((output / RESULTS).glob("[!.]*.json"), key=preference):
        result = Result.read(path)
        preferred[result.row, result.seed] = result
    return list(preferred.values())


def _require_records(plan: Plan, steps: Sequence[Stage | Job]) -> None:
    jobs = [step for step in steps if isinstance(step, Job)]
    distant = ", ".join(dict.fromkeys(job.row.system.name for job in jobs if job.stage.is_distant))
    require(
        bool(plan.request.records or not distant),
        f"Distant supervision is needed for {distant}. Give --corpus, or --records from `symtime extract`.",
    )


def read_data(plan: Plan, steps: Sequence[Stage | Job], data_dir: DataDir) -> dict[str, list[TestItem]]:
    """Returns the steps' test sets by setting. It reads the training sets too, so that a missing file fails at once."""
    stages = [step for step in steps if isinstance(step, Stage)]
    jobs = [step for step in steps if isinstance(step, Job)]
    stored_results(plan.request.output)  # A damaged result fails now, and not in the report after hours of training.
    for name in {stage.training_set for stage in stages if stage.training_set}:
        DATA_SETS[name].rows(FULL_TRAIN, data_dir)
    return {name: read_test_set(SETTINGS[name], data_dir) for name in {job.row.setting.name for job in jobs}}


def _measure(plan: Plan, job: Job, test_set: Sequence[TestItem]) -> Result:
    """Scores a job's trained model on the test set."""
    stage = job.stage
    ending = _read_ending(stage)
    outcomes = list(_answer(Path(stage.config.model_dir), stage.config.dtype, test_set))
    by_text = collections.defaultdict(list)
    for item, outcome in zip(test_set, outcomes, strict=True):
        by_text[item.text].append(outcome)
    groups = list(by_text.values())
    end_groups = [_about_ends(group) for group in groups]
    return Result(
        system=job.row.system.name,
        setting=job.row.setting.name,
        size=job.size,
        base_model=job.base_model,
        seed=stage.config.seed,
        changes=_changes(stage, plan.request),
        records=plan.records_digest if stage.is_distant else None,
        run=stage.name,
        hardware=ending.hardware,
        dev_accuracy=ending.dev_accuracy,
        scores=score(outcomes),
        right=[_count_right(group) for group in groups],
        asked=[len(group) for group in groups],
        right_ends=[_count_right(group) for group in end_groups],
        asked_ends=[len(group) for group in end_groups],
    )


def _read_ending(stage: Stage) -> _Ending:
    def with_version(fields: dict[str, Any]) -> dict[str, Any]:
        return {"format_version": 1} | fields  # A file of version 1 may lack its number.

    remedy = "Delete it, and run again."
    return read_stored(_marker(stage), _Ending, _FINISHED_VERSION, remedy, InputError, with_version)


def _changes(stage: Stage, request: Request) -> list[str]:
    """Returns the command-line flags that made a run differ from the default recipe."""
    flags = []
    if stage.is_distant and request.distant_examples != DISTANT_EXAMPLES:
        flags.append(f"--distant-examples={request.distant_examples}")
    if request.own_t5x_file and any(each.is_under_t5x for each in stage.with_needs()):
        flags.append(f"--t5x={request.own_t5x_file.name}")
    return flags + [f"--gin.{binding.replace(' = ', '=', 1)}" for binding in stage.overrides]


def _about_ends(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.query.hypothesis.is_about_end]


def _count_right(outcomes: Sequence[Outcome]) -> int:
    return sum(outcome.is_right for outcome in outcomes)


def _answer(run: Path, dtype: str, test_set: Sequence[TestItem]) -> Iterator[Outcome]:
    if EncoderRun.is_at(run):
        examples = [EntailmentExample(item.query.story, str(item.query.hypothesis), item.holds) for item in test_set]
        answers = [(p > 0.5, max(p, 1 - p)) for p in entailment_probabilities(EncoderRun.open(run), examples)]
    else:
        model = SymTime.load(run, dtype=choose_dtype(dtype), both_ways=False)  # As the paper asks, and not in int8.
        predictions = model.predict_stream((item.query for item in test_set), model_only=True)
        answers = [(prediction.holds, prediction.confidence) for prediction in predictions]
    for item, (holds, confidence) in zip(test_set, answers, strict=True):
        yield Outcome(item.query, holds == item.holds, confidence)


def _hardware() -> str:
    devices = jax.local_devices()
    first = devices[0]
    if first.platform == "cpu":
        return f"{cores()} CPU cores ({platform.machine()})"
    return f"{len(devices)} × {first.device_kind}"


def _marker(stage: Stage) -> Path:
    return Path(stage.config.model_dir) / _FINISHED


def _result_path(plan: Plan, job: Job) -> Path:
    return plan.request.output / RESULTS / f"{job.name}.json"
