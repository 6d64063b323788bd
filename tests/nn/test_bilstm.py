import flax.linen as nn
import jax
import numpy as np
import torch

from symtime_jax.nn.classifiers import BiLstmClassifier
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.tokens.word_pieces import pack_texts
from symtime_jax.weights.pretrained import read_roberta_architecture


def torch_lstm(head):
    lstm = torch.nn.LSTM(16, 128, bidirectional=True)
    for direction, suffix in (("forward", "l0"), ("backward", "l0_reverse")):

        def gates(side, leaf, cell=head[direction]):
            return torch.tensor(np.concatenate([cell[side + gate][leaf].T for gate in "ifgo"]))

        weights = {"weight_ih": gates("i", "kernel"), "weight_hh": gates("h", "kernel"), "bias_hh": gates("h", "bias")}
        for name, value in (weights | {"bias_ih": torch.zeros(512)}).items():
            getattr(lstm, f"{name}_{suffix}").data = value
    return lstm


def test_packed_rows_give_what_torch_gives_text_by_text(tiny_encoder):
    random = np.random.default_rng(0)
    texts = [random.integers(3, 99, length).tolist() for length in (9, 2, 1, 33, 250, 6)]
    tokens, segments, starts = pack_texts(texts, row_count=lambda rows: rows + 1)
    network = BiLstmClassifier(RobertaConfig(read_roberta_architecture(str(tiny_encoder))))
    shapes = nn.unbox(jax.eval_shape(lambda: network.init(jax.random.key(0), tokens, segments, starts, False)))
    params = jax.tree.map(lambda leaf: random.normal(0, 0.2, leaf.shape).astype(np.float32), shapes["params"])
    head, lstm = params["head"], torch_lstm(params["head"])

    def vector(text):
        words = torch.nn.functional.layer_norm(torch.tensor(params["encoder"]["embedding"][text]), [16], eps=1e-6)
        states, _ = lstm(words * torch.tensor(head["norm"]["scale"]) + torch.tensor(head["norm"]["bias"]))
        return states.max(dim=0).values.detach().numpy()

    premises, hypotheses = (np.array([vector(text) for text in side]) for side in (texts[::2], texts[1::2]))
    features = np.hstack([premises, hypotheses, abs(premises - hypotheses), premises * hypotheses])
    hidden, output = head["classifier"]["hidden"], head["classifier"]["output"]
    expected = np.tanh(features @ hidden["kernel"] + hidden["bias"]) @ output["kernel"] + output["bias"]
    np.testing.assert_allclose(network.apply({"params": params}, tokens, segments, starts, False), expected, atol=1e-3)
