"""The second half of symtime-base's recipe, on a toy T5, and the examples that it learns from."""

import json
import re

import pytest
from scipy.special import logit

from symtime_jax import SymTime
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.trainer import train
from tests.helpers import DURATIONS, LABELLED, ROOT, STORY, json_lines


@pytest.fixture(scope="module")
def blended_run(tmp_path_factory, tiny_base, tiny_run, records, everyday):
    folder = tmp_path_factory.mktemp("blended")
    paths = {"MODEL_DIR": folder, "RECORDS_DIR": records, "BASE_MODEL": tiny_base, "INIT_FROM": tiny_run}
    paths |= {"tracie/Source.path": LABELLED, "uds_time/Source.path": DURATIONS}
    bindings = ["TRAIN_STEPS = 1", *(f"{name} = {str(path)!r}" for name, path in paths.items())]
    train(load_config(["runs/symtime_base_everyday.gin"], bindings)[0], data_dir=everyday.parent)
    return folder


def test_a_blend_lies_halfway_between_its_two_rules(blended_run):
    blend, rule, direct = (
        SymTime.load(blended_run, rule=name).predict(STORY, "Mia baked ends before they came")[0]
        for name in (None, "probabilistic", "direct")
    )
    assert logit(blend.probability) == pytest.approx(logit([rule.probability, direct.probability]).mean(), abs=1e-3)
    assert blend.distance == pytest.approx(rule.distance, abs=1e-4)
    assert blend.duration and not direct.duration


def test_a_rule_that_cannot_work_is_refused(symtime, tiny_run):
    outcome = symtime("evaluate", LABELLED, "--model", tiny_run, "--rule", "direct")
    assert "has not learnt the rule 'direct'. Use probabilistic" in outcome.err


def test_evaluate_scores_distances(symtime, blended_run, tiny_run, everyday):
    command = "evaluate", "--distances", "--json", "--model"
    scores = json.loads(symtime(*command, blended_run, everyday / "dev_starts.jsonl").out)
    assert scores["events"] == len(json_lines(everyday / "dev_starts.jsonl"))
    assert "line 2: this row has no distance" in symtime(*command, blended_run, LABELLED).err
    assert "had no distance labels" in symtime(*command, tiny_run, everyday / "dev_starts.jsonl").err


def test_no_story_is_in_both_splits(everyday):
    train, dev = ({row["story"] for row in json_lines(everyday / f"{s}_starts.jsonl")} for s in ("train", "dev"))
    assert (len(train), len(dev), train & dev) == (145, 21, set())


def test_the_examples_share_no_eight_words_in_a_row_with_tracies_test_set(corpora):
    def runs(path):
        words = re.findall(r"\w+", path.read_text(encoding="utf-8").lower())
        return {tuple(words[start : start + 8]) for start in range(len(words))}

    assert not runs(ROOT / "examples/everyday/stories.txt") & runs(corpora / "tracie/iid/tracie_test.txt")
