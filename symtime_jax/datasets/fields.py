"""What a row's fields mean: a query, its label, or a training example."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import (
    DISTANCE,
    DURATION,
    KINDS,
    ORDER,
    PARAGRAPH,
    DurationExample,
    EntailmentExample,
    Event,
    Example,
    OrderExample,
    ParagraphExample,
    unit_of,
)
from symtime_jax.core.hypotheses import (
    CONTRADICTION,
    ENTAILMENT,
    MAX_EVENT_CHARACTERS,
    Hypothesis,
    Prediction,
    Query,
    clean_event,
    clean_story,
    clean_text,
)
from symtime_jax.core.units import UNITS, unit_number
from symtime_jax.datasets import uds_time
from symtime_jax.datasets.rows import field_name

_STRUCTURED = ("event_a", "comparator", "relation", "event_b")
RECORD_FIELDS = ("kind", "document", "story", *_STRUCTURED, "event", "verb_index", "unit")
_LABEL_FIELDS = ("input_label", "answer", "label")
_TRUTH = dict.fromkeys(("entailment", "entailed", "positive", "true", "yes", "1", "1.0"), True) | dict.fromkeys(
    ("contradiction", "not-entailed", "negative", "false", "no", "0", "0.0"), False
)


class _Fields:
    """Looks fields up whatever their letter case. An empty one counts as absent."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._values: dict[str, list[Any]] = {}
        for name, value in fields.items():
            self._values.setdefault(field_name(name), []).append(value)

    def get(self, name: str) -> Any:
        value, *others = self._values.get(name, [None])
        if others:
            raise InputError(f"several fields are named `{name}`. Keep one.")
        return None if isinstance(value, str) and not value.strip() else value

    def need(self, name: str) -> Any:
        if (value := self.get(name)) is not None:
            return value
        if name in self._values:
            raise InputError(f"`{name}` is empty. Fill it in, or remove the row.")
        raise InputError(f"there is no `{name}` among the fields ({', '.join(self._values)[:200]}). Add or rename one.")

    def has(self, *names: str) -> bool:
        return any(self.get(name) is not None for name in names)

    def count_with_renamed(self, name: str) -> int:
        """How many fields are `name`, `input_name`, `input_input_name` and so on."""
        return sum(field.replace("input_", "") == name for field in self._values)


def parse_truth(value: object) -> bool:
    """Reads a label such as `entailment`, `positive`, `no` or 0 as whether the hypothesis holds."""
    truth = _TRUTH.get(str(value).strip().lower())
    if truth is None:
        raise InputError(f"the label is {str(value)[:40]!r}. Use entailment or contradiction, or true or false.")
    return truth


def parse_query(row: Mapping[str, Any]) -> Query:
    """Reads a row's `story`, and either its `hypothesis` or its `event_a`, `comparator`, `relation` and `event_b`."""
    return _query(_Fields(row))


def parse_labelled_query(row: Mapping[str, Any]) -> tuple[Query, bool]:
    """Reads a row's query, and whether its hypothesis holds."""
    fields = _Fields(row)
    return _query(fields), _label(fields)


def parse_example(row: Mapping[str, Any]) -> Example:
    """Reads a labelled hypothesis (perhaps with a `distance`), an event with its duration's `unit`, or a record.

    A record is a row that `symtime extract` wrote, or a row of UDS-Time.
    """
    fields = _Fields(row)
    if fields.has("predicate_index"):
        return uds_time.duration_example(fields.need("tokens"), fields.get("predicate_index"), fields.need("durations"))
    if fields.get("kind") in KINDS and not fields.has("hypothesis", *_LABEL_FIELDS):
        return dataclasses.replace(_record(fields), document=str(fields.get("document") or ""))
    if fields.has("event") and not fields.has("hypothesis", *_STRUCTURED):
        return _duration_example(fields)
    distance = unit_number(fields.get("distance")) if fields.has("distance") else None
    return OrderExample.of(_query(fields), _label(fields), distance)


def parse_duration(row: Mapping[str, Any]) -> DurationExample:
    """Reads an event with its duration's `unit`, in any form that `parse_example` reads."""
    example = parse_example(row)
    if not isinstance(example, DurationExample):
        raise InputError("this row is not a duration. Give an `event` and its `unit`, or a UDS-Time record.")
    return example


def parse_event(row: Mapping[str, Any]) -> Event:
    """Reads a row's `event` and its `story`."""
    fields = _Fields(row)
    return Event(clean_event(fields.need("event")), clean_story(fields.need("story")))


def parse_distance(row: Mapping[str, Any]) -> tuple[Query, int]:
    """Reads a query about two events' starts, and the unit of the time between them."""
    example = parse_example(row)
    if not isinstance(example, OrderExample) or example.distance is None:
        raise InputError("this row has no distance. Give a labelled hypothesis its `distance`, or a distance record.")
    return dataclasses.replace(example, comparator="starts").query, example.distance


