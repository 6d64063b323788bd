"""One question to the default model from a new process, with warm caches, beside a transformers script. For Linux."""

import argparse
import functools
from pathlib import Path

import huggingface_hub

from benchmarks import timing
from symtime_jax.core.hypotheses import Hypothesis
from symtime_jax.core.spec import ModelSpec
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY

STORY = (
    "Nora's train was cancelled because of the snow. She waited on the cold platform and called her brother. "
    "He drove her to the interview. She got the job."
)
HYPOTHESIS = Hypothesis("Nora bought a train ticket", "ends", "before", "she called her brother")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    spec = ModelSpec()
    for name in ("tokenizer.json", "tokenizer_config.json"):  # The peer runs offline.
        huggingface_hub.hf_hub_download(spec.base_model, name)
    order, duration, _ = QuestionEncoder(spec, find_file(spec.base_model, VOCABULARY)).questions(
        STORY, HYPOTHESIS.comparison
    )
    questions = [f"{STORY} {order.closing[0]}", duration.closing[0]]
    ours = ["-m", "symtime_jax", "predict", "--story", STORY, "--hypothesis", str(HYPOTHESIS)]
    commands = {
        timing.PRODUCT: ours,
        "transformers": [str(Path(__file__).with_name("ask_transformers.py")), spec.base_model, *questions],
    }
    peak_gigabytes = {}

    def run(name: str) -> None:
        peak_gigabytes[name] = round(timing.run_python(commands[name]).peak_gigabytes, 2)

    systems = {name: functools.partial(run, name) for name in commands}
    timing.race(systems, rounds=1)  # Warms the compilation cache and the page cache.
    timing.report(timing.race(systems, options.rounds), peak_gigabytes=peak_gigabytes)


if __name__ == "__main__":
    main()
