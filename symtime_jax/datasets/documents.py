"""Rows that hold a whole document with its events and their order, and the corpora that are brought to that form.

`parse_document` reads such a row. Each `from_...` function turns the rows of one corpus into such rows.
"""

import collections
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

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
_NO_SPACE_BEFORE = re.compile(r"[,.;:!?%)\]”’-]+|n['’]t|['’](?:s|re|ve|ll|d|m)", re.IGNORECASE)
_NO_SPACE_AFTER = ("(", "[", "$", "“", "‘", "-")
_CLEAR_GAP = 10  # On UDS-Time's sliders, which run to 100.
_CONFIDENT = 3  # On UDS-Time's scale of confidence, which runs to 4.
_RELATIONS = ("before", "after", "same", "ends_before", "ends_after")


class _WordPlace(NamedTuple):
    """A word of a UDS-Time document: its sentence's number, and its own number in that sentence."""

    sentence: int
    word: int


_WordRelation = tuple[_WordPlace, str, _WordPlace]  # The first event, one of `_RELATIONS`, and the second event.


def parse_for_reading(row: Mapping[str, Any]) -> LabelledDocument | Example:
    """Reads a row for the read-once model, which learns from labelled documents and from single examples alike."""
    return parse_document(row) if is_document(row) else parse_example(row)


def holds_documents(file: TextFile) -> bool:
    """Whether a file's rows are labelled documents, judging by the first."""
    return any(is_document(row.fields) for row in itertools.islice(read_rows(file), 1))


def is_document(row: Mapping[str, Any]) -> bool:
    """Whether a row is a labelled document, which is told by its `events` field."""
    return "events" in map(field_name, row)


def parse_document(row: Mapping[str, Any]) -> LabelledDocument:
    """Reads a row as a labelled document, or raises `InputError`. docs/training.md describes the fields."""
    fields = {field_name(name): value for name, value in row.items()}
    try:
        text = fields["text"]
        clean_text(text, "the text", MAX_DOCUMENT_CHARACTERS)  # Only a check: events count in the text as it is given.
        events = tuple(_event(event, text) for event in fields["events"])
        numbers = {event.get("id", number): number for number, event in enumerate(fields["events"])}
        if len(numbers) < len(events):
            raise InputError("two events have the same `id`. Give each its own.")
        parsed = [_pair(relation, numbers) for relation in fields.get("relations") or ()]
        pairs = tuple(pair for pair in parsed if pair is not None)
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
    word = event.get("text") or ""
    if not text.startswith(word, start):
        raise InputError(f"the text has no {word[:40]!r} at {start}. Count characters from 0, with line breaks.")
    statuses = _statuses(event.get("status", (HAPPENED, PLANNED)))
    unit = event.get("duration")
    return LabelledEvent(start, statuses, duration=None if unit in (None, "") else unit_number(unit))


