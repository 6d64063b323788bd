"""Rows that hold a whole document with its events and their order, and the corpora that are brought to that form."""

import collections
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.core.examples import Example, Fields
from symtime_jax.core.hypotheses import clean_text
from symtime_jax.core.labelled_documents import (
    HAPPENED,
    MAX_DOCUMENT_CHARACTERS,
    NO_EVENT,
    NOT_HAPPENED,
    PLANNED,
    STATUSES,
    LabelledDocument,
    LabelledEvent,
    LabelledPair,
)
from symtime_jax.core.units import unit_number
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.matres import MatresPair
from symtime_jax.datasets.rows import TextFile, field_name, read_rows

_PASSAGE_WORDS = 160
_JOINS_LEFT = re.compile(r"[,.;:!?%)\]”’-]+|n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_JOINS_RIGHT = ("(", "[", "$", "“", "‘", "-")
_CLEAR_GAP, _CONFIDENT = 10, 3  # On UDS-Time's sliders, which run to 100, and its scale of confidence, to 4.
_RELATIONS = ("before", "after", "same", "ends_before", "ends_after")


def parse_for_reading(row: Mapping[str, Any]) -> LabelledDocument | Example:
    """The read-once model learns from questions too."""
    return parse_document(row) if is_document(row) else parse_example(row)


def holds_documents(file: TextFile) -> bool:
    return any(is_document(row.fields) for row in itertools.islice(read_rows(file), 1))


def is_document(row: Mapping[str, Any]) -> bool:
    return "events" in map(field_name, row)


def parse_document(row: Mapping[str, Any]) -> LabelledDocument:
    """docs/reader.md has the fields."""
    fields = {field_name(name): value for name, value in row.items()}
    try:
        clean_text(text := fields["text"], "the text", MAX_DOCUMENT_CHARACTERS)
        events = tuple(_event(event, text) for event in fields["events"])
        numbers = {event.get("id", number): number for number, event in enumerate(fields["events"])}
        if len(numbers) < len(events):
            raise InputError("two events have the same `id`. Give each its own.")
        pairs = tuple(filter(None, (_pair(relation, numbers) for relation in fields.get("relations") or ())))
        unmarked = _statuses(fields.get("unmarked"))
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise InputError(
            f"this is not a labelled document ({cause}). Give its `text`, its `events` with a `start` each, "
            "and any `relations` with `first`, `relation` and `second`."
        ) from error
    return LabelledDocument(text, events, pairs, unmarked, str(fields.get("document") or ""))


def _event(event: Fields, text: str) -> LabelledEvent:
    start = event["start"]
    if not (isinstance(start, int) and 0 <= start < len(text)):
        raise InputError(f"an event starts at {start!r}. Count characters from 0 to {len(text) - 1}.")
    if not text.startswith(word := event.get("text") or "", start):
        raise InputError(f"the text has no {word[:40]!r} at {start}. Count characters from 0, with line breaks.")
    unit = event.get("duration")
    return LabelledEvent(start, _statuses(event.get("status", (HAPPENED, PLANNED))), unit and unit_number(unit))


def _statuses(given: str | Sequence[str] | None) -> tuple[str, ...]:
    names = tuple(map(field_name, [given] if isinstance(given, str) else given or STATUSES))
    if unknown := set(names).difference(STATUSES):
        raise InputError(f"{min(unknown)[:40]!r} is not a status. Use one of: {', '.join(STATUSES)}.")
    return names


def _pair(relation: Fields, numbers: Mapping[object, int]) -> LabelledPair | None:
    """Two events that start together teach no order."""
    if (name := field_name(relation["relation"])) not in _RELATIONS:
        raise InputError(f"{name[:40]!r} is not a relation. Use one of: {', '.join(_RELATIONS)}.")
    for event in (ids := (relation["first"], relation["second"])):
        if event not in numbers:
            raise InputError(f"a relation names {str(event)[:40]!r}, which is no event's `id`. Add that event.")
    if name == "same":
        return None
    distance = unit_number(relation["distance"]) if relation.get("distance") else None
    return LabelledPair(numbers[ids[0]], numbers[ids[1]], name.endswith("before"), name.startswith("ends"), distance)


def as_they_are(rows: Iterable[Fields]) -> Iterator[Fields]:
    return (row | {"document": row["id"]} for row in rows)


def from_torque(rows: Iterable[Fields]) -> Iterator[Fields]:
    """It marks every event, but not whether it happened."""
    for row in as_they_are(rows):
        yield row | {"unmarked": NO_EVENT, "events": [event | {"status": STATUSES[1:]} for event in row["events"]]}


def from_narrativetime(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Only what both annotators take for a fact must be marked, and what both take for a denial must not."""
    agreed = {("", ""): (HAPPENED, PLANNED), ("-", "-"): (NO_EVENT, NOT_HAPPENED)}
    for row in as_they_are(rows):
        events = [
            event | {"status": agreed.get(tuple(each["factuality"] for each in event["line"]), STATUSES)}
            for event in row["events"]
        ]
        denied = {event["id"] for event in events if HAPPENED not in event["status"]}
        relations = [each for each in row["relations"] if not denied & {each["first"], each["second"]}]
        yield row | {"unmarked": NO_EVENT, "events": events, "relations": relations}


def from_eventstoryline(rows: Iterable[Fields]) -> Iterator[Fields]:
    """It has no relations, but its dates order many pairs."""
    for row in as_they_are(rows):
        events = [each | {"status": NOT_HAPPENED} if each["type"].startswith("neg") else each for each in row["events"]]
        dated = [event for event in events if event.get("date") and "status" not in event]
        relations = [
            _relation(first["id"], "before", second["id"])
            for first, second in itertools.permutations(dated, 2)
            if first["date"] < second["date"] and not second["date"].startswith(first["date"])
        ]
        yield row | {"events": events, "relations": relations}


def from_chains(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Documents whose `order` lists chains of events, each named by its `key`."""
    for row in as_they_are(rows):
        events = [event | {"id": event["key"], "text": event["key"]} for event in row["events"]]
        pairs = dict.fromkeys(pair for chain in row["order"] for pair in itertools.combinations(chain, 2))
        yield row | {"events": events, "relations": [_relation(first, "before", second) for first, second in pairs]}


def from_matres(pairs: Iterable[MatresPair]) -> Iterator[Fields]:
    """Whole documents, with their before and after pairs."""
    by_document = collections.defaultdict(list)
    for pair in (each for each in pairs if each.relation in ("before", "after")):
        by_document[pair.document].append(pair)
    for document, its_pairs in by_document.items():
        sentences = its_pairs[0].sentences
        starts = [0, *itertools.accumulate(len(sentence) + 1 for sentence in sentences)]
        relations = [
            _relation(starts[a.sentence] + a.offset, pair.relation, starts[b.sentence] + b.offset)
            for pair in its_pairs
            for a, b in [(pair.first, pair.second)]
        ]
        ids = sorted({each[side] for each in relations for side in ("first", "second")})
        events = [{"id": start, "start": start, "status": STATUSES} for start in ids]
        yield {"document": document, "text": " ".join(sentences), "events": events, "relations": relations}


def from_litbank(rows: Iterable[Fields]) -> Iterator[Fields]:
    """A book's sentences are joined into passages. It marks only what really happens in the story."""
    for book, group in itertools.groupby(rows, lambda row: row["book"]):
        for part in _in_passages({row["id"]: row for row in group}):
            text, starts = _joined(part)
            marked = (starts[name][word] for name, row in part.items() for word in row["events"])
            events = [{"start": start, "status": HAPPENED} for start in marked]
            yield {"document": book, "text": text, "events": events, "unmarked": [NO_EVENT, PLANNED, NOT_HAPPENED]}


def from_uds_time(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Its pairs of sentences are joined up again, so that each is read once. Doubtful and close calls are left out."""
    for document, group in itertools.groupby(rows, lambda row: row["document"]):
        sentences, relations = {}, list[tuple[Any, str, Any]]()
        for row in group:
            first_sentence = int(row["id"].split("-")[2])
            edges = [*row["sentence_starts"], len(row["tokens"])]
            words = [
                (first_sentence + n, w) for n, (a, b) in enumerate(itertools.pairwise(edges)) for w in range(b - a)
            ]
            for number, (start, end) in enumerate(itertools.pairwise(edges), first_sentence):
                sentences[number] = {"tokens": row["tokens"][start:end]}
            relations += _slider_relations(words[row["first"]], words[row["second"]], row["annotations"])
        for part in _in_passages(dict(sorted(sentences.items()))):
            text, starts = _joined(part)
            inside = [(a, name, b) for a, name, b in relations if a[0] in part and b[0] in part]
            kept = [_relation(starts[a[0]][a[1]], name, starts[b[0]][b[1]]) for a, name, b in inside]
            ids = sorted({each[side] for each in kept for side in ("first", "second")})
            if kept:
                events = [{"id": start, "start": start, "status": STATUSES} for start in ids]
                yield {"document": document, "text": text, "events": events, "relations": kept}


def _slider_relations(one: Any, other: Any, annotations: Sequence[Fields]) -> Iterator[tuple[Any, str, Any]]:
    def mean(side: str, point: Literal[0, 1]) -> float:
        return float(statistics.mean(each[side][point] for each in annotations))

    events = {"first": one, "second": other}
    earlier, later = sorted(events, key=lambda side: mean(side, 0))
    is_confident = statistics.mean(each["confidence"] for each in annotations) >= _CONFIDENT
    if is_confident and mean(later, 0) - mean(earlier, 0) > _CLEAR_GAP:
        yield events[earlier], "before", events[later]
        if not 0 < (overlap := mean(earlier, 1) - mean(later, 0)) <= _CLEAR_GAP:
            yield events[earlier], "ends_after" if overlap > 0 else "ends_before", events[later]


def _relation(first: object, name: str, second: object) -> Fields:
    return {"first": first, "relation": name, "second": second}


def _in_passages(sentences: Mapping[Any, Fields]) -> Iterable[dict[Any, Fields]]:
    passages: dict[int, dict[Any, Fields]] = collections.defaultdict(dict)
    words = 0
    for name, sentence in sentences.items():
        passages[words // _PASSAGE_WORDS][name] = sentence
        words += len(sentence["tokens"])
    return passages.values()


def _joined(sentences: Mapping[Any, Fields]) -> tuple[str, dict[Any, list[int]]]:
    """Tokens spaced as people write, and where each of them starts."""
    text, starts = "", collections.defaultdict(list)
    for name, sentence in sentences.items():
        for token in sentence["tokens"]:
            text += " " * bool(text and not text.endswith(_JOINS_RIGHT) and not _JOINS_LEFT.fullmatch(token))
            starts[name].append(len(text))
            text += token
    return text, starts
