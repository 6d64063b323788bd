"""What a run takes over from the model that it starts from, and from its own folder; and what it refuses."""

import dataclasses

import pytest

from symtime_jax import ConfigError
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.temperature import store_temperature
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import Manifest, SavedModel
from tests.helpers import tiny_config

NEEDED = ["MODEL_DIR = 'absent'", "TRAIN_FILE = 'absent'"]


def spec_of(file, *bindings):
    return load_config([f"runs/{file}.gin"], [*NEEDED, *bindings])[0].model


@pytest.mark.parametrize("start", ["symtime-base", "symtime-large", "symtime-base-v1", "symtime-reader-large"])
def test_a_run_has_the_settings_of_its_start_except_those_that_it_sets(start):
    theirs, file = SavedModel.open(start).manifest.spec, "finetune_reader" if "reader" in start else "finetune"
    assert spec_of(file, f"INIT_FROM = {start!r}") == spec_of(file, f"TrainConfig.init_from = {start!r}") == theirs
    assert TrainConfig("absent", [Source("absent")], 1, init_from=start).model == theirs
    own = spec_of(file, f"INIT_FROM = {start!r}", "ModelSpec.story_in_duration = False", "LORA_RANK = 0")
    assert own == dataclasses.replace(theirs, story_in_duration=False, lora_rank=0)


def test_with_no_start_it_has_the_defaults():
    assert spec_of("finetune") == ModelSpec()


def test_a_run_that_resumes_keeps_the_settings_that_it_began_with(tiny_run):
    assert (
        spec_of("finetune", "INIT_FROM = 'symtime-base'", f"MODEL_DIR = '{tiny_run}'") == Manifest.read(tiny_run).spec
    )


def test_running_it_again_keeps_a_temperature_that_its_user_has_set(tiny_base, tmp_path):
    train(config := tiny_config(tmp_path, tiny_base, steps=2))
    store_temperature(tmp_path, 1.7)
    train(config)
    assert Manifest.read(tmp_path).temperature == 1.7


def test_span_corruption_is_on_only_for_the_papers_t5():
    def paragraphs(*files):
        config, _ = load_config(["runs/pretrain_patterntime.gin", *files], ["MODEL_DIR = 'a'", "RECORDS_DIR = 'b'"])
        return next(source.weight for source in config.sources if source.kind == "paragraph")

    assert (paragraphs(), paragraphs("models/paper.gin")) == (0, 1)


def test_a_misspelt_macro_is_refused_in_a_flag_and_in_a_file(tmp_path):
    (tmp_path / "mine.gin").write_text("BATCH_SIZ = 4")
    for files, flags in ([], ["BATCH_SIZ = 4"]), ([str(tmp_path / "mine.gin")], []):
        with pytest.raises(ConfigError, match=r"no use for BATCH_SIZ\. Did you mean BATCH_SIZE\?"):
            load_config(["runs/finetune.gin", *files], [*NEEDED, *flags])
