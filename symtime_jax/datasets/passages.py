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
from symtime_jax.core.labelled_documents import NO_EVENT
from symtime_jax.core.units import UNITS

FOLDER = Path(__file__).parent / "files" / "passages"
CORPORA = ("wikipedia", "stories_ccby", "timeset")
_UNIT_OF_LETTER = dict(zip("mhdwoyc", UNITS, strict=True))
_MARKED = re.compile(r"(\w+(?:['’-]\w+)*)\{([^{}]*)\}")
_LABEL = re.compile(r"x|(?:(?P<first>\d+)(?:-(?P<last>\d+))?|\?)(?P<unit>[mhdwoyc])(?P<planned>p)?")
_WRITTEN = re.compile(r"^@ (.+)\n((?s:.+?))\ngaps:(.*)$", re.MULTILINE)

Mark = tuple[int, int, str]  # A word's start and end, and its label.


def written() -> Iterator[Fields]:
    for path in sorted(FOLDER.glob("*.txt")):
        for number, (kind, marked, gaps) in enumerate(_WRITTEN.findall(path.read_text(encoding="utf-8")), 1):
            yield {"id": f"{path.stem}-{number}", "kind": kind, **passage(*without_marks(marked), gaps)}


def found_labels() -> Iterator[Fields]:
    """Each has the `corpus`, the `document` in it, the passage's `start` and `end` there, `marks` and `gaps`."""
    for path in sorted(FOLDER.glob("*.jsonl")):
        yield from map(json.loads, path.read_text(encoding="utf-8").splitlines())


def found(corpus: str, texts: Mapping[str, str]) -> Iterator[Fields]:
    """The labelled passages of one corpus, given its texts by their ids."""
    for label in (each for each in found_labels() if each["corpus"] == corpus):
        document, start, end = label["document"], label["start"], label["end"]
        text = texts.get(document, "")[start:end]
        if zlib.crc32(text.encode()) != label["crc32"]:
            raise InputError(f"{corpus} lacks the text of {document} that was labelled. Use the same edition.")
        labelled = passage(text, label["marks"], label["gaps"])
        yield {"id": f"{document}:{start}", "document": document, "kind": corpus, **labelled}


def without_marks(marked: str) -> tuple[str, list[Mark]]:
    marks, removed = [], 0
    for match in _MARKED.finditer(marked):
        marks.append((match.start(1) - removed, match.end(1) - removed, match[2]))
        removed += len(match[2]) + 2
    return _MARKED.sub(r"\1", marked), marks


def passage(text: str, marks: Iterable[Mark], gaps: str) -> Fields:
    """The text with its `events`, and the `relations` of those pairs whose order of starts the labels settle."""
    events = [_event(number, text, *mark) for number, mark in enumerate(marks)]
    units = [_UNIT_OF_LETTER[letter] for letter in gaps.split()]
    return {"text": text, "events": events, "unmarked": NO_EVENT, "relations": list(_relations(events, units))}


def _event(number: int, text: str, start: int, end: int, label: str) -> Fields:
    if (match := _LABEL.fullmatch(label)) is None:
        raise InputError(f"{text[start:end]!r} has the label {label!r}. Write one such as 3h, 2-4d, ?y, 5mp or x.")
    status = "not_happened" if label == "x" else "planned" if match["planned"] else "happened"
    steps = match["first"] and [int(match["first"]), int(match["last"] or match["first"])]
    place = {"id": number, "start": start, "end": end, "text": text[start:end]}
    return place | {"status": status, "steps": steps, "duration": _UNIT_OF_LETTER.get(match["unit"])}


def _relations(events: Sequence[Fields], gaps: Sequence[str]) -> Iterator[Fields]:
    for first, second in itertools.permutations((event for event in events if event["steps"]), 2):
        (earliest, latest), (next_earliest, next_latest) = first["steps"], second["steps"]
        if latest < next_earliest:
            # The longest gap on the way stands for their sum. An event that could start at several steps has none.
            is_exact = (earliest, next_earliest) == (latest, next_latest)
            distance = max(gaps[latest - 1 : next_earliest - 1], key=UNITS.index) if is_exact else None
            yield {"first": first["id"], "second": second["id"], "relation": "before", "distance": distance}
