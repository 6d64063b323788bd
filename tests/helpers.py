import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.config import Source, TrainConfig

ROOT = Path(__file__).parents[1]
LABELLED = ROOT / "examples" / "labelled.csv"
DOCUMENTS = ROOT / "examples" / "documents.jsonl"
STORIES = ROOT / "examples" / "stories.jsonl"
CORPUS = ROOT / "examples" / "corpus"
PAIRS = ROOT / "examples" / "pairs"
RULES = ("paper", "probabilistic", "direct", "blended")
HELD_OUT_DOCUMENT = "farm-73"
DURATIONS = Path(__file__).with_name("durations.csv")
STORY = "Mia baked a cake. Her guests came at six. They loved it."


def tiny_torch_t5(kind, vocabulary_size=32128, decoder_layers=3, seed=0):
    """A random T5 whose attention matrices are square, so that a wrong transpose shows in values alone."""
    import torch
    import transformers

    torch.manual_seed(seed)
    config = transformers.T5Config(
        vocab_size=vocabulary_size,
        d_model=16,
        d_ff=24,
        d_kv=8,
        num_heads=2,
        num_layers=2,
        num_decoder_layers=decoder_layers,
        dropout_rate=0.0,
        feed_forward_proj="relu" if kind == "v1.0" else "gated-gelu",
        tie_word_embeddings=kind == "v1.0",
    )
    model = transformers.T5ForConditionalGeneration(config).eval()
    if kind == "v1.1":
        model.lm_head.weight = torch.nn.Parameter(torch.randn(vocabulary_size, 16) / 4)
    for name, weight in model.named_parameters():
        if "layer_norm" in name:
            weight.data.uniform_(0.5, 1.5)
    return model


def save_tiny_base(folder, vocabulary):
    tiny_torch_t5("v1.1").save_pretrained(folder)
    shutil.copyfile(vocabulary, folder / "spiece.model")
    return folder


def tiny_torch_roberta(vocabulary_size=50265, positions=66, head="Model"):
    """A random RoBERTa with no bias or norm at its default, so that each one shows in the outputs."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.RobertaConfig(
        vocab_size=vocabulary_size,
        hidden_size=16,
        intermediate_size=24,
        num_attention_heads=2,
        num_hidden_layers=3,
        max_position_embeddings=positions,
        type_vocab_size=1,
        initializer_range=0.2,
    )
    model = getattr(transformers, f"Roberta{head}")(config).eval()
    for name, weight in model.named_parameters():
        if "LayerNorm" in name or "bias" in name:
            weight.data += torch.randn_like(weight) / 5
    return model


def with_pinned_weights(model):
    """The same weights under any version of torch. Long tables repeat their rows, so that they compress."""
    import torch

    random = np.random.RandomState(0)
    for name, weight in sorted(model.named_parameters()):
        values = np.resize(random.normal(0, 0.25, min(weight.numel(), 16 * 97)), weight.shape)
        weight.data = torch.tensor(values + ("norm" in name.lower()), dtype=torch.float32)
    return model


def tiny_config(model_dir, base, spec=None, **changes):
    settings = {
        "sources": [Source(str(LABELLED), 3, dev_fraction=0.2), Source(str(DURATIONS), 1)],
        "steps": 6,
        "batch_size": 4,
        "learning_rate": 1e-2,
        "eval_period": 2,
        "checkpoint_period": 2,
    }
    return TrainConfig(str(model_dir), model=ModelSpec(str(base), **(spec or {})), **settings | changes)


def python(*arguments, **environment):
    """Runs Python in a new process, and returns it finished."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True, check=False)


def devices(count):
    """The environment that simulates `count` devices."""
    flags = f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count={count}"
    # A waiting collective holds one of XLA's threads, so with few cores the devices can deadlock.
    return {"XLA_FLAGS": flags} | ({"PJRT_NPROC": str(8 * count)} if count > 1 else {})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_same_arrays(first, second, tolerance=0.0):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], rtol=0, atol=tolerance, err_msg=name)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 0xFF
    path.write_bytes(data)


def run_without(packages, module, *arguments):
    """Runs a module in a new process that cannot import these packages, and returns what it prints."""
    script = f"import runpy, sys; sys.modules.update(dict.fromkeys({packages})); "
    script += f"runpy.run_module({module!r}, run_name='__main__')"
    result = python("-c", script, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout
