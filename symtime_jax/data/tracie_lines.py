"""Zhou et al.'s `input<TAB>target` lines: TRACIE itself, and their pre-training files."""

import csv
import re
from typing import Any

from symtime_jax.core.errors import InputError
from symtime_jax.core.hypothesis import COMPARATOR_PHRASE, Hypothesis
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.records import DISTANCE, ORDER
from symtime_jax.core.units import UNITS

START = re.compile(r'\s*"?event\s*:', re.IGNORECASE)

_STORY = re.compile(r"\sstory\s*:", re.IGNORECASE)
_SENTINEL = r"<extra_id_\d+>"
_ANSWER = re.compile(
    rf"(?:\t *answer\s*:([^\t]*)|[\s,;|]answer\s*:(\s*(?:(?:positive|negative)\s*(?:{_SENTINEL})?|{_SENTINEL})))$",
    re.IGNORECASE,
)
_VERB_MARKER = "<extra_id_1>"


def fields_of(line: str) -> dict[str, Any]:
    if line.startswith('"'):  # A spreadsheet quoted the cell.
        line = "\t".join(next(csv.reader([line], delimiter="\t")))
    start, answer = START.match(line), _ANSWER.search(line)
    target = (answer[1] or answer[2] or "").removesuffix("</s>").lower() if answer else ""
    label, unit = re.sub(_SENTINEL, "", target).strip(), PROMPTS["paper"].read_answer(target).unit
    is_duration = "<" in target and not label
    line = line[: answer.start()] if answer else line
    # The story begins after the comparator, so that either side may itself say "story:".
    comparator = None if is_duration else COMPARATOR_PHRASE.search(line)
    marker = _STORY.search(line, comparator.end() if comparator else 0) or _STORY.search(line)
    if not start or not (marker or answer):
        raise InputError("this is not a TRACIE line. Write `event: HYPOTHESIS story: STORY`, or remove it.")
    event = line[start.end() : marker.start() if marker else None].strip()
    story = line[marker.end() :].strip() if marker else ""
    if "\t" in story:
        raise InputError("the story is followed by an unknown column. Only `answer: positive|negative` may follow it.")
    if is_duration:
        return _duration(event, story, unit)
    if not story and label in ("positive", "negative"):
        return _storyless(Hypothesis.parse(event), label == "positive", unit)
    fields = {"story": story, "hypothesis": event} | ({"answer": label} if answer else {})
    return fields if unit is None else fields | {"distance": UNITS[unit]}


def _duration(event: str, story: str, unit: int | None) -> dict[str, Any]:
    if unit is None:
        raise InputError("the answer is no unit. Use <extra_id_99> (minutes) down to <extra_id_93> (decades).")
    subject, marker, predicate = event.partition(_VERB_MARKER)
    verb_index = len(subject.split()) if marker else None
    return {"event": f"{subject} {predicate}", "verb_index": verb_index, "story": story, "unit": UNITS[unit]}


def _storyless(hypothesis: Hypothesis, holds: bool, unit: int | None) -> dict[str, Any]:
    """A pre-training pair may have no story, which only a record is allowed."""
    relation = "before" if holds == hypothesis.says_before else "after"
    record = vars(hypothesis) | {"relation": relation, "kind": ORDER}
    return record if unit is None else record | {"kind": DISTANCE, "unit": UNITS[unit]}
