"""`symtime timeline` from a new process with warm caches: 100 sentences beside five."""

import argparse
import functools
import subprocess
import sys
from pathlib import Path

from benchmarks import timing
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.text.sentences import sentence_spans

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(story: str, model: str) -> None:
    command = [sys.executable, "-m", "symtime_jax", "timeline", "-", "--json", "--model", model]
    subprocess.run(command, input=story.encode(), stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model", default="symtime-base")
    options = parser.parse_args()

    text = " ".join(dict.fromkeys(row["story"] for row in DATA_SETS["everyday"].rows("train_starts")))
    _, end = sentence_spans(text)[99]
    stories = {timing.PRODUCT: (EXAMPLES / "story.txt").read_text(encoding="utf-8"), "100 sentences": text[:end]}
    systems = {name: functools.partial(run, story, options.model) for name, story in stories.items()}
    timing.race(systems, rounds=1)  # Warms the compilation cache and the page cache.
    timing.report(timing.race(systems, options.rounds))


if __name__ == "__main__":
    main()
