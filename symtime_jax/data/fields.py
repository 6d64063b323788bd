"""What a row's fields mean: a query, its label, or a training example."""

from collections.abc import Mapping
from typing import Any

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import DurationExample, Example, OrderExample, Query
from symtime_jax.core.hypothesis import Hypothesis
from symtime_jax.core.text import clean_event, clean_story
from symtime_jax.core.units import unit_number
from symtime_jax.data import uds_time
from symtime_jax.data.rows import field_name

_STRUCTURED = ("event_a", "comparator", "relation", "event_b")
# In our own output `label` is the model's, and the file's own label has become `input_label`.
_LABEL_FIELDS = ("input_label", "answer", "label")
_TRUTH = dict.fromkeys(("entailment", "positive", "true", "yes", "1", "1.0"), True) | dict.fromkeys(
    ("contradiction", "negative", "false", "no", "0", "0.0"), False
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


def parse_truth(value: object) -> bool:
    truth = _TRUTH.get(str(value).strip().lower())
    if truth is None:
        raise InputError(f"the label is {str(value)[:40]!r}. Use entailment or contradiction, or true or false.")
    return truth


def parse_query(row: Mapping[str, Any]) -> Query:
    return _query(_Fields(row))


def parse_labelled_query(row: Mapping[str, Any]) -> tuple[Query, bool]:
    """A query, and whether its hypothesis holds."""
    fields = _Fields(row)
    return _query(fields), _label(fields)


def parse_example(row: Mapping[str, Any]) -> Example:
    """A labelled hypothesis (perhaps with a `distance`), an event with its duration's `unit`, or a UDS-Time record."""
    fields = _Fields(row)
    if fields.has("predicate_index"):
        return uds_time.duration_example(fields.need("tokens"), fields.get("predicate_index"), fields.need("durations"))
    if fields.has("event") and not fields.has("hypothesis", *_STRUCTURED):
        return _duration_example(fields)
    distance = unit_number(fields.get("distance")) if fields.has("distance") else None
    return OrderExample.of(_query(fields), _label(fields), distance)


def _query(fields: _Fields) -> Query:
    story = fields.need("story")
    if all(map(fields.has, _STRUCTURED)) or (fields.has(*_STRUCTURED) and not fields.has("hypothesis")):
        return Query.of(story, Hypothesis(*map(fields.need, _STRUCTURED)))
    return Query.of(story, fields.need("hypothesis"))


def _label(fields: _Fields) -> bool:
    for name in _LABEL_FIELDS:
        if fields.has(name):
            return parse_truth(fields.get(name))
    raise InputError("the row has no label. Add `label` (entailment or contradiction), or a TRACIE line's `answer:`.")


def _duration_example(fields: _Fields) -> DurationExample:
    event = clean_event(fields.need("event"))
    verb_index = None
    if fields.has("verb_index"):
        text = str(fields.get("verb_index")).strip()
        if text not in map(str, range(len(event.split()))):
            raise InputError(f"verb_index is {text[:40]!r}. Give the verb's place among the event's words, from 0.")
        verb_index = int(text)
    story = clean_story(fields.get("story")) if fields.has("story") else ""
    return DurationExample(story, event, unit_number(fields.need("unit")), verb_index)
