"""Which files a name on Hugging Face leads to, against a cache of two commits and a hub on loopback."""

import json
import shutil

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors.numpy

from symtime_jax import SymTime
from symtime_jax.training.trainer import train
from symtime_jax.weights.hub import revision_of
from symtime_jax.weights.saved_model import SHIPPED, SavedModel
from tests.buckets.emulators import Handler, serving
from tests.helpers import STORY, assert_same_arrays, python, tiny_config

NAME, OLD, NEW = "tests/tiny", "a" * 40, "b" * 40


@pytest.fixture
def move_main(tiny_base, tmp_path, monkeypatch):
    """A cached base whose main branch is at OLD, and a function that moves it to other weights."""
    repository = tmp_path / "hub/models--tests--tiny"
    for commit in (OLD, NEW):
        shutil.copytree(tiny_base, repository / "snapshots" / commit)
    weights = repository / "snapshots" / NEW / "model.safetensors"
    safetensors.numpy.save_file(
        {k: np.flip(v).copy() for k, v in safetensors.numpy.load_file(weights).items()}, weights
    )
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(OLD)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return lambda: (repository / "refs/main").write_text(NEW)


def test_an_adapter_keeps_to_the_commit_that_it_began_on(move_main, tiny_run, tmp_path):
    def stop_at_3(step, _):
        if step == 3:
            raise KeyboardInterrupt

    config = tiny_config(tmp_path / "run", NAME)
    with pytest.raises(KeyboardInterrupt):
        train(config, on_step=stop_at_3)
    move_main()
    assert revision_of(NAME) == NEW
    train(config)
    assert_same_arrays(*(SavedModel.open(run).trained_params() for run in (config.model_dir, tiny_run)))

    train(tiny_config(tmp_path / "next", NAME, init_from=config.model_dir, steps=0))
    SavedModel.open(tmp_path / "next").export(tmp_path / "model")
    assert SavedModel.open(tmp_path / "model").manifest.base == f"{NAME}@{OLD}"
    ours, expected = (SymTime.load(m).predict(STORY, "a ends before b")[0] for m in (tmp_path / "model", tiny_run))
    assert ours.probability == pytest.approx(expected.probability, abs=1e-3)


def test_every_shipped_model_names_its_bases_commit():
    manifests = [json.loads(path.read_text()) for path in SHIPPED.glob("*/symtime.json")]
    assert {len(bytes.fromhex(manifest["base_revision"])) for manifest in manifests} == {20}


def test_a_folder_with_a_shipped_models_name_is_pointed_out(tiny_run, tmp_path, monkeypatch, caplog):
    shutil.copytree(tiny_run, tmp_path / "symtime-base")
    monkeypatch.chdir(tmp_path)
    assert SavedModel.open("./symtime-base").folder.resolve() == tmp_path / "symtime-base"
    assert not caplog.messages
    assert SavedModel.open("symtime-base").folder == SHIPPED / "symtime-base"
    assert "For that, write ./symtime-base" in caplog.text


def test_what_the_hub_refuses_is_named(tiny_base, tmp_path):
    class Hub(Handler):
        def do_GET(self):
            headers = {"X-Repo-Commit": OLD, "ETag": '"1"'}
            if "/gated/" in self.path:
                return self.answer(401, **{"X-Error-Code": "GatedRepo"})
            if NEW in self.path:
                return self.answer(404, **{"X-Error-Code": "RevisionNotFound"})
            if self.path.endswith("config.json"):
                return self.answer(200, (tiny_base / "config.json").read_bytes(), **headers)
            return self.answer(404, **headers, **{"X-Error-Code": "EntryNotFound"})

        do_HEAD = do_GET

    script = f"""
from symtime_jax.weights.pretrained import load_t5
from symtime_jax import ModelError
for name in ("tests/gated", "tests/pickled", "tests/moved@{NEW}"):
    try:
        load_t5(name)
    except ModelError as error:
        print(error)
"""
    with serving(Hub) as port:
        result = python("-c", script, HF_ENDPOINT=f"http://127.0.0.1:{port}", HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0")
    gated, pickled, moved = result.stdout.splitlines()
    assert "is gated. Accept its terms" in gated
    assert "pytorch_model.bin, if it has one, is never downloaded" in pickled
    assert f"has no revision {NEW}" in moved