def _statuses(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Reads one status or a list of them. If none is given, all are allowed."""
    if isinstance(given, str):
        given = [given]
    names = tuple(field_name(status) for status in given or STATUSES)
    if unknown := set(names).difference(STATUSES):
        raise InputError(f"{min(unknown)[:40]!r} is not a status. Use one of: {', '.join(STATUSES)}.")
    return names


def _pair(relation: Fields, numbers: Mapping[object, int]) -> LabelledPair | None:
    """Reads a relation, given each event's number by its id. Two events that start together teach no order."""
    name = field_name(relation["relation"])
    if name not in _RELATIONS:
        raise InputError(f"{name[:40]!r} is not a relation. Use one of: {', '.join(_RELATIONS)}.")
    first, second = relation["first"], relation["second"]
    for event in (first, second):
        if event not in numbers:
            raise InputError(f"a relation names {str(event)[:40]!r}, which is no event's `id`. Add that event.")
    if name == "same":
        return None
    return LabelledPair(
        numbers[first],
        numbers[second],
        before=name.endswith("before"),
        is_about_end=name.startswith("ends"),
        distance=unit_number(relation["distance"]) if relation.get("distance") else None,
    )


def as_they_are(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Passes on rows that are labelled documents already, with each one's `id` as its `document`."""
    return (row | {"document": row["id"]} for row in rows)


def from_torque(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Converts TORQUE, which marks every event, but not whether it happened."""
    for row in as_they_are(rows):
        events = [event | {"status": (HAPPENED, PLANNED, NOT_HAPPENED)} for event in row["events"]]
        yield row | {"unmarked": NO_EVENT, "events": events}


def from_narrativetime(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Converts NarrativeTime, without the relations of events that both of its annotators take to be denied."""
    for row in as_they_are(rows):
        events = [event | {"status": _agreed_statuses(event["line"])} for event in row["events"]]
        denied = {event["id"] for event in events if HAPPENED not in event["status"]}
        relations = [each for each in row["relations"] if not denied & {each["first"], each["second"]}]
        yield row | {"unmarked": NO_EVENT, "events": events, "relations": relations}


def _agreed_statuses(annotations: Iterable[Fields]) -> tuple[str, ...]:
    """The statuses that a NarrativeTime event may have. They are narrowed only where both annotators agree."""
    factualities = [annotation["factuality"] for annotation in annotations]
    if factualities == ["", ""]:  # A fact.
        return HAPPENED, PLANNED
    if factualities == ["-", "-"]:  # A denial.
        return NO_EVENT, NOT_HAPPENED
    return STATUSES


def from_eventstoryline(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Converts EventStoryLine, which has no relations, by ordering its events by their dates."""
    for row in as_they_are(rows):
        events = [each | {"status": NOT_HAPPENED} if each["type"].startswith("neg") else each for each in row["events"]]
        dated = [event for event in events if event.get("date") and "status" not in event]
        relations = [
            _relation(first["id"], "before", second["id"])
            for first, second in itertools.permutations(dated, 2)
            if _is_earlier(first["date"], second["date"])
        ]
        yield row | {"events": events, "relations": relations}


def _is_earlier(date: str, other: str) -> bool:
    """Compares two ISO dates. One that holds the other, as 2010-05 holds 2010-05-14, is not earlier."""
    return date < other and not other.startswith(date)


def from_chains(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Converts documents whose `order` lists chains of events, earliest first, each named by its `key`."""
    for row in as_they_are(rows):
        events = [event | {"id": event["key"], "text": event["key"]} for event in row["events"]]
        pairs: list[tuple[str, str]] = []
        for chain in row["order"]:
            pairs += itertools.combinations(chain, 2)
        relations = [_relation(first, "before", second) for first, second in dict.fromkeys(pairs)]
        yield row | {"events": events, "relations": relations}


def from_matres(pairs: Iterable[MatresPair]) -> Iterator[Fields]:
    """Gathers MATRES's before and after pairs into whole documents."""
    by_document = collections.defaultdict(list)
    for pair in pairs:
        if pair.relation in ("before", "after"):
            by_document[pair.document].append(pair)
    for document, its_pairs in by_document.items():
        sentences = its_pairs[0].sentences
        sentence_starts = [0, *itertools.accumulate(len(sentence) + 1 for sentence in sentences)]
        relations = []
        for pair in its_pairs:
            first = sentence_starts[pair.first.sentence] + pair.first.offset
            second = sentence_starts[pair.second.sentence] + pair.second.offset
            relations.append(_relation(first, pair.relation, second))
        yield _row_from_relations(document, " ".join(sentences), relations)


def from_litbank(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Joins LitBank's sentences into passages. It marks only the events that really happen in the story."""
    for book, its_rows in itertools.groupby(rows, lambda row: row["book"]):
        for passage in _in_passages({row["id"]: row for row in its_rows}):
            text, starts = joined_sentences(passage)
            events: list[Fields] = []
            for name, sentence in passage.items():
                events += [{"start": starts[name][word], "status": HAPPENED} for word in sentence["events"]]
            yield {"document": book, "text": text, "events": events, "unmarked": [NO_EVENT, PLANNED, NOT_HAPPENED]}


def from_uds_time(rows: Iterable[Fields]) -> Iterator[Fields]:
    """Joins UDS-Time's pairs of sentences into passages, so that each sentence is read once.

    Doubtful and close calls are left out, and so are pairs whose events fall in different passages.
    """
    for document, its_rows in itertools.groupby(rows, lambda row: row["document"]):
        sentences, word_relations = _uds_time_document(its_rows)
        for passage in _in_passages(sentences):
            text, starts = joined_sentences(passage)
            relations = [
                _relation(starts[first.sentence][first.word], name, starts[second.sentence][second.word])
                for first, name, second in word_relations
                if first.sentence in passage and second.sentence in passage
            ]
            if relations:
                yield _row_from_relations(document, text, relations)


def _uds_time_document(rows: Iterable[Fields]) -> tuple[dict[int, Fields], list[_WordRelation]]:
    """From the rows of one document, its sentences in order by their numbers, and the relations of their words."""
    sentences: dict[int, Fields] = {}
    relations: list[_WordRelation] = []
    for row in rows:
        first_sentence = int(row["id"].split("-")[2])
        edges = [*row["sentence_starts"], len(row["tokens"])]
        places: list[_WordPlace] = []  # One for each of the row's tokens.
        for number, (start, end) in enumerate(itertools.pairwise(edges), first_sentence):
            sentences[number] = {"tokens": row["tokens"][start:end]}
            places += [_WordPlace(number, word) for word in range(end - start)]
        relations += _slider_relations(places[row["first"]], places[row["second"]], row["annotations"])
    return dict(sorted(sentences.items())), relations


def _slider_relations(first: _WordPlace, second: _WordPlace, annotations: Sequence[Fields]) -> Iterator[_WordRelation]:
    """The relations that the sliders clearly show. Each annotator set a start and an end for both events."""

    def mean(side: str, point: Literal[0, 1]) -> float:
        return float(statistics.mean(each[side][point] for each in annotations))

    events = {"first": first, "second": second}
    starts = {side: mean(side, 0) for side in events}
    earlier, later = sorted(events, key=lambda side: starts[side])
    is_confident = statistics.mean(each["confidence"] for each in annotations) >= _CONFIDENT
    if not (is_confident and starts[later] - starts[earlier] > _CLEAR_GAP):
        return
    yield events[earlier], "before", events[later]
    overlap = mean(earlier, 1) - starts[later]
    is_close_call = 0 < overlap <= _CLEAR_GAP
    if not is_close_call:
        yield events[earlier], "ends_after" if overlap > 0 else "ends_before", events[later]


def _row_from_relations(document: str, text: str, relations: list[Fields]) -> Fields:
    """A document whose events are just those in `relations`, which name each by its first character."""
    starts = {each["first"] for each in relations} | {each["second"] for each in relations}
    events = [{"id": start, "start": start, "status": STATUSES} for start in sorted(starts)]
    return {"document": document, "text": text, "events": events, "relations": relations}


def _relation(first: object, name: str, second: object) -> Fields:
    return {"first": first, "relation": name, "second": second}


def _in_passages(sentences: Mapping[Any, Fields]) -> Iterable[dict[Any, Fields]]:
    """Groups consecutive sentences into passages of about `_PASSAGE_WORDS` words. Each sentence keeps its key."""
    passages: dict[int, dict[Any, Fields]] = collections.defaultdict(dict)
    words = 0
    for name, sentence in sentences.items():
        passages[words // _PASSAGE_WORDS][name] = sentence
        words += len(sentence["tokens"])
    return passages.values()


def joined_sentences(sentences: Mapping[Any, Fields]) -> tuple[str, dict[Any, list[int]]]:
    """Returns the sentences' tokens spaced as people write and, by each sentence's key, where its tokens start."""
    text, starts = "", collections.defaultdict(list)
    for name, sentence in sentences.items():
        for token in sentence["tokens"]:
            if text and not text.endswith(_NO_SPACE_AFTER) and not _NO_SPACE_BEFORE.fullmatch(token):
                text += " "
            starts[name].append(len(text))
            text += token
    return text, starts
