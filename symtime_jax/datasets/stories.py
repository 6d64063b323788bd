"""The project's own stories, which a language model wrote and labelled.

Under each story, a line is `A | precedes, spans or follows | B | the distance between their starts | how long A lasts`.
In `plain`, a line is an implicit event alone, with no label.
"""

from collections.abc import Iterator
from pathlib import Path

from symtime_jax.core.examples import Fields

KINDS = ("starts", "ends", "durations")
_EVERYDAY_DEV_PERIOD = 8
# Whether A starts before B starts, and whether it also ends before then.
_RELATIONS = {"precedes": (True, True), "spans": (True, False), "follows": (False, False)}


def read_stories(name: str, is_dev: bool, kind: str) -> Iterator[Fields]:
    """Yields a row for each labelled pair of events.

    Args:
        name: The set of stories: `everyday` or `implicit`.
        is_dev: Read the dev stories, and not the training ones.
        kind: What the rows ask about, which is one of `KINDS`.
    """
    for path, number, (story, *pairs) in _blocks(name):
        is_dev_story = number % _EVERYDAY_DEV_PERIOD == 0 if name == "everyday" else path.stem.endswith("dev")
        if is_dev_story == is_dev:
            yield from (_row(story, pair, kind) for pair in pairs)


def read_plain_events() -> Iterator[Fields]:
    """Yields a row with a `story` and an `event` for each implicit event of the unlabelled stories."""
    for _, _, (story, *events) in _blocks("plain"):
        for event in events:
            yield {"story": story, "event": event}


def _blocks(name: str) -> Iterator[tuple[Path, int, list[str]]]:
    """For each story of a set, its file, its number in that file, and its lines."""
    for path in sorted((Path(__file__).parent / "files" / "stories").glob(f"{name}*.txt")):
        for number, block in enumerate(path.read_text(encoding="utf-8").split("\n\n")):
            yield path, number, block.splitlines()


def _row(story: str, pair: str, kind: str) -> Fields:
    event_a, relation, event_b, distance, duration = pair.split(" | ")
    if kind == "durations":
        return {"story": story, "event": event_a, "unit": duration}
    hypothesis = {"event_a": event_a, "comparator": kind, "relation": "before", "event_b": event_b}
    return {"story": story, **hypothesis, "label": _RELATIONS[relation][KINDS.index(kind)], "distance": distance}
