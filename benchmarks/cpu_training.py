"""One fine-tuning on TRACIE, twice: with the quick settings for a CPU, and with the defaults."""

import argparse
import dataclasses
import functools
import os
import tempfile

from benchmarks import timing
from symtime_jax import SymTime
from symtime_jax.core.files import CACHE_VARIABLE, cores
from symtime_jax.core.metrics import Outcome, score
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.nn.config import has_bfloat16_instructions
from symtime_jax.nn.network import ModelSpec
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.trainer import train


def dev_accuracy(run: str) -> dict[str, float | None]:
    model = SymTime.load(run, both_ways=False)
    found = {}
    for split in ("dev_starts", "dev_ends"):
        queries, truths = zip(*map(parse_labelled_query, DATA_SETS["implicit"].rows(split, None)), strict=True)
        marks = (
            answer.holds == truth
            for answer, truth in zip(model.predict_stream(queries, model_only=True), truths, strict=True)
        )
        found[split] = score(map(Outcome, queries, marks)).all
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-model", default=ModelSpec.base_model)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--frozen-share", type=float, default=0.75)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--dtype", default="bfloat16" if has_bfloat16_instructions() else "float32")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.environ[CACHE_VARIABLE] = f"{folder}/cache"  # Both runs pay for their compiling and converting.
        default = TrainConfig(f"{folder}/default", [Source("tracie")], options.steps, ModelSpec(options.base_model))
        quick = dataclasses.replace(
            default,
            model_dir=f"{folder}/quick",
            frozen_share=options.frozen_share,
            frozen_int8=True,
            learning_rate=options.learning_rate,
            dropout_rate=0.0,
            dtype=options.dtype,
        )
        runs = {timing.PRODUCT: quick, "defaults": default}
        seconds = timing.race({name: functools.partial(train, run) for name, run in runs.items()}, rounds=1)
        accuracy = {name: dev_accuracy(run.model_dir) for name, run in runs.items()}
    timing.report(seconds, cores=cores(), steps=options.steps, dev_accuracy=accuracy)


if __name__ == "__main__":
    main()
