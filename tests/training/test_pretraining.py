import json

import jax
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from symtime_jax import ConfigError, InputError
from symtime_jax.core.examples import OrderExample, ParagraphExample, for_scoring
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.params import under
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import Source
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.mixture import open_sources
from symtime_jax.training.questions.batches import ExampleTokenizer, make_batch
from symtime_jax.training.steps import Stepper, load_start
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import LABELLED, STORY, assert_same_arrays, tiny_config, tiny_torch_t5


def losses(run, name):
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    return [event.value for event in events.Scalars(f"train/{name}_loss")]


def test_both_pretrainings_learn_and_start_symtime(symtime, records, tiny_base, tmp_path):
    common = {
        "RECORDS_DIR": records,
        "BASE_MODEL": tiny_base,
        "LORA_RANK": 0,
        "TRAIN_STEPS": 120,
        "BATCH_SIZE": 8,
    }
    common |= {"TrainConfig.learning_rate": 0.02, "TrainConfig.dropout_rate": 0.0, "TrainConfig.checkpoint_period": 500}
    for name, parts in {"patterntime": ["distance", "spans"], "duration": ["duration"]}.items():
        flags = [f"--gin.{key}={value}" for key, value in (common | {"MODEL_DIR": tmp_path / name}).items()]
        flags += ["--gin.MLM_RATE=1"] if "spans" in parts else []
        code, out, err = symtime("train", f"--gin_file=runs/pretrain_{name}.gin", *flags)
        assert (code, json.loads(out)["dev_accuracy"] is not None) == (0, True), err
        for part in parts:
            curve = losses(tmp_path / name, part)
            assert np.mean(curve[-10:]) < 0.7 * np.mean(curve[:10]), part

    values = {"RECORDS_DIR": records, "MODEL_DIR": "unused", "TRAIN_FILE": LABELLED, "BASE_MODEL": tiny_base}
    values |= {"PATTERNTIME": tmp_path / "patterntime", "DURATION_MODEL": tmp_path / "duration"}
    config, _ = load_config(
        ["runs/finetune_symtime.gin"], ["LORA_RANK = 0", *(f"{k} = '{v}'" for k, v in values.items())]
    )
    assert [(source.kind, source.dev_fraction) for source in config.sources] == [
        (None, 0.15),
        ("distance", 0),
        ("duration", 0),
    ]
    start = load_start(config)
    assert start.estimates == ("distance", "duration")
    for t5, run in {"order_model": "patterntime", "duration_model": "duration"}.items():
        assert_same_arrays(
            under(t5, start.trainable), under("order_model", SavedModel.open(tmp_path / run).trained_params())
        )


def test_the_span_loss_is_that_of_transformers(tiny_base, vocabulary, tmp_path):
    config = tiny_config(tmp_path, tiny_base)
    encoder, start = QuestionEncoder(config.model, vocabulary), load_start(config)
    paragraph = ParagraphExample(STORY * 5, seed=3)
    batch = make_batch([OrderExample(STORY, "a", "starts", "b", True), paragraph], encoder)
    _, ours = jax.device_get(Stepper(start.network, start.frozen, config).evaluate(start.trainable, *batch))
    features, _ = ExampleTokenizer(config.model, vocabulary, {})(paragraph)
    inputs, targets = torch.tensor([features["inputs"]]), torch.tensor([features["targets"]])
    model = tiny_torch_t5("v1.1")
    model.config.decoder_start_token_id = 0
    assert ours.spans == pytest.approx([model(input_ids=inputs, labels=targets).loss.item()], abs=1e-4)
    assert (ours.relation[1], *ours.distance) == (0, 0, 0)
    assert ours.mean() == pytest.approx((ours.relation[0] + ours.spans[0]) / 2)


def test_a_paragraph_that_comes_again_is_corrupted_anew(vocabulary):
    spec, paragraphs = ModelSpec(), [ParagraphExample(STORY * 5, seed=seed) for seed in range(5)]
    tokenize = ExampleTokenizer(spec, vocabulary, {})
    found = [tokenize(paragraph) for paragraph in paragraphs]
    assert found == [ExampleTokenizer(spec, vocabulary, {})(paragraph) for paragraph in paragraphs]
    assert len({tuple(features["inputs"]) for features, _ in found}) == len(paragraphs)


def test_extracted_pairs_are_scored_half_swapped_and_others_as_they_are():
    extracted = [OrderExample(f"story {n}", "a", "starts", "b", True, document="d") for n in range(200)]
    assert 80 < sum(for_scoring(example).before for example in extracted) < 120
    assert all(for_scoring(OrderExample(each.story, "a", "starts", "b", True)).before for each in extracted)


def test_sources_of_records_are_checked(records, tmp_path):
    assert open_sources([Source("absent", weight=0)], None, False) == []
    with pytest.raises(ConfigError, match=r"is a folder\. Set Source\.kind"):
        open_sources([Source(str(records))], None, False)
    with pytest.raises(InputError, match="no finished extraction"):
        open_sources([Source(str(tmp_path), kind="order")], None, False)
    with pytest.raises(ConfigError, match="shared=False"):
        tiny_config(tmp_path, "base", duration_init_from="run")


def test_a_users_folders_do_not_hide_the_packaged_gin_files(tmp_path, monkeypatch):
    for name in ("runs", "data", "models"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # As `python -m` does.
    config, _ = load_config(["runs/pretrain_duration.gin"], ["MODEL_DIR = 'runs/a'", "RECORDS_DIR = 'records'"])
    assert [source.kind for source in config.sources] == ["duration"]
