"""Turns stories.txt into rows for `symtime train` and `symtime evaluate`: python examples/everyday/expand.py FOLDER"""

import collections
import json
import sys
from collections.abc import Iterator
from pathlib import Path

STORIES = Path(__file__).with_name("stories.txt")
DEV_PERIOD = 8
# Whether A starts before B starts, and whether it also ends before then.
RELATIONS = {"precedes": (True, True), "spans": (True, False), "follows": (False, False)}


def rows_of(story: str, pair: str) -> Iterator[tuple[str, dict[str, object]]]:
    event_a, relation, event_b, distance, duration = pair.split(" | ")
    for comparator, holds in zip(("starts", "ends"), RELATIONS[relation], strict=True):
        hypothesis = {"event_a": event_a, "comparator": comparator, "relation": "before", "event_b": event_b}
        yield comparator, {"story": story, **hypothesis, "label": holds, "distance": distance}
    yield "durations", {"story": story, "event": event_a, "unit": duration}


def expand(folder: Path) -> None:
    files = collections.defaultdict(list)
    for number, block in enumerate(STORIES.read_text(encoding="utf-8").split("\n\n")):
        story, *pairs = block.splitlines()
        split = "train" if number % DEV_PERIOD else "dev"
        for pair in pairs:
            for kind, row in rows_of(story, pair):
                files[f"{split}_{kind}.jsonl"].append(json.dumps(row) + "\n")
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    expand(Path(sys.argv[1]))
