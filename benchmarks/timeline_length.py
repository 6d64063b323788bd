"""Timelines with the model loaded: 100 sentences, and ten times as many."""

import argparse
import functools
import json
import resource

from benchmarks import timing
from symtime_jax import SymTime, build_timeline
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.syntax.sentences import sentence_spans


def build(story: str, model: SymTime) -> None:
    model.forget()
    build_timeline(story, model=model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model", default="symtime-reader")
    options = parser.parse_args()
    model = SymTime.load(options.model)
    text = " ".join(dict.fromkeys(row["story"] for row in DATA_SETS["implicit"].rows("train_starts")))
    short, long = (text[: sentence_spans(text)[count - 1][1]] for count in (100, 1000))
    stories = {timing.PRODUCT: short, "1,000 sentences": long}
    systems = {name: functools.partial(build, story, model) for name, story in stories.items()}
    timing.race(systems, rounds=1)  # Compiles.
    timing.report(timing.race(systems, options.rounds))
    print(json.dumps({"peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))


if __name__ == "__main__":
    main()
