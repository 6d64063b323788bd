"""Passages with every event marked and placed, which a language model labelled. docs/data.md gives the notation.

The `.txt` files hold passages that it also wrote. The `.jsonl` files hold only labels, for other people's texts.
"""

import itertools
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields
from symtime_jax.core.labelled_documents import HAPPENED, NO_EVENT, NOT_HAPPENED, PLANNED
from symtime_jax.core.units import UNITS

FOLDER = Path(__file__).parent / "files" / "passages"
CORPORA = ("wikipedia", "stories_ccby", "timeset")
_UNIT_OF_LETTER = dict(zip("mhdwoyc", UNITS, strict=True))
_MARKED = re.compile(r"(\w+(?:['’-]\w+)*)\{([^{}]*)\}")
_LABEL = re.compile(r"x|(?:(?P<first>\d+)(?:-(?P<last>\d+))?|\?)(?P<unit>[mhdwoyc])(?P<planned>p)?")
_WRITTEN = re.compile(r"^@ (.+)\n((?s:.+?))\ngaps:(.*)$", re.MULTILINE)

Mark = tuple[int, int, str]  # A word's start and end, and its label.


def written() -> Iterator[Fields]:
    """Yields the passages that a language model both wrote and labelled, as rows of labelled documents."""
    for path in sorted(FOLDER.glob("*.txt")):
        for number, (kind, marked, gaps) in enumerate(_WRITTEN.findall(path.read_text(encoding="utf-8")), 1):
            text, marks = without_marks(marked)
            yield {"id": f"{path.stem}-{number}", "kind": kind, **passage(text, marks, gaps)}


def found_labels() -> Iterator[Fields]:
    """Yields the labels for passages of other people's texts.

    Each has the `corpus`, the `document` in it, the passage's `start` and `end` there, the `crc32` of its text, and its
    `marks` and `gaps`.
    """
    for path in sorted(FOLDER.glob("*.jsonl")):
        yield from map(json.loads, path.read_text(encoding="utf-8").splitlines())


def found(corpus: str, texts: Mapping[str, str]) -> Iterator[Fields]:
    """Yields the model-labelled passages of one of `CORPORA`, given that corpus's texts by their ids."""
    for label in found_labels():
        if label["corpus"] != corpus:
            continue
        document, start, end = label["document"], label["start"], label["end"]
        text = texts.get(document, "")[start:end]
        if zlib.crc32(text.encode()) != label["crc32"]:
            raise InputError(f"{corpus} lacks the text of {document} that was labelled. Use the same edition.")
        labelled = passage(text, label["marks"], label["gaps"])
        yield {"id": f"{document}:{start}", "document": document, "kind": corpus, **labelled}


def without_marks(marked: str) -> tuple[str, list[Mark]]:
    """Splits text such as `The van crashed{3h}.` into the plain text, and the marks with their places in it."""
    marks = []
    removed = 0  # The characters of labels and braces so far.
    for match in _MARKED.finditer(marked):
        label = match[2]
        marks.append((match.start(1) - removed, match.end(1) - removed, label))
        removed += len(label) + len("{}")
    return _MARKED.sub(r"\1", marked), marks


def passage(text: str, marks: Iterable[Mark], gaps: str) -> Fields:
    """Returns a labelled document's row, with a relation for each pair whose order of starts the labels settle.

    Args:
        text: The passage, with no marks in it.
        marks: Each event's word and label.
        gaps: The unit of time from each step to the next, as letters with spaces between them.
    """
    events = [_event(number, text, *mark) for number, mark in enumerate(marks)]
    units = [_UNIT_OF_LETTER[letter] for letter in gaps.split()]
    return {"text": text, "events": events, "unmarked": NO_EVENT, "relations": list(_relations(events, units))}


def _event(number: int, text: str, start: int, end: int, label: str) -> Fields:
    word = text[start:end]
    match = _LABEL.fullmatch(label)
    if match is None:
        raise InputError(f"{word!r} has the label {label!r}. Write one such as 3h, 2-4d, ?y, 5mp or x.")
    if label == "x":
        status = NOT_HAPPENED
    elif match["planned"]:
        status = PLANNED
    else:
        status = HAPPENED
    steps = None  # The earliest and the latest step at which it may start, if they are known.
    if match["first"]:
        steps = [int(match["first"]), int(match["last"] or match["first"])]
    return {
        "id": number,
        "start": start,
        "end": end,
        "text": word,
        "status": status,
        "steps": steps,
        "duration": _UNIT_OF_LETTER.get(match["unit"]),
    }


def _relations(events: Sequence[Fields], gaps: Sequence[str]) -> Iterator[Fields]:
    """A "before" for each pair in which the first event's latest step is before the second event's earliest."""
    placed = [event for event in events if event["steps"]]
    for first, second in itertools.permutations(placed, 2):
        first_earliest, first_latest = first["steps"]
        second_earliest, second_latest = second["steps"]
        if first_latest >= second_earliest:
            continue
        distance = None  # It is unknown if either event could start at several steps.
        if first_earliest == first_latest and second_earliest == second_latest:
            gaps_between = gaps[first_latest - 1 : second_earliest - 1]  # Steps count from 1.
            distance = max(gaps_between, key=UNITS.index)  # The longest gap stands for their sum.
        yield {"first": first["id"], "second": second["id"], "relation": "before", "distance": distance}
