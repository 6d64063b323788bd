import json
import shutil

import pytest

from symtime_jax import ModelError, SymTime
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import STORY, flip_a_byte


@pytest.fixture
def exported(tiny_run, tmp_path):
    SavedModel.open(tiny_run).export(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "symtime.json").read_text())
    edit(manifest)
    (folder / "symtime.json").write_text(json.dumps(manifest))


def test_an_export_answers_as_its_run_does(tiny_run, exported):
    assert sorted(path.name for path in exported.iterdir()) == ["symtime.json", "weights.safetensors"]
    run, export = (SymTime.load(model).predict(STORY, "a ends before b")[0] for model in (tiny_run, exported))
    assert export.probability == pytest.approx(run.probability, abs=2e-3)
    assert export.duration == pytest.approx(run.duration, abs=2e-3)


def test_export_overwrites_nothing(tiny_run, exported):
    with pytest.raises(ModelError, match="already exists"):
        SavedModel.open(tiny_run).export(exported)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: flip_a_byte(model / "weights.safetensors"), "weights.safetensors is damaged"),
        (lambda model: (model / "weights.safetensors").write_bytes(b""), "weights.safetensors is damaged"),
        (lambda model: (model / "weights.safetensors").unlink(), "has neither"),
        (lambda model: (model / "symtime.json").write_text("[]"), "symtime.json is damaged"),
        (lambda model: (model / "symtime.json").unlink(), "has no symtime.json"),
        (lambda model: edit_manifest(model, lambda m: m.update(format_version=2)), "Upgrade symtime-jax"),
        (lambda model: edit_manifest(model, lambda m: m["architecture"].update(heads=4)), "is not the T5"),
        (lambda model: edit_manifest(model, lambda m: m["spec"].update(shared=False)), "do not fit"),
        (lambda model: edit_manifest(model, lambda m: m["spec"].update(rule="paper")), "do not fit"),
        (shutil.rmtree, "There is no model"),
    ],
)
def test_a_faulty_model_gets_a_message(exported, damage, message):
    damage(exported)
    with pytest.raises(ModelError, match=message):
        SymTime.load(exported)


@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_a_damaged_checkpoint_gets_a_remedy_that_works(tiny_run, tmp_path, damage):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    files = [path for path in (run / "checkpoints/6/best").rglob("d/*") if path.is_file()]
    for path in files:
        damage(path)
    with pytest.raises(ModelError, match=r"checkpoints/6 is damaged.*delete that folder"):
        SymTime.load(run)
    shutil.rmtree(run / "checkpoints/6")
    assert 0 < SymTime.load(run).predict(STORY, "a ends before b")[0].probability < 1
