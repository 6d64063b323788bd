"""Timelines with the model loaded: 100 sentences beside release 0.1.0, and ten times as many. It needs a git clone."""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.text.sentences import sentence_spans

RELEASE = "fef9a83"
# For either release. It builds a timeline of each line that it is sent, and answers with its peak memory in MB.
WORKER = """
import json, resource, sys
from symtime_jax import SymTime, build_timeline
model = SymTime.load(sys.argv[1])
for line in sys.stdin:
    model.forget()
    build_timeline(json.loads(line), model=model)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, flush=True)
"""


class Worker:
    def __init__(self, tree: Path, model: str) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        environment = os.environ | {"PYTHONPATH": str(tree)}
        self.process = subprocess.Popen([sys.executable, "-c", WORKER, model], cwd=tree, env=environment, **pipes)
        self.megabytes = 0

    def build(self, story: str) -> None:
        print(json.dumps(story), file=self.process.stdin, flush=True)
        self.megabytes = int(self.process.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model", default="symtime-reader")
    options, root = parser.parse_args(), Path(__file__).parents[1]

    text = " ".join(dict.fromkeys(row["story"] for row in DATA_SETS["implicit"].rows("train_starts")))
    short, long = (text[: sentence_spans(text)[count - 1][1]] for count in (100, 1000))
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(["git", "archive", RELEASE, "symtime_jax"], cwd=root, capture_output=True, check=True)
        subprocess.run(["tar", "x"], cwd=release, input=archive.stdout, check=True)
        workers = {
            timing.PRODUCT: (Worker(root, options.model), short),
            RELEASE: (Worker(Path(release), "symtime-base"), short),
            "1,000 sentences": (Worker(root, options.model), long),
        }
        systems = {name: functools.partial(worker.build, story) for name, (worker, story) in workers.items()}
        timing.race(systems, rounds=1)  # Compiles.
        timing.report(timing.race(systems, options.rounds))
        for name, (worker, story) in workers.items():
            print(json.dumps({"system": name, "characters": len(story), "peak_megabytes": worker.megabytes}))
            worker.process.communicate()


if __name__ == "__main__":
    main()
