"""One fine-tuning, twice: with the quick settings for a CPU, and with the defaults."""

import argparse
import dataclasses
import functools
import os
import tempfile
from collections.abc import Sequence

import numpy as np

from benchmarks import timing
from symtime_jax import SymTime
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.metrics import Bootstrap
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.io.files import CACHE_VARIABLE, cores
from symtime_jax.nn.hardware import has_bfloat16_instructions
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.trainer import train

MIXTURES = {
    "implicit": [
        Source("implicit:train_starts", weight=8),
        Source("implicit:train_ends", weight=5),
        Source("implicit:train_durations", weight=3),
    ],
    "tracie": [Source("tracie")],
}


def mark_answers(run: str, queries: Sequence[Query], truths: Sequence[bool]) -> np.ndarray:
    answers = SymTime.load(run, both_ways=False).predict_stream(queries, model_only=True)
    return np.array([answer.holds == truth for answer, truth in zip(answers, truths, strict=True)], float)


def compare_on_dev(quick_run: str, default_run: str) -> dict[str, dict[str, object]]:
    """Both accuracies in percent, and the 95% interval of the quick run's gain, paired story by story."""
    rows = [row for split in ("dev_starts", "dev_ends") for row in DATA_SETS["implicit"].rows(split, None)]
    queries, truths = zip(*map(parse_labelled_query, rows), strict=True)
    quick, default = (100 * mark_answers(run, queries, truths) for run in (quick_run, default_run))
    stories = np.array([query.story for query in queries])
    is_start = np.array([query.hypothesis.comparator == "starts" for query in queries])
    return {
        name: {
            timing.PRODUCT: quick[part].mean(),
            "defaults": default[part].mean(),
            "gain": Bootstrap(stories[part], seed=0).interval((quick - default)[part]),
        }
        for name, part in {"all": is_start | ~is_start, "starts": is_start, "ends": ~is_start}.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-model", default=ModelSpec.base_model)
    parser.add_argument("--data", choices=MIXTURES, default="implicit")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--quick-steps", type=int, help="By default, as many as --steps.")
    parser.add_argument("--frozen-share", type=float, default=0.75)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--dtype", default="bfloat16" if has_bfloat16_instructions() else "float32")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.environ[CACHE_VARIABLE] = f"{folder}/cache"  # Both runs pay for their compiling and converting.
        default = TrainConfig(f"{folder}/default", MIXTURES[options.data], options.steps, ModelSpec(options.base_model))
        quick = dataclasses.replace(
            default,
            model_dir=f"{folder}/quick",
            steps=options.quick_steps or options.steps,
            frozen_share=options.frozen_share,
            frozen_int8=True,
            learning_rate=options.learning_rate,
            dropout_rate=0.0,
            dtype=options.dtype,
        )
        runs = {timing.PRODUCT: quick, "defaults": default}
        seconds = timing.race({name: functools.partial(train, run) for name, run in runs.items()}, rounds=1)
        accuracy = compare_on_dev(quick.model_dir, default.model_dir)
    steps = {name: run.steps for name, run in runs.items()}
    timing.report(seconds, cores=cores(), data=options.data, steps=steps, dev_accuracy=accuracy)


if __name__ == "__main__":
    main()
