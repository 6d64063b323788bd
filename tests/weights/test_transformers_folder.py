import json
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers

from symtime_jax import SymTime
from symtime_jax.core.units import UNITS
from symtime_jax.nn.params import under
from symtime_jax.training.steps import load_start
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import STORY, assert_same_arrays, tiny_config, tiny_torch_t5

HYPOTHESIS = "Mia made a cake ends before they loved it"
CROSS_BIAS = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"


def probabilities(model, tokens, prefix, position, ids):
    with torch.no_grad():
        logits = model(input_ids=torch.tensor([tokens]), decoder_input_ids=torch.tensor([prefix])).logits
    return logits[0, position, ids].softmax(-1).tolist()


@pytest.fixture
def authors(tmp_path):
    """Two T5s as transformers 2 saved them: a short config, and a pickle in the old format with one table too many."""
    models = {}
    for seed, name in enumerate(["start", "duration"]):
        model = models[name] = tiny_torch_t5("v1.0", decoder_layers=2, seed=seed)
        config = {key: getattr(model.config, key) for key in ("d_model", "d_ff", "d_kv", "num_heads", "num_layers")}
        config |= {"architectures": ["T5WithLMHeadModel"], "model_type": "t5", "n_positions": 512, "vocab_size": 32128}
        (folder := tmp_path / "released" / name).mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps(config))
        state = model.state_dict() | {CROSS_BIAS: torch.ones(32, 2)}
        torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    return tmp_path / "released", models


def test_transformers_answers_as_we_do_from_an_export(symtime, tiny_run, tmp_path):
    assert symtime("export", tiny_run, "--output", tmp_path / "hf", "--format", "transformers").code == 0
    model, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "hf", output_loading_info=True)
    assert not any(loading.values())
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "hf")
    tokens = tokenizer(f'{STORY} Question: Did "Mia made a cake" start before or after "they loved it"? Answer:')
    theirs = probabilities(model, tokens.input_ids, [0], 0, tokenizer.convert_tokens_to_ids(["▁before", "▁after"]))
    [answer] = SymTime.load(tiny_run, both_ways=False).predict(STORY, HYPOTHESIS)
    assert answer.starts_before == pytest.approx(theirs[0], abs=1e-5)


@pytest.mark.parametrize("shared", [True, False])
def test_an_export_imports_whole(symtime, tiny_base, tmp_path, shared):
    train(tiny_config(tmp_path / "run", tiny_base, {"shared": shared, "window": 128}, steps=2))
    symtime("export", tmp_path / "run", "--output", tmp_path / "hf", "--format", "transformers")
    assert (tmp_path / "hf/duration/model.safetensors").exists() != shared
    assert symtime("import", tmp_path / "hf", "--output", tmp_path / "back").code == 0
    before, after = (SymTime.load(tmp_path / name).predict(STORY, HYPOTHESIS)[0] for name in ("run", "back"))
    assert after.probability == pytest.approx(before.probability, abs=1e-6)
    assert (after.duration, after.distance) == (pytest.approx(before.duration), None)
    assert SavedModel.open(tmp_path / "back").manifest.spec.window == 128
    if not shared:
        assert "one of two T5s" in symtime("import", tmp_path / "hf/start", "--output", tmp_path / "half").err


def test_the_authors_checkpoints_import_and_answer_as_in_torch(symtime, authors, tmp_path):
    folder, models = authors
    assert "symtime import" in symtime("predict", "--model", folder, "--story", STORY, "--hypothesis", HYPOTHESIS).err
    code, _, err = symtime("import", folder, "--output", tmp_path / "model")
    assert code == 0
    assert "".join(err.split()).count(CROSS_BIAS) == 2

    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    order = tokenizer(f"event: Mia made a cake starts before they loved it story: {STORY}").input_ids
    duration = tokenizer(f"event: Mia <extra_id_1> made a cake story: {STORY}").input_ids
    prefix, units = [0, 1525, 10, 1465], list(range(32000, 32007))
    p = probabilities(models["start"], order, prefix, 2, [1465, 2841])
    d = probabilities(models["start"], order, prefix, 3, units)
    v = probabilities(models["duration"], duration, prefix, 2, units)
    [answer] = SymTime.load(tmp_path / "model").predict(STORY, HYPOTHESIS)
    assert answer.starts_before == pytest.approx(p[0], abs=1e-5)
    assert answer.distance == pytest.approx(dict(zip(UNITS, d, strict=True)), abs=1e-5)
    assert answer.duration == pytest.approx(dict(zip(UNITS, v, strict=True)), abs=1e-5)
    end = np.dot(d, range(7)) * np.tanh(1e4 * (p[1] - p[0])) + np.dot(v, range(7))
    assert answer.probability == pytest.approx(1 / (1 + np.exp(2 * end)), abs=1e-4)


def test_one_t5_of_the_authors_is_patterntime_and_trains_on_without_its_base(symtime, authors, tmp_path):
    symtime("import", authors[0] / "start", "--output", tmp_path / "model")
    saved = SavedModel.open(tmp_path / "model")
    assert (saved.manifest.spec.rule, saved.manifest.estimates) == ("direct", ("distance",))
    spec = {"prompt": "paper", "lora_rank": 0, "shared": False}
    start = load_start(tiny_config(tmp_path / "run", "no/such-base", spec, init_from=str(tmp_path / "model")))
    assert_same_arrays(under("duration_model", start.trainable), under("order_model", saved.trained_params()))


class Payload:
    def __reduce__(self):
        return print, ("the pickle ran",)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: shutil.rmtree(folder / "duration"), "There is neither"),
        (lambda folder: (folder / "duration/pytorch_model.bin").write_bytes(b"half"), "is damaged"),
        (lambda folder: torch.save({"shared.weight": Payload()}, folder / "start/pytorch_model.bin"), "more than"),
        (lambda folder: (folder / "start/config.json").write_text("[]"), "Use a T5"),
        (lambda folder: tiny_torch_t5("v1.1").save_pretrained(folder / "duration"), "differ in shape"),
    ],
)
def test_a_faulty_folder_gets_a_message_and_leaves_nothing(symtime, authors, tmp_path, damage, message):
    damage(authors[0])
    code, out, err = symtime("import", authors[0], "--output", tmp_path / "model")
    assert (code, out) == (1, "")
    assert message in " ".join(err.split())
    assert [path.name for path in tmp_path.iterdir()] == ["released"]


def test_a_pickle_needs_torch(symtime, authors, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install torch" in " ".join(symtime("import", authors[0], "--output", tmp_path / "model").err.split())
