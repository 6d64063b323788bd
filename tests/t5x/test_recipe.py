"""The shipped models' recipes under both trainers, on a tiny T5."""

import pytest
import seqio

from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example
from symtime_jax.training.config import Source
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.trainer import train
from symtime_jax.weights.checkpoints import BestCheckpoint
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import DOCUMENTS, DURATIONS, LABELLED, assert_same_arrays, devices, python, tiny_config
from tests.t5x.jobs import arguments, logged, needs_t5x, scores
from tests.tasks.conftest import configure, tfds_dir  # noqa: F401

pytestmark = needs_t5x
STEPS = 4


@pytest.mark.parametrize(
    ("recipe", "device_count"), [("symtime_base", 1), ("symtime_base_everyday", 4), ("symtime_large", 2)]
)
def test_the_two_trainers_give_the_same_losses(recipe, device_count, tiny_base, tiny_run, records, tmp_path):
    """The second half has the blended rule, six sources, and batches of 30 on four devices. Large has frozen layers."""
    paths = {"BASE_MODEL": tiny_base, "tracie/Source.path": LABELLED, "uds_time/Source.path": DURATIONS}
    if recipe == "symtime_base_everyday":
        paths |= {"INIT_FROM": tiny_run, "RECORDS_DIR": records}
    values = {name: str(path) for name, path in paths.items()} | {"TRAIN_STEPS": STEPS}
    values |= {"TrainConfig.dropout_rate": 0.0, "TrainConfig.learning_rate": 0.01, "TrainConfig.eval_period": 2}
    values |= {"TrainConfig.dtype": "float32", "TrainConfig.min_steps": STEPS}
    if recipe == "symtime_large":
        values["tracie/Source.dev_fraction"] = 0.12

    bindings = [f"{name} = {value!r}" for name, value in (values | {"MODEL_DIR": str(tmp_path / "built_in")}).items()]
    losses = {}
    config = load_config([f"runs/{recipe}.gin"], bindings)[0]
    result = train(config, on_step=losses.__setitem__)

    run = tmp_path / "t5x"
    values |= {"MODEL_DIR": run, "STATS_PERIOD": 1}
    job = python(*arguments("train", "recipe", values), f"--gin_file=runs/{recipe}.gin", **devices(device_count))
    assert job.returncode == 0, job.stderr[-5000:]
    assert logged(run) == pytest.approx(losses, rel=1e-4)
    assert scores(run, "recipe")[-1]["all"] == pytest.approx(result.dev_accuracy)
    ours, theirs = SavedModel.open(config.model_dir), SavedModel.open(run)
    assert ours.manifest == theirs.manifest
    assert_same_arrays(ours.trained_params(), theirs.trained_params(), tolerance=2e-3)

    # From the middle, and from the run's own config.gin.
    (run / f"checkpoint_{STEPS}").rename(tmp_path / "unbroken")
    job = python("-m", "t5x.train", f"--gin_file={run}/config.gin", **devices(device_count))
    assert f"Starting main loop over steps 2-{STEPS}" in job.stderr, job.stderr[-5000:]
    assert_same_arrays(ours.trained_params(), SavedModel.open(run).trained_params(), tolerance=2e-3)
    assert SavedModel.open(run).t5x_checkpoint.name == f"checkpoint_{STEPS}"


def test_a_readers_recipe_gives_the_same_losses_and_best_step(tiny_base, tmp_path):
    values = {"BASE_MODEL": str(tiny_base), "TRAIN_FILE": str(DOCUMENTS), "WINDOW": 64, "TRAIN_STEPS": STEPS}
    values |= {"BATCH_SIZE": 3, "TrainConfig.eval_period": 2, "TrainConfig.dropout_rate": 0.0, "INIT_FROM": None}
    values |= {"TrainConfig.frozen_share": 0.5, "TrainConfig.frozen_int8": False, "Source.dev_fraction": 0.3}
    bindings = [f"{name} = {value!r}" for name, value in (values | {"MODEL_DIR": str(tmp_path / "built_in")}).items()]
    losses = {}
    result = train(load_config(["runs/finetune_reader.gin"], bindings)[0], on_step=losses.__setitem__)

    run = tmp_path / "t5x"
    flags = arguments("train", "recipe", values | {"MODEL_DIR": run, "STATS_PERIOD": 1})
    job = python(*flags, "--gin_file=runs/finetune_reader.gin", **devices(2))
    assert job.returncode == 0, job.stderr[-5000:]
    assert logged(run) == pytest.approx(losses, rel=1e-4)
    best = BestCheckpoint.read(run)
    assert (best.step, best.score) == (result.best_step, pytest.approx(result.dev_accuracy))


def test_a_recipes_task_scores_the_very_dev_examples_of_the_built_in_trainer(configure, records, tiny_base):  # noqa: F811
    from symtime_jax.t5x import recipes

    sources = [Source(str(records), kind="distance", dev_fraction=0.5)]
    data = recipes.load(tiny_config("unused", tiny_base, {"rule": "direct"}, sources=sources), batch_size=4)
    rows = seqio.get_mixture_or_task(data.task).get_dataset(None, "validation", shuffle=False).as_numpy_iterator()
    scored = [parse_example({name: row[name].decode() for name in RECORD_FIELDS}) for row in rows]
    assert scored == list(data._mixture.dev)
    assert {example.before for example in scored} == {True, False}
