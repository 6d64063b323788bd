import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch

from symtime_jax import ModelError
from symtime_jax.weights.pretrained import load_t5
from tests.helpers import assert_same_arrays, tiny_torch_t5


@pytest.fixture
def base(tiny_base, tmp_path):
    return shutil.copytree(tiny_base, tmp_path / "base")


def edit_tensors(folder, edit):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    edit(tensors)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_sharded_bfloat16_files(tiny_base, tmp_path):
    tiny_torch_t5("v1.1").to(torch.bfloat16).save_pretrained(tmp_path, max_shard_size="500KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert_same_arrays(load_t5(str(tmp_path))[1], load_t5(str(tiny_base))[1], tolerance=0.02)


def test_an_output_matrix_of_its_own_is_used_whatever_the_config_says(base):
    edit_config(base, tie_word_embeddings=True)
    architecture, params = load_t5(str(base))
    assert not architecture.tied_embeddings
    assert not architecture.scale_logits
    assert not np.array_equal(params["embedding"], params["unembedding"])


def test_weights_that_are_left_out_are_named(base, caplog):
    name = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"
    edit_tensors(base, lambda tensors: tensors.update({name: np.zeros((32, 2), "f")}))
    load_t5(str(base))
    assert name in caplog.text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda base: edit_tensors(base, lambda t: t.pop("encoder.final_layer_norm.weight")), "lacks 'encoder.final"),
        (lambda base: (base / "model.safetensors").write_bytes(b"half a download"), "cannot be read"),
        (lambda base: (base / "model.safetensors").unlink(), "has no model.safetensors"),
        (lambda base: (base / "config.json").write_text("{"), "cannot be read"),
        (lambda base: edit_config(base, model_type="bert"), "is a 'bert' model"),
        (shutil.rmtree, "neither a folder nor a model"),
    ],
)
def test_a_faulty_base_gets_a_message(base, damage, message):
    damage(base)
    with pytest.raises(ModelError, match=message):
        load_t5(str(base))
