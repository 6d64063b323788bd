import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from symtime_jax import ConfigError, Evidence, Hypothesis, SymTime, SymTimeHead, register_rule
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import LABELLED, STORY, python, tiny_config

HYPOTHESIS = "Mia baked ends before they came"


def table_rule(evidence, table):
    """Has a learnt log-odds for each distance and duration."""
    odds = jnp.einsum("...d,dv,...v", jax.nn.softmax(evidence.distance), table, jax.nn.softmax(evidence.duration))
    return jnp.stack([jax.nn.log_sigmoid(odds), jax.nn.log_sigmoid(-odds)], axis=-1)


register_rule("table", table_rule, {"table": np.tri(7)})


@pytest.fixture(scope="module")
def run(tmp_path_factory, tiny_base, tiny_run):
    config = tiny_config(tmp_path_factory.mktemp("own_rule"), tiny_base, {"rule": "table"}, init_from=str(tiny_run))
    return train(config).model_dir


def test_its_parameters_are_trained_and_give_the_answer(run):
    trained = SavedModel.open(run).trained_params()
    table = trained["head/table"].reshape(7, 7)
    assert "head/ties" not in trained and 0 < np.abs(table - np.tri(7)).max() < 0.1
    scorer = SymTime.load(run, both_ways=False).scorer
    [found] = scorer.score({STORY: [Hypothesis.parse(HYPOTHESIS).comparison]})[STORY]
    odds = np.array(found.distance) @ table @ np.array(found.duration)
    assert found.end[0] == pytest.approx(float(jax.nn.sigmoid(odds)), abs=1e-4)


def test_another_process_answers_once_it_is_told_the_module(run, symtime, tmp_path):
    assert symtime("export", run, "--output", tmp_path / "model").code == 0
    command = (
        "-m",
        "symtime_jax",
        "predict",
        "--story",
        STORY,
        "--hypothesis",
        HYPOTHESIS,
        "--model",
        tmp_path / "model",
    )
    refusal = " ".join(python(*command).stderr.split())
    assert "set SYMTIME_RULES to the module" in refusal and "damaged" not in refusal
    answer = json.loads(python(*command, SYMTIME_RULES=__name__).stdout)
    assert answer["probability"] == pytest.approx(SymTime.load(run).predict(STORY, HYPOTHESIS)[0].probability, abs=1e-2)


def test_an_export_that_would_lose_its_parameters_is_refused(run, symtime, tmp_path):
    outcome = symtime("export", run, "--output", tmp_path / "model", "--format=transformers")
    assert "no place for the parameters" in " ".join(outcome.err.split())


def test_gin_registers_a_rule(tmp_path):
    bindings = [f"MODEL_DIR = '{tmp_path}'", f"TRAIN_FILE = '{LABELLED}'", "RULE = @register_rule()"]
    bindings += ["register_rule.name = 'even_ties'", "register_rule.function = 'symtime_jax:probabilistic_rule'"]
    assert load_config(["runs/finetune.gin"], bindings)[0].model.rule == "even_ties"


def test_a_taken_name_and_a_wrong_shape_are_refused():
    with pytest.raises(ConfigError, match="already a rule"):
        register_rule("paper", table_rule)
    assert register_rule("table", f"{__name__}:table_rule", {"table": np.tri(7)}) == "table"
    with pytest.raises(ConfigError, match="Check PYTHONPATH"):
        SymTimeHead(register_rule("lost", "no_such_module:rule")).init(jax.random.key(0), None, True)
    head = SymTimeHead(register_rule("one_number", lambda evidence: evidence.order[..., 0]))
    with pytest.raises(ConfigError, match="gives the shape"):
        head.init(jax.random.key(0), Evidence(jnp.zeros(2), jnp.zeros(7), jnp.zeros(7)), True)
