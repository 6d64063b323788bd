"""Choosing a run's best step."""

import types

import pytest

from symtime_jax.weights.checkpoints import BestCheckpoint
from tests.t5x.jobs import needs_t5x

pytestmark = needs_t5x


def best_of(run, scores_by_step, **options):
    from symtime_jax.t5x.actions import KeepBest

    for step, metrics in scores_by_step.items():
        (run / f"checkpoint_{step}").mkdir()
        KeepBest(str(run), max(scores_by_step), **options).run(types.SimpleNamespace(step=step), metrics)
    return BestCheckpoint.read(run)


def test_the_mean_accuracy_chooses_and_a_tie_goes_to_the_later_step(tmp_path):
    def scored(order, units):
        return {"a": {"all": order, "story": 0, "unit_accuracy": 0}, "b": {"unit_accuracy": units}, "c": {"bleu": 9}}

    best = best_of(tmp_path, {1: scored(90, 30), 2: scored(60, 80), 3: scored(80, 60), 4: scored(99, 1)})
    assert best == BestCheckpoint(3, 70.0, ("a/all", "b/unit_accuracy"))


def test_no_step_before_the_minimum_is_chosen_but_the_last(tmp_path):
    assert best_of(tmp_path, {1: {"a": {"all": 90}}, 2: {"a": {"all": 50}}}, min_steps=100).step == 2


def test_a_new_dev_set_starts_the_choice_again(tmp_path):
    assert best_of(tmp_path, {1: {"easy": {"all": 90}}, 2: {"hard": {"all": 50}}}).step == 2


def test_a_metric_of_ones_own_counts_only_if_it_is_named(tmp_path, caplog):
    assert best_of(tmp_path, {1: {"a": {"bleu": 9}}}) is None
    assert best_of(tmp_path, {2: {"a": {"bleu": 9}}, 3: {"a": {"bleu": 8}}}, metric="bleu").step == 2
    assert best_of(tmp_path, {4: {"a": {"bleu": 99}}}, metric="blue").step == 2
    assert "Use one of: bleu" in caplog.text


@pytest.mark.parametrize("splits", [{"train_split": "full_train"}, {"eval_split": "test"}, {"eval_split": "train"}])
def test_neither_the_test_set_nor_the_training_data_chooses(tmp_path, splits):
    assert best_of(tmp_path, {1: {"a": {"all": 90}}, 2: {"a": {"all": 50}}}, **splits) is None