def parse_entailment(row: Mapping[str, Any]) -> EntailmentExample:
    """Reads a `premise` or `story`, any sentence as its `hypothesis`, a label, and perhaps its `passage`."""
    fields = _Fields(row)
    story = clean_story(fields.need("story" if fields.has("story") and not fields.has("premise") else "premise"))
    is_structured = fields.has(*_STRUCTURED) and not fields.has("hypothesis")
    sentence = str(Hypothesis(*map(fields.need, _STRUCTURED))) if is_structured else fields.need("hypothesis")
    hypothesis = clean_text(sentence, "the hypothesis", 2 * MAX_EVENT_CHARACTERS)
    passage = str(fields.get("passage")).strip() if fields.has("passage") else ""
    return EntailmentExample(story, hypothesis, _label(fields), passage)


def hypothesis_row(document: str, query: Query, holds: bool) -> dict[str, str]:
    """Returns a labelled query as a row that `parse_labelled_query` reads. `document` names its source, or is empty."""
    label = ENTAILMENT if holds else CONTRADICTION
    return {"document": document, "story": query.story, **vars(query.hypothesis), "label": label}


def entailment_row(example: EntailmentExample) -> dict[str, str]:
    """Returns the example as a row that `parse_entailment` reads."""
    label = "entailed" if example.holds else "not-entailed"
    return {"passage": example.passage, "premise": example.story, "hypothesis": example.hypothesis, "label": label}


def record_of(example: Example) -> dict[str, str]:
    """The example as a record with every field that any kind has, from which `parse_example` makes it again."""
    unit = unit_of(example)
    record = dict.fromkeys(RECORD_FIELDS, "") | {"document": example.document, "story": example.story}
    record["unit"] = "" if unit is None else UNITS[unit]
    if isinstance(example, OrderExample):
        events = {"event_a": example.event_a, "comparator": example.comparator, "event_b": example.event_b}
        kind = ORDER if unit is None else DISTANCE
        relation = "before" if example.before else "after"
        return record | events | {"kind": kind, "relation": relation}
    if isinstance(example, DurationExample):
        verb_index = "" if example.verb_index is None else str(example.verb_index)
        return record | {"kind": DURATION, "event": example.event, "verb_index": verb_index}
    return record | {"kind": PARAGRAPH}


def answered_row(fields: Mapping[str, Any], prediction: Prediction) -> dict[str, Any]:
    """Returns an input row with the prediction's fields added. A field whose name clashes is kept as `input_NAME`."""
    answer = prediction.as_record()
    taken = {*map(field_name, fields), *answer}
    kept = {}
    for name, value in fields.items():
        if field_name(name) in answer:
            name = field_name(name)
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        kept[name] = value
    return kept | answer


def _record(fields: _Fields) -> Example:
    """A record states the true relation, so it has no label."""
    if fields.get("kind") == PARAGRAPH:
        return ParagraphExample(clean_story(fields.need("story")))
    if fields.get("kind") == DURATION:
        return _duration_example(fields)
    comparator = fields.get("comparator") or "starts"
    fact = Hypothesis(fields.need("event_a"), comparator, fields.need("relation"), fields.need("event_b"))
    distance = unit_number(fields.need("unit")) if fields.get("kind") == DISTANCE else None
    return OrderExample.of(Query(_optional_story(fields), fact), True, distance)


def _optional_story(fields: _Fields) -> str:
    return clean_story(fields.get("story")) if fields.has("story") else ""


def _query(fields: _Fields) -> Query:
    story = fields.need("story")
    if all(map(fields.has, _STRUCTURED)) or (fields.has(*_STRUCTURED) and not fields.has("hypothesis")):
        return Query.of(story, Hypothesis(*map(fields.need, _STRUCTURED)))
    return Query.of(story, fields.need("hypothesis"))


def _label(fields: _Fields) -> bool:
    """Reads the row's true label, and never a model's answer.

    Each pass through `symtime predict` adds a `starts_before` and the model's `label`, and renames any `label` that was
    there to `input_label`.
    """
    passes = fields.count_with_renamed("starts_before")
    candidates: tuple[str, ...]
    if not passes:
        candidates = _LABEL_FIELDS
    elif fields.count_with_renamed("label") > passes:  # The file had a `label` of its own.
        candidates = ("input_label", "answer")
    else:
        candidates = ("answer",)
    for name in candidates:
        if fields.has(name):
            return parse_truth(fields.get(name))
    if passes:
        raise InputError(
            "this row's `label` is a model's answer, from `symtime predict`. Put the true label in a field `answer`."
        )
    raise InputError("the row has no label. Add `label` (entailment or contradiction), or a TRACIE line's `answer:`.")


def _duration_example(fields: _Fields) -> DurationExample:
    event = clean_event(fields.need("event"))
    verb_index = None
    if fields.has("verb_index"):
        text = str(fields.get("verb_index")).strip()
        if text not in map(str, range(len(event.split()))):
            raise InputError(f"verb_index is {text[:40]!r}. Give the verb's place among the event's words, from 0.")
        verb_index = int(text)
    return DurationExample(_optional_story(fields), event, unit_number(fields.need("unit")), verb_index)
