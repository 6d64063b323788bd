"""The same steps of a LoRA's training on TRACIE, with bfloat16 products and with float32 ones."""

import argparse
import itertools
from collections.abc import Callable

from benchmarks import timing
from symtime_jax.model.encoding import QuestionEncoder
from symtime_jax.nn.network import ModelSpec
from symtime_jax.store.hub import find_file
from symtime_jax.store.models import VOCABULARY
from symtime_jax.training.batches import make_batch
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.steps import Stepper, load_start


def steps_of(config: TrainConfig, losses: list[float]) -> Callable[[], None]:
    """Each call takes a step on the recipe's first batch, and adds its loss to `losses`."""
    encoder = QuestionEncoder(config.model, find_file(config.model.base_model, VOCABULARY))
    mixture = load_mixture(open_sources(config.sources, None, False), encoder, config.seed)
    batch = make_batch(next(mixture.batches(config.batch_size, config.swap_rate, config.seed)), encoder)
    start, steps = load_start(config), itertools.count()
    stepper = Stepper(start.network, start.frozen, config)
    state = stepper.initial_state(start.trainable)

    def step() -> None:
        nonlocal state
        state, metrics = stepper.train(state, *batch, next(steps))
        losses.append(round(float(metrics["loss"]), 3))

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-model", default=ModelSpec.base_model)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    losses: dict[str, list[float]] = {"bfloat16": [], "float32": []}
    systems = {
        name: steps_of(
            TrainConfig("unused", [Source("tracie")], 10, ModelSpec(options.base_model), dtype=dtype), losses[dtype]
        )
        for name, dtype in ((timing.PRODUCT, "bfloat16"), ("float32", "float32"))
    }
    timing.race(systems, rounds=1)  # Compiles.
    timing.report(timing.race(systems, options.rounds), losses=losses)


if __name__ == "__main__":
    main()
