"""Real documents with the chronology that each should give. The package has model-made labels for the pool's texts.

An entry is one event. Its `mentions` are spans of characters, `step` is its place in the true order, and each of its
`anchors` is the span of a time phrase at, before or after which it starts. docs/data.md has the other fields.
"""

import dataclasses
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields
from symtime_jax.times.calendar import Moment

FIRST_READING, SECOND_READING = "labels", "second_reading"


@dataclasses.dataclass
class _LabelledEntry:
    mentions: list[tuple[int, int]]
    key: bool
    status: Literal["happened", "planned", "alleged", "discussed"] = "happened"
    step: float | None = None
    date: str | None = None


@dataclasses.dataclass
class _LabelledChronology:
    text: str
    entries: list[_LabelledEntry]
    created: str | None = None


def parse_chronology(fields: Mapping[str, Any]) -> Fields:
    """Returns a labelled document with every field of its entries filled in. Raises `InputError` for a bad one."""
    import msgspec

    try:
        document = msgspec.convert(fields, _LabelledChronology)
    except msgspec.ValidationError as error:
        raise InputError(f"this is no labelled chronology ({error}). docs/training.md has the form.") from error
    for date in filter(None, (document.created, *(entry.date for entry in document.entries))):
        Moment.parse(date)
    for start, end in (span for entry in document.entries for span in entry.mentions):
        if not 0 <= start < end <= len(document.text):
            raise InputError(f"the mention [{start}, {end}] is not within the text. Count characters from 0.")
    return dataclasses.asdict(document)


def read_labels(reading: str = FIRST_READING) -> list[Fields]:
    """Returns each labelled document's `id`, the `crc32` of its text, its `entries` and its `questions`."""
    return _read(reading)


def with_further_questions(documents: Iterable[Fields]) -> Iterator[Fields]:
    """Yields the labelled documents with the further questions that some have, which name the `entries` they mean.

    Each also gets `held_out`, which says whether it is kept for checking `ask`, so that nothing is fitted on it.
    """
    further = {each["id"]: each for each in _read("questions")}
    for document in documents:
        own = further.get(document["id"], {"questions": [], "held_out": False})
        yield {**document, "questions": document["questions"] + own["questions"], "held_out": own["held_out"]}


def with_labels(pool: Iterable[Fields], reading: str = FIRST_READING) -> Iterator[Fields]:
    """Yields the documents of `pool` that were labelled in this reading, each with its `entries` and `questions`."""
    documents = {document["id"]: document for document in pool}
    for labels in read_labels(reading):
        document = documents.get(labels["id"], {"text": ""})
        if zlib.crc32(document["text"].encode()) != labels["crc32"]:
            raise InputError(f"The pool lacks the text of {labels['id']} that was labelled. Use the same edition.")
        yield document | labels


def entry_at(document: Fields, place: int) -> Fields | None:
    """Returns the entry that is mentioned at character `place`, or None. Where mentions nest, the shortest counts."""
    around = [
        (end - start, number)
        for number, entry in enumerate(document["entries"])
        for start, end in entry["mentions"]
        if start <= place < end
    ]
    return document["entries"][min(around)[1]] if around else None


def _read(name: str) -> list[Fields]:
    path = Path(__file__).parent / "files" / "chronologies" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
