"""TRACIE: the `input<TAB>target` lines of Zhou et al., which their pre-training files have too, and its hard half."""

import csv
import functools
import random
import re
from collections.abc import Callable, Sequence
from typing import Any

from symtime_jax.core.errors import InputError, require_extra
from symtime_jax.core.examples import DISTANCE, ORDER, OrderExample
from symtime_jax.core.hypotheses import COMPARATOR_PHRASE, Hypothesis, Query
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.units import UNITS
from symtime_jax.syntax.sentences import sentence_spans

START = re.compile(r'\s*"?event\s*:', re.IGNORECASE)

_STORY = re.compile(r"\sstory\s*:", re.IGNORECASE)
_SENTINEL = r"<extra_id_\d+>"
_ANSWER = re.compile(
    rf"(?:\t *answer\s*:([^\t]*)|[\s,;|]answer\s*:(\s*(?:(?:positive|negative)\s*(?:{_SENTINEL})?|{_SENTINEL})))$",
    re.IGNORECASE,
)
_VERB_MARKER = "<extra_id_1>"

TRAINING_SHARE = 0.2

Labelled = tuple[Query, bool]


def fields_of(line: str) -> dict[str, Any]:
    """Returns the fields of a line such as `event: HYPOTHESIS story: STORY<TAB>answer: positive`.

    The answer may be absent. In a pre-training file it may have a sentinel for a distance after its label, or be a
    sentinel alone, for a duration.
    """
    if line.startswith('"'):  # A spreadsheet quoted the cell.
        line = "\t".join(next(csv.reader([line], delimiter="\t")))
    start = START.match(line)
    answer = _ANSWER.search(line)
    target = ""
    if answer:
        target = (answer[1] or answer[2] or "").removesuffix("</s>").lower()
        line = line[: answer.start()]
    label = re.sub(_SENTINEL, "", target).strip()
    unit = PROMPTS["paper"].read_answer(target).unit
    is_duration = "<" in target and not label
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
    fields = {"story": story, "hypothesis": event}
    if answer:
        fields["answer"] = label
    if unit is not None:
        fields["distance"] = UNITS[unit]
    return fields


def _duration(event: str, story: str, unit: int | None) -> dict[str, Any]:
    if unit is None:
        raise InputError("the answer is no unit. Use <extra_id_99> (minutes) down to <extra_id_93> (decades).")
    subject, marker, predicate = event.partition(_VERB_MARKER)
    verb_index = len(subject.split()) if marker else None
    return {"event": f"{subject} {predicate}", "verb_index": verb_index, "story": story, "unit": UNITS[unit]}


def _storyless(hypothesis: Hypothesis, holds: bool, unit: int | None) -> dict[str, Any]:
    """A pre-training pair with no story, as a record, since no other kind of row may lack one."""
    relation = "before" if holds == hypothesis.says_before else "after"
    record = vars(hypothesis) | {"relation": relation, "kind": ORDER}
    return record if unit is None else record | {"kind": DISTANCE, "unit": UNITS[unit]}


def split_easy_hard(hypotheses: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Splits hypotheses into a training set, which is a fifth of the questions and all easy, and the rest."""
    questions = list(dict.fromkeys(map(_question, hypotheses)))
    easy = [question for question in questions if not is_hard(question)]
    wanted = TRAINING_SHARE * len(questions)
    if len(easy) < wanted:
        raise InputError(f"Only {len(easy)} of {len(questions)} questions are easy. Use TRACIE's own files.")
    chosen = set(random.Random(0).sample(easy, round(wanted)))
    train = [each for each in hypotheses if _question(each) in chosen]
    return train, [each for each in hypotheses if _question(each) not in chosen]


def is_hard(query: Query) -> bool:
    """Whether one sentence has the explicit event's words in order, but only once a verb is made bare.

    The authors' flags were never released. People wrote the explicit event of an easy instance. That of a hard one was
    cut from the story by a program, which left the verb bare: "Fred love tacos".
    """
    event = _words(query.hypothesis.event_b)
    sentences = [_words(query.story[start:end]) for start, end in sentence_spans(query.story)]

    def is_copied(forms: Callable[[str], set[str]]) -> bool:
        return any(_in_order(event, [forms(word) for word in sentence]) for sentence in sentences)

    return is_copied(_with_bare_forms) and not is_copied(lambda word: {word})


def _question(labelled: Labelled) -> Query:
    """A key that is the same for a hypothesis and its opposite, and for a repeat that TRACIE labels the other way."""
    return OrderExample.of(*labelled).query


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("n't", " n't"))


@functools.cache
def _with_bare_forms(word: str) -> set[str]:
    require_extra("reproduce", "The easy/hard split")
    import lemminflect

    return {word, *lemminflect.getAllLemmas(word, "VERB").get("VERB", ())}


def _in_order(words: Sequence[str], places: Sequence[set[str]]) -> bool:
    """Whether the words occur in order, perhaps with gaps. `places` has the forms of each word of a sentence."""
    remaining = iter(places)
    return all(any(word in forms for forms in remaining) for word in words)
