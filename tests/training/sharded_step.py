"""Prints how SymTime's step on a 2×2 mesh compares with one device's. It runs in a process with four devices."""

import json
import re

import flax.linen as nn
import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.layers import logical_axis_rules
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import flatten
from symtime_jax.training.questions.losses import joint_losses

network = SymTimeNetwork(T5Config(Architecture(16, 24, 4, 8, 2, 2), lora_rank=2), ModelSpec(shared=False))
boxes = jax.jit(
    lambda: network.init(jax.random.key(0), SymTimeNetwork.smallest_inputs(), enable_dropout=False)["params"]
)()
rng = np.random.default_rng(0)
params = jax.tree.map(lambda x: np.asarray(x) + rng.normal(0, 0.02, x.shape).astype("f"), nn.unbox(boxes))
batch = {
    "encoder_input_tokens": rng.integers(2, 32000, (4, 10)),
    "duration_input_tokens": rng.integers(2, 32000, (4, 6)) * np.array([[0], [1], [1], [1]]),
    "decoder_input_tokens": np.array([[0, 274], [0, 227], [0, 274], [0, 716]]),
    "decoder_target_tokens": np.array([[274, 477], [227, 0], [274, 0], [716, 1]]),
}


def step(params, batch):
    loss, gradients = jax.value_and_grad(lambda p: joint_losses(network, p, batch, None).losses.mean())(params)
    return loss, optax.apply_updates(params, jax.tree.map(lambda gradient: -0.1 * gradient, gradients))


loss, updated = jax.jit(step)(params, batch)
mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("data", "model"))
report = {"loss": float(loss), "moved": float(optax.tree.norm(optax.tree.sub(updated, params)))}
for name, rules in {"model": logical_axis_rules(), "fully_sharded": logical_axis_rules(True)}.items():
    layouts = nn.logical_to_mesh_sharding(nn.get_partition_spec(boxes), mesh, rules)
    split = jax.device_put(params, layouts), jax.device_put(batch, NamedSharding(mesh, PartitionSpec("data")))
    with jax.set_mesh(mesh), nn.logical_axis_rules(rules):
        compiled = jax.jit(lambda *given: step(*given), out_shardings=(None, layouts)).lower(*split).compile()
    sharded_loss, result = compiled(*split)
    kernel = flatten(result)["duration_model/encoder/layers/self_attention/qkv/kernel"]
    differences = jax.tree.map(lambda a, b: np.abs(np.asarray(a) - np.asarray(b)).max(), result, updated)
    report[name] = {
        "loss": float(sharded_loss),
        "difference": float(max(jax.tree.leaves(differences))),
        "kernel": kernel.addressable_shards[0].data.shape,
        "gathered": sorted(set(re.findall(r"f32\[([\d,]+)\]\S* all-gather", compiled.as_text()))),
    }
print(json.dumps(report))
