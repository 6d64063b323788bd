"""Compiles t5x's fine-tuning step from the gin files, and prints its mesh and the memory that a device needs.

No weights are loaded and no step is run.

python -m benchmarks.t5x_memory                       # the devices of this machine
python -m benchmarks.t5x_memory --topology h100:2x8   # two hosts of eight GPUs, which needs the cuda extra but no GPU
python -m benchmarks.t5x_memory --topology v5p:2x2x2  # a TPU slice, which needs the tpu extra but no TPU
"""

import argparse
import json
import sys
from typing import Any

import gin
import jax
import numpy as np
from t5x import trainer, utils
from t5x.train import train  # noqa: F401  The gin files look for it in the main module.

from benchmarks import absent_devices
from symtime_jax.core.errors import first_line
from symtime_jax.nn.config import SIZES

LAYOUTS = ("default", "one", "data", "model", "fully_sharded")


def gin_files(size: str, layout: str, platform: str) -> list[str]:
    """A Flan-T5 has the preset `best`, and a T5 the paper's."""
    names = ["finetune", "presets/best" if size.startswith("flan") else "presets/paper"]
    names.append("sizes/" + size.rpartition("-")[2].replace("xl", "3b"))
    if layout != "default":
        hardware = "tpu" if platform == "tpu" else "gpu8"
        names.append("partitioning/one_device" if layout == "one" else f"partitioning/{hardware}_{layout}")
    return [f"symtime_gin_configs/t5x/{name}.gin" for name in names]


def macro(name: str) -> Any:
    return gin.config.parse_value(f"%{name}").scoped_configurable_fn()


def compile_step(size: str, layout: str, devices: list[Any], batch_size: int, length: int, dtype: str) -> Any:
    """The step of t5x's own trainer, on the mesh of the partitioner that the gin files give it."""
    gin.clear_config()
    values = {"MODEL_DIR": "unused", "TRAIN_STEPS": 1000, "INPUT_LENGTH": length, "DTYPE": dtype}
    values["BASE_MODEL"] = "google/flan-t5-small"  # For its vocabulary.
    bindings = [f"{name} = {value!r}" for name, value in values.items()]
    gin.parse_config_files_and_bindings(gin_files(size, layout, devices[0].platform), bindings, finalize_config=False)
    gin.bind_parameter("%ARCHITECTURE", SIZES[size])
    with absent_devices.attached(devices[:1] if layout == "one" else devices):
        partitioner, model = macro("PARTITIONER"), macro("MODEL")
        shards = partitioner.get_data_layout(batch_size).num_shards
        lengths = model.FEATURE_CONVERTER_CLS().get_model_feature_lengths(macro("TASK_FEATURE_LENGTHS"))
        batch = {name: jax.ShapeDtypeStruct((batch_size, width), np.int32) for name, width in lengths.items()}
        start = utils.TrainStateInitializer(model.optimizer_def, model.get_initial_variables, {}, partitioner)
        state, axes = start.global_train_state_shape, start.train_state_axes
        steps = gin.get_configurable(trainer.Trainer)(model, state, partitioner, [], None, axes, np.zeros(2, np.uint32))
        print(f"{size}, {layout}: a mesh of {dict(partitioner.mesh.shape)}, {shards} shards of data", file=sys.stderr)
        # As `compile_train` does, which then logs the value of a step that does not exist here.
        return partitioner.compile(steps._partitioned_train_step, state, batch)


def gigabytes(memory: Any) -> dict[str, Any]:
    """The weights with the optimiser's state, and those with all that the step needs on the way."""
    state = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    return {"state": round(state / 1e9, 2), "total": round((state + memory.temp_size_in_bytes) / 1e9, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS[1:])
    parser.add_argument("--topology")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--length", type=int, default=256)
    parser.add_argument("--dtype", default="auto")
    options = parser.parse_args()
    devices = absent_devices.devices_of(options.topology) if options.topology else jax.devices()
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
