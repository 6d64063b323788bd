"""Our T5 against transformers, on the same files."""

import jax
import numpy as np
import pytest
import torch
import transformers

from symtime_jax.nn.config import SIZES, T5Config
from symtime_jax.nn.layers import position_buckets
from symtime_jax.nn.params import nest
from symtime_jax.nn.t5 import T5
from symtime_jax.weights.pretrained import load_t5, source_names
from tests.helpers import tiny_torch_t5


def inputs(vocabulary_size, decoder_length):
    rng = np.random.default_rng(0)
    tokens = rng.integers(2, vocabulary_size, (2, 150))
    tokens[1, 37:] = 0
    return tokens, rng.integers(0, vocabulary_size, (2, decoder_length))


def our_logits(architecture, params, tokens, prefixes):
    return T5(T5Config(architecture)).apply({"params": nest(params)}, tokens, prefixes, enable_dropout=False)


def their_logits(model, tokens, prefixes):
    tokens, prefixes = torch.tensor(tokens), torch.tensor(prefixes)
    return model(input_ids=tokens, attention_mask=tokens > 0, decoder_input_ids=prefixes).logits


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_logits_of_released_models(name):
    architecture, params = load_t5(name)
    assert architecture == SIZES[name.split("/")[1]]
    batch = inputs(32000, 4)
    expected = their_logits(transformers.T5ForConditionalGeneration.from_pretrained(name), *batch).detach()
    np.testing.assert_allclose(our_logits(architecture, params, *batch), expected, rtol=0, atol=1e-3)


# Cross-attention takes another route once the decoder is as long as a head is wide.
@pytest.mark.parametrize("decoder_length", [3, 40])
@pytest.mark.parametrize("kind", ["v1.0", "v1.1"])
def test_logits_and_every_gradient_of_tiny_models(tmp_path, kind, decoder_length):
    model = tiny_torch_t5(kind, vocabulary_size=50)
    model.save_pretrained(tmp_path)
    architecture, params = load_t5(str(tmp_path))
    batch = inputs(50, decoder_length)

    def loss(params):
        logits = our_logits(architecture, params, *batch)
        return -jax.nn.log_softmax(logits)[..., 7].mean(), logits

    gradients, logits = jax.jit(jax.grad(loss, has_aux=True))(params)
    expected = their_logits(model, *batch)
    (-expected.log_softmax(-1)[..., 7].mean()).backward()
    np.testing.assert_allclose(logits, expected.detach(), rtol=0, atol=1e-4)
    theirs = dict(model.named_parameters())
    for path, names in source_names(architecture).items():
        for index, name in np.ndenumerate(np.array(names, dtype=object)):
            np.testing.assert_allclose(
                gradients[path][index], theirs.pop(name).grad, rtol=1e-3, atol=1e-5, err_msg=name
            )
    assert not theirs


def test_position_buckets():
    assert position_buckets(np.array([0, 1, -1, 9, -9]), True, 32, 128).tolist() == [0, 17, 1, 24, 8]
    assert position_buckets(np.array([-15, -32, -127]), False, 32, 128).tolist() == [15, 21, 31]
    offsets = np.arange(-2048, 2049)
    reference = transformers.models.t5.modeling_t5.T5Attention._relative_position_bucket
    for bidirectional in (True, False):
        expected = reference(torch.tensor(offsets), bidirectional, 32, 128)
        np.testing.assert_array_equal(position_buckets(offsets, bidirectional, 32, 128), expected)
