"""Turns the labelled stories into rows for `symtime train` and `symtime evaluate`.

    python examples/everyday/expand.py FOLDER [--implicit]
"""

import argparse
import collections
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

EVERYDAY, IMPLICIT = Path(__file__).with_name("stories.txt"), Path(__file__).parents[1] / "implicit"
DEV_PERIOD = 8
# Whether A starts before B starts, and whether it also ends before then.
RELATIONS = {"precedes": (True, True), "spans": (True, False), "follows": (False, False)}


def blocks_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n\n")


def everyday_blocks() -> Iterator[tuple[str, str]]:
    return (("train" if number % DEV_PERIOD else "dev", block) for number, block in enumerate(blocks_of(EVERYDAY)))


def implicit_blocks() -> Iterator[tuple[str, str]]:
    """A file's name opens with its split."""
    return ((path.stem.partition("_")[0], block) for path in sorted(IMPLICIT.glob("*.txt")) for block in blocks_of(path))


def rows_of(story: str, pair: str) -> Iterator[tuple[str, dict[str, object]]]:
    event_a, relation, event_b, distance, duration = pair.split(" | ")
    for comparator, holds in zip(("starts", "ends"), RELATIONS[relation], strict=True):
        hypothesis = {"event_a": event_a, "comparator": comparator, "relation": "before", "event_b": event_b}
        yield comparator, {"story": story, **hypothesis, "label": holds, "distance": distance}
    yield "durations", {"story": story, "event": event_a, "unit": duration}


def expand(folder: Path, blocks: Iterable[tuple[str, str]] | None = None) -> None:
    files = collections.defaultdict(list)
    for split, block in blocks or everyday_blocks():
        story, *pairs = block.splitlines()
        for pair in pairs:
            for kind, row in rows_of(story, pair):
                files[f"{split}_{kind}.jsonl"].append(json.dumps(row) + "\n")
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--implicit", action="store_true", help="Take examples/implicit in place of stories.txt.")
    arguments = parser.parse_args()
    expand(arguments.folder, implicit_blocks() if arguments.implicit else None)
