"""One model, one stream of batches, four ways to run it."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orbax.checkpoint as ocp
import pytest

from symtime_jax.datasets.fields import record_of
from symtime_jax.nn.params import flatten
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import free_port, python, tiny_config
from tests.t5x.jobs import arguments, logged, needs_t5x, t5x

pytestmark = needs_t5x
STEPS, BATCH_SIZE = 6, 8


@pytest.fixture(scope="module")
def built_in(tmp_path_factory, tiny_base, vocabulary):
    """The losses and last weights of `symtime train`, and the values that give t5x its batches and optimiser."""
    folder, losses = tmp_path_factory.mktemp("built_in"), {}
    settings = {"steps": STEPS, "batch_size": BATCH_SIZE, "dropout_rate": 0.0, "unit_loss_weight": 0.5}
    config = tiny_config(folder / "run", tiny_base, {"shared": False}, **settings, weight_decay=0.1, eval_period=STEPS)
    train(config, on_step=losses.__setitem__)
    mixture = load_mixture(open_sources(config.sources, None, False), QuestionEncoder(config.model, vocabulary), 0)
    examples = itertools.chain(*itertools.islice(mixture.batches(BATCH_SIZE, config.swap_rate, 0), STEPS))
    (folder / "batches.jsonl").write_text("".join(json.dumps(record_of(example)) + "\n" for example in examples))
    values = {
        "TRAIN_FILE": folder / "batches.jsonl",
        "train/utils.DatasetConfig.shuffle": False,
        "TaskSettings.swap_rate": 0.0,
        "BASE_MODEL": tiny_base,
        "SHARED": False,
        "TRAIN_STEPS": STEPS,
        "BATCH_SIZE": BATCH_SIZE,
        "INPUT_LENGTH": 96,
        "DROPOUT_RATE": 0.0,
        "LEARNING_RATE": config.learning_rate,
        "AdamW.weight_decay": config.weight_decay,
        "UNIT_LOSS_WEIGHT": config.unit_loss_weight,
        "STATS_PERIOD": 1,
    }
    return losses, SavedModel.open(config.model_dir).trained_params(), values


def assert_same_run(run, built_in):
    losses, params, _ = built_in
    print("symtime train", *(f"{loss:.6f}" for loss in losses.values()))
    print("t5x          ", *(f"{loss:.6f}" for loss in logged(run).values()))
    assert logged(run) == pytest.approx(losses, rel=1e-4)
    # A duration's one decoder position attends only to itself. Its query and key have no gradient but rounding
    # errors, which Adam scales up, and no effect.
    ours = SavedModel.open(run).trained_params()
    for path in ours:
        compared = np.s_[:, 2] if path.startswith("duration_model/decoder/layers/self_attention/qkv") else np.s_[:]
        np.testing.assert_allclose(ours[path][compared], params[path][compared], atol=1e-3, err_msg=path)


def test_on_one_device(built_in, tmp_path):
    t5x("train", "finetune", built_in[2] | {"MODEL_DIR": tmp_path})
    assert_same_run(tmp_path, built_in)


def test_in_microbatches(built_in, tmp_path):
    t5x("train", "finetune partitioning/one_device", built_in[2] | {"MODEL_DIR": tmp_path})
    assert_same_run(tmp_path, built_in)


@pytest.mark.parametrize(
    ("files", "values", "devices", "shard"),
    [
        ("finetune", {"MODEL_PARALLEL": 2, "FULLY_SHARDED": True}, 4, (8, 8)),
        ("finetune partitioning/gpu8_model", {}, 8, (4, 16)),
        ("finetune partitioning/gpu8_fully_sharded", {}, 8, (16, 2)),
    ],
)
def test_on_a_mesh_with_the_weights_split(built_in, tmp_path, files, values, devices, shard):
    t5x("train", files, built_in[2] | values | {"MODEL_DIR": tmp_path}, devices)
    assert_same_run(tmp_path, built_in)
    stored = flatten(ocp.PyTreeCheckpointer().metadata(tmp_path / f"checkpoint_{STEPS}/state").item_metadata["target"])
    up, down = (stored[f"duration_model/encoder/layers/self_attention/qkv/lora_{part}"] for part in ("up", "down"))
    assert (up.shape[2], down.shape[3]) == (16, 16)  # The kernel's outputs and inputs, which its adapter shares.
    pieces = dict(zip(up.sharding.axis_names, up.sharding.shape, strict=True))
    split_over = up.sharding.partition_spec[2], down.sharding.partition_spec[3]
    assert tuple(16 // pieces.get(axis, 1) for axis in split_over) == shard


def test_in_two_processes(built_in, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = arguments("train", "finetune", built_in[2] | {"MODEL_DIR": tmp_path, "FULLY_SHARDED": True})
    command += ["--multiprocess_gpu", f"--coordinator_address={address}", "--process_count=2"]
    loopback = {"JAX_CPU_COLLECTIVES_IMPLEMENTATION": "gloo", "JAX_COORDINATOR_BIND_ADDRESS": address}
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda index: python(*command, f"--process_index={index}", **loopback), range(2)):
            assert result.returncode == 0, result.stderr[-5000:]
    assert_same_run(tmp_path, built_in)
