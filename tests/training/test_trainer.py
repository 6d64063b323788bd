import json
import shutil

import filelock
import numpy as np
import pytest
from scipy.special import softmax
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from symtime_jax import ConfigError, SymTime
from symtime_jax.core.examples import OrderExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.nn.params import under
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import Source
from symtime_jax.training.questions.batches import make_batch
from symtime_jax.training.steps import Stepper, load_start
from symtime_jax.training.trainer import train
from symtime_jax.weights.checkpoints import Checkpoints
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import LABELLED, STORY, assert_same_arrays, tiny_config

FACTS = {
    "Mia woke up starts before lunch": True,
    "dinner starts before lunch": False,
    "Mia woke up ends before lunch": True,
    "the long rainy day ends before lunch": False,
}


def write_facts(path, facts, stories=(STORY,), **fields):
    rows = ({"story": s, "hypothesis": h, "label": holds, **fields} for s in stories for h, holds in facts.items())
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


@pytest.mark.parametrize(
    "spec",
    [
        {"rule": "probabilistic"},
        {"rule": "blended"},
        {"rule": "direct", "lora_rank": 0},
        {"rule": "paper", "prompt": "paper", "shared": False, "story_in_duration": True},
    ],
    ids=lambda spec: spec["rule"],
)
def test_each_rule_learns_and_the_predictor_agrees_with_the_trained_network(tmp_path, tiny_base, vocabulary, spec):
    base = shutil.copytree(tiny_base, tmp_path / "base")
    sources = [Source(write_facts(tmp_path / "facts.jsonl", FACTS, distance="days"))]
    config = tiny_config(
        tmp_path / "run", base, spec, sources=sources, steps=150, checkpoint_period=150, swap_rate=0, dropout_rate=0
    )
    train(config)
    SavedModel.open(config.model_dir).export(tmp_path / "model")
    start = load_start(config)
    if not config.model.lora_rank:
        shutil.rmtree(base)  # A fully trained model stands alone.
    predictions = SymTime.load(config.model_dir).predict(STORY, FACTS)
    assert [prediction.holds for prediction in predictions] == list(FACTS.values())
    assert [prediction.holds for prediction in SymTime.load(tmp_path / "model").predict(STORY, FACTS)] == [
        *FACTS.values()
    ]
    assert max(predictions[0].distance, key=predictions[0].distance.get) == "days"

    examples = [OrderExample.of(Query.of(STORY, hypothesis), holds) for hypothesis, holds in FACTS.items()]
    batch = make_batch(examples, QuestionEncoder(config.model, vocabulary))
    trained = SavedModel.open(config.model_dir).trained_params()
    outputs, _ = Stepper(start.network, start.frozen, config).evaluate(trained, *batch)
    np.testing.assert_allclose(softmax(outputs.relation, -1)[:, 0], [p.probability for p in predictions], atol=1e-4)


def test_a_lora_run_stores_only_its_adapter_and_head_and_logs_to_tensorboard(tiny_run):
    trained = SavedModel.open(tiny_run).trained_params()
    assert {path.rpartition("/")[2] for path in trained} == {"lora_down", "lora_up", "ties"}
    assert all(value.any() for value in trained.values())
    events = EventAccumulator(str(tiny_run / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("train/loss")] == [1, 2, 3, 4, 5, 6]
    assert [event.step for event in events.Scalars("dev/accuracy")] == [2, 4, 6]


def test_early_stopping_keeps_the_best_step(tmp_path, tiny_base):
    # Dev says the opposite of the training story, so learning makes it worse.
    opposite = {hypothesis: not holds for hypothesis, holds in FACTS.items()}
    sources = [
        Source(write_facts(tmp_path / "train.jsonl", FACTS)),
        Source(write_facts(tmp_path / "dev.jsonl", opposite, [STORY + " A", STORY + " B"]), 1e-6, dev_fraction=0.5),
    ]
    config = tiny_config(
        tmp_path / "run", tiny_base, sources=sources, steps=150, patience=2, eval_period=5, checkpoint_period=150
    )
    result = train(config)
    assert result.steps == result.best_step + 10 < 150
    checkpoints = Checkpoints(tmp_path / "run")
    best, last = (checkpoints.restore(result.steps, group) for group in ("best", "params"))
    assert_same_arrays(SavedModel.open(tmp_path / "run").trained_params(), best)
    assert not np.array_equal(best["head/ties"], last["head/ties"])
    assert train(config) == result


def test_init_from_starts_at_a_trained_model(tmp_path, tiny_base, tiny_run):
    start = load_start(tiny_config(tmp_path, tiny_base, init_from=str(tiny_run)))
    assert_same_arrays(start.trainable, SavedModel.open(tiny_run).trained_params())
    with pytest.raises(ConfigError, match="has lora_rank=8"):
        load_start(tiny_config(tmp_path, tiny_base, {"lora_rank": 2}, init_from=str(tiny_run)))


def test_a_full_training_starts_from_an_adapter_merged(tmp_path, tiny_base, tiny_run):
    start = load_start(tiny_config(tmp_path, tiny_base, {"lora_rank": 0}, init_from=str(tiny_run)))
    saved = SavedModel.open(tiny_run)
    assert_same_arrays(
        under("order_model", start.trainable), dict(saved.merged_t5s(saved.trained_params()))["order_model"]
    )
    assert start.estimates == ("duration",)


def test_a_run_is_never_resumed_as_another(tiny_run, tiny_base):
    with pytest.raises(ConfigError, match="differs in learning_rate"):
        train(tiny_config(tiny_run, tiny_base, learning_rate=0.5))
    with pytest.raises(ConfigError, match="the data"):
        train(tiny_config(tiny_run, tiny_base, sources=[Source(str(LABELLED), 3, 0.2), Source(str(LABELLED), 1)]))
    with filelock.FileLock(tiny_run / ".lock"), pytest.raises(ConfigError, match="Another process"):
        train(tiny_config(tiny_run, tiny_base))


def test_someone_elses_folder_is_left_alone(tmp_path, tiny_base):
    (tmp_path / "config.gin").write_text("mine")
    with pytest.raises(ConfigError, match="not a run's"):
        train(tiny_config(tmp_path, tiny_base))
    assert [path.name for path in tmp_path.iterdir()] == ["config.gin"]


def test_a_run_can_grow_past_the_debris_of_a_kill(tmp_path, tiny_run, tiny_base):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    shutil.copytree(run / "checkpoints/6", run / "checkpoints/8.orbax-checkpoint-tmp")  # Half written.
    shutil.rmtree(run / "checkpoints/4/params")  # Half deleted.
    (run / "checkpoints/4/_CHECKPOINT_METADATA").unlink()
    assert train(tiny_config(run, tiny_base, steps=8)).steps == 8
    assert sorted(path.name for path in (run / "checkpoints").iterdir()) == ["6", "8"]


def test_divergence_is_reported_and_not_saved(tmp_path, tiny_base):
    with pytest.raises(ConfigError, match="diverged"):
        train(tiny_config(tmp_path, tiny_base, learning_rate=1e30))
    assert Checkpoints(tmp_path).latest_step() is None
