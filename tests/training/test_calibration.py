import json
import shutil

import numpy as np
import pytest

from symtime_jax import ModelError, SymTime
from symtime_jax.core.hypotheses import tempered
from symtime_jax.core.metrics import Reliability
from symtime_jax.training.config import Source
from symtime_jax.training.mixture import Mixture, open_sources
from symtime_jax.training.temperature import fit_temperature
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import LABELLED, STORY, tiny_config

HYPOTHESES = ["Mia shopped starts before they came", "Mia shopped ends after they came"]


def error_of(confidences, marks):
    reliability = Reliability()
    for answer in zip(confidences, marks, strict=True):
        reliability.add(*answer)
    return reliability.error


def with_temperature(run, folder, temperature):
    shutil.copytree(run, folder)
    fields = json.loads((folder / "symtime.json").read_text())
    del fields["temperature"]
    (folder / "symtime.json").write_text(json.dumps(fields | temperature))
    return folder


def test_errors_in_different_bins_do_not_cancel():
    assert error_of([1.0, 1.0, 0.5, 0.5], [True, False, True, True]) == pytest.approx(0.5)
    assert error_of([0.75] * 4, [True, True, True, False]) == 0
    assert error_of([], []) is None


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_the_fit_finds_by_how_much_a_model_overstates(temperature):
    random = np.random.default_rng(0)
    log_odds = np.abs(random.normal(0, 2, 20_000))
    is_right = random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))
    fitted = fit_temperature(np.where(is_right, 1, -1) * log_odds * temperature)
    assert fitted == pytest.approx(temperature, rel=0.05)
    assert error_of([tempered((1, np.exp(-x * temperature)), fitted)[0] for x in log_odds], is_right) < 0.02


def test_a_small_dev_set_makes_no_model_sure():
    assert fit_temperature(np.full(29, -9.0)) == 1
    assert tempered((1, np.exp(-9)), fit_temperature(np.full(38, 9.0)))[0] == pytest.approx(39 / 40, abs=1e-3)


def test_a_run_is_calibrated_on_the_dev_answers_of_its_best_step(tiny_base, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        {"story": f"Guest {n} came.", "hypothesis": f"a {verb} before b", "label": bool(random.random() < 0.8)}
        for n in range(40)
        for verb in ("starts", "ends")
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    sources = [Source(str(tmp_path / "rows.jsonl"), dev_fraction=0.5)]
    train(tiny_config(tmp_path / "run", tiny_base, sources=sources, swap_rate=0.0))
    examples = [example for _, example in open_sources(sources, None, False)[0].files[0]]
    dev = Mixture.split([examples], [1], [0.5], seed=0).dev
    raw = SymTime.load(with_temperature(tmp_path / "run", tmp_path / "raw", {}))
    before = np.array([prediction.probability for prediction in raw.predict_stream(each.query for each in dev)])
    margins = np.log(before / (1 - before)) * [1 if each.before else -1 for each in dev]
    stored = SavedModel.open(tmp_path / "run").manifest.temperature
    assert 1 != stored == pytest.approx(fit_temperature(margins), rel=0.01)


def test_the_command_keeps_the_highest_temperature_whatever_was_there(symtime, tiny_run, tmp_path):
    stories = [f"Guest {n} came." for n in range(40)]
    said = list(SymTime.load(tiny_run).predict_stream((story, "a ends before b") for story in stories))
    for name, wrong in (("easy", 4), ("hard", 16)):
        rows = (
            {"story": stories[n], "hypothesis": "a ends before b", "label": said[n].holds == (n >= wrong)}
            for n in range(40)
        )
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    run = with_temperature(tiny_run, tmp_path / "run", {"temperature": 9})
    first, second = (json.loads(symtime("calibrate", run, tmp_path / "easy", tmp_path / "hard").out) for _ in range(2))
    easy, hard = first["by_file"].values()
    assert first == second
    assert easy < hard == first["temperature"] == SavedModel.open(run).manifest.temperature


def test_the_command_refuses_a_shipped_model_and_too_few_hypotheses(symtime, tiny_run):
    assert "Calibrate a copy" in symtime("calibrate", "symtime-base", LABELLED).err
    assert "Give 30 or more" in symtime("calibrate", tiny_run, LABELLED).err


def test_a_temperature_changes_no_answer_and_survives_both_exports(symtime, tiny_run, tmp_path):
    run = with_temperature(tiny_run, tmp_path / "run", {"temperature": 3})
    symtime("export", run, "--output", tmp_path / "compact")
    symtime("export", run, "--output", tmp_path / "hf", "--format", "transformers")
    symtime("import", tmp_path / "hf", "--output", tmp_path / "back")
    assert [SavedModel.open(tmp_path / name).manifest.temperature for name in ("compact", "back")] == [3, 3]
    raw, calibrated = (SymTime.load(model).predict(STORY, HYPOTHESES) for model in (tiny_run, run))
    for was, now in zip(raw, calibrated, strict=True):
        assert (now.holds, now.duration) == (was.holds, was.duration)
        assert (now.probability / (1 - now.probability)) ** 3 == pytest.approx(was.probability / (1 - was.probability))
    assert calibrated[0].starts_before == pytest.approx(calibrated[0].probability)


@pytest.mark.parametrize("temperature", [0, -1, "hot", None, float("nan")], ids=str)
def test_a_temperature_that_makes_no_sense_is_damage(tiny_run, tmp_path, temperature):
    with pytest.raises(ModelError, match="is damaged"):
        SavedModel.open(with_temperature(tiny_run, tmp_path / "run", {"temperature": temperature}))
