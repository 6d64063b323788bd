"""The second half of symtime-base-v1's recipe, on a toy T5."""

import json

import pytest
from scipy.special import logit

from symtime_jax import SymTime
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.trainer import train
from tests.helpers import DURATIONS, LABELLED, STORY


@pytest.fixture(scope="module")
def blended_run(tmp_path_factory, tiny_base, tiny_run, records):
    folder = tmp_path_factory.mktemp("blended")
    paths = {"MODEL_DIR": folder, "RECORDS_DIR": records, "BASE_MODEL": tiny_base, "INIT_FROM": tiny_run}
    paths |= {"tracie/Source.path": LABELLED, "uds_time/Source.path": DURATIONS}
    bindings = ["TRAIN_STEPS = 1", *(f"{name} = {str(path)!r}" for name, path in paths.items())]
    train(load_config(["runs/symtime_base_everyday.gin"], bindings)[0])
    return folder


def test_a_blend_lies_halfway_between_its_two_rules(blended_run):
    blend, rule, direct = (
        SymTime.load(blended_run, rule=name, both_ways=False).predict(STORY, "Mia baked ends before they came")[0]
        for name in (None, "probabilistic", "direct")
    )
    assert logit(blend.probability) == pytest.approx(logit([rule.probability, direct.probability]).mean(), abs=1e-3)
    assert blend.distance == pytest.approx(rule.distance, abs=1e-4)
    assert blend.duration and not direct.duration


def test_a_rule_that_cannot_work_is_refused(symtime, tiny_run):
    outcome = symtime("evaluate", LABELLED, "--model", tiny_run, "--rule", "direct")
    assert "has not learnt the rule 'direct'. Use probabilistic" in outcome.err


def test_evaluate_scores_distances(symtime, blended_run, tiny_run):
    command = "evaluate", "--distances", "--json", "--model"
    scores = json.loads(symtime(*command, blended_run, "everyday:dev_starts").out)
    assert scores["events"] == len(list(DATA_SETS["everyday"].rows("dev_starts")))
    assert "line 2: this row has no distance" in symtime(*command, blended_run, LABELLED).err
    assert "had no distance labels" in symtime(*command, tiny_run, "everyday:dev_starts").err
