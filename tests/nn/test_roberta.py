"""Our RoBERTa against transformers, on the same files."""

import json
import shutil

import jax
import numpy as np
import pytest
import torch
import transformers

from symtime_jax.core.errors import ModelError
from symtime_jax.nn.classifiers import Roberta, position_ids
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.params import nest
from symtime_jax.tokens.word_pieces import pack_texts
from symtime_jax.weights.pretrained import load_roberta
from tests.helpers import tiny_torch_roberta


def our_layers(model, *inputs):
    architecture, params = load_roberta(str(model))
    return jax.jit(Roberta(RobertaConfig(architecture)).apply)({"params": nest(params)}, *inputs)[1]


def their_layers(model, tokens):
    tokens = torch.tensor(tokens)
    return torch.stack(model(tokens, attention_mask=tokens != 1, output_hidden_states=True).hidden_states[1:]).detach()


def test_positions_start_after_the_padding_token():
    tokens = np.array([[0, 57, 2, 1, 1]])
    assert position_ids((tokens != 1).astype(int), pad_id=1).tolist() == [[2, 3, 4, 1, 1]]
    assert position_ids(np.array([[1, 1, 2, 2, 2, 0]]), pad_id=1).tolist() == [[2, 3, 2, 3, 4, 1]]


def test_every_layer_of_xlm_r():
    name = "FacebookAI/xlm-roberta-base"
    texts = ["Il est parti après que la réunion s'est terminée, vers 18 h.", "雨が降った。", "Prices fell."]
    tokens = np.array(transformers.AutoTokenizer.from_pretrained(name)(texts, padding=True).input_ids)
    ours, expected = our_layers(name, tokens), their_layers(transformers.AutoModel.from_pretrained(name), tokens)
    assert len(ours) == 12
    np.testing.assert_allclose(ours[:, tokens != 1], expected[:, tokens != 1], rtol=0, atol=1e-3)


@pytest.mark.parametrize("head", ["Model", "ForMaskedLM", "ForSequenceClassification"])
def test_packed_texts_are_encoded_as_if_alone_whatever_head_was_saved(tmp_path, caplog, head):
    model = tiny_torch_roberta(vocabulary_size=50, head=head)
    model.save_pretrained(tmp_path)
    rng = np.random.default_rng(0)
    texts = [[0, *rng.integers(3, 50, length), 2] for length in (62, *rng.integers(1, 62, 11))]
    tokens, segments, starts = pack_texts(texts, lambda rows: rows + 1)
    states = np.reshape(our_layers(tmp_path, tokens, segments), (3, -1, 16))
    assert np.isfinite(states).all()
    for text, start in zip(texts, starts, strict=True):
        np.testing.assert_allclose(states[:, start : start + len(text)], their_layers(model, [text])[:, 0], atol=1e-4)
    assert "left out" not in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [({"model_type": "bert"}, "'bert' model"), ({"hidden_act": "relu"}, "hidden_act"), ({"num_hidden_layers": 4}, "3")],
)
def test_a_model_that_is_not_as_assumed_is_refused(tiny_encoder, tmp_path, change, message):
    config = shutil.copytree(tiny_encoder, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        load_roberta(str(config.parent))
