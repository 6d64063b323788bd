"""Memory a device for t5x's training step, as the compiler plans it. No weights are loaded and no step is run.

python -m benchmarks.t5x_memory                       # the devices of this machine
python -m benchmarks.t5x_memory --topology v5p:2x2x2  # a TPU slice, which needs libtpu but no TPU
"""

import argparse
import json
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh
from t5x import partitioning, trainer, utils

from symtime_jax.core.errors import first_line
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn import network
from symtime_jax.nn.config import SIZES
from symtime_jax.nn.partitioning import logical_axis_rules
from symtime_jax.t5x import data, models, optimizers
from symtime_jax.training.optimizer import AdamW

PRESETS = {
    "best": ModelSpec("google/flan-t5-small"),
    "paper": ModelSpec("google-t5/t5-small", "paper", "paper", shared=False, lora_rank=0, story_in_duration=True),
}
# Devices that share each matrix, and whether the weights are split over the rest too.
LAYOUTS = {"one": (1, False), "data": (1, False), "model": (4, False), "fully_sharded": (1, True)}


def compile_step(size: str, layout: str, devices: list[Any], batch_size: int, length: int, dtype: str) -> Any:
    """SymTime's fine-tuning step, with the settings that the gin files give this size and layout."""
    is_flan, is_alone = size.startswith("flan"), layout == "one"
    spec, microbatches = PRESETS["best" if is_flan else "paper"], 4 if is_alone else 1
    remat = is_alone or size in ("t5-3b", "flan-t5-xl")
    module = network.build(spec, SIZES[size], dtype, 0.1, 0.0 if is_flan else 0.1, remat)
    model = models.SymTimeModel(module, optimizers.adamw(AdamW(1000), spec), microbatches=microbatches)

    model_parallel, fully_sharded = LAYOUTS[layout]
    partitioner = partitioning.PjitPartitioner(1, logical_axis_rules=logical_axis_rules(fully_sharded))
    partitioner.mesh = Mesh(np.reshape(devices[:1] if is_alone else devices, (-1, model_parallel)), ("data", "model"))
    lengths = model.FEATURE_CONVERTER_CLS().get_model_feature_lengths(data.feature_lengths(spec, length, 8, 96))
    batch = {name: jax.ShapeDtypeStruct((batch_size, tokens), np.int32) for name, tokens in lengths.items()}
    state = utils.TrainStateInitializer(model.optimizer_def, model.get_initial_variables, {}, partitioner)

    def step(state: Any, batch: Any) -> Any:
        key = jax.random.fold_in(jax.random.key(0), state.step)
        return trainer.train_with_lr(state, batch, 0.0, key, model, microbatches)

    axes = state.train_state_axes
    partitioned = partitioner.partition(step, (axes, partitioner.data_partition_spec), (axes, None), donate_argnums=0)
    return partitioned.lower(state.global_train_state_shape, batch).compile()


def gigabytes(memory: Any) -> dict[str, Any]:
    """The weights with the optimiser's state, and those with all that the step needs on the way."""
    state = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return {"state": round(state / 1e9, 2), "total": round((state + memory.temp_size_in_bytes) / 1e9, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    parser.add_argument("--topology")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--length", type=int, default=256)
    parser.add_argument("--dtype", default="bfloat16")
    options = parser.parse_args()
    devices = topologies.get_topology_desc(options.topology, "tpu").devices if options.topology else jax.devices()
    for size in options.sizes:
        for layout in options.layouts:
            try:
                step = compile_step(size, layout, devices, options.batch_size, options.length, options.dtype)
                found = gigabytes(step.memory_analysis())
            except jax.errors.JaxRuntimeError as error:
                if "RESOURCE_EXHAUSTED" not in str(error):
                    raise
                found = {"does not fit": first_line(error)}
            print(json.dumps({"size": size, "layout": layout, **found}), flush=True)


if __name__ == "__main__":
    main()
