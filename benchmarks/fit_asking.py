"""Fits the scorers with which `ask` chooses events and answers, on the questions of `chronologies:train`.

For honest probabilities, no model should have learnt from the document that it is run on. So each half of the
documents is read by the adapter that `fit_pointer` trained on the other.
"""

import argparse
import functools
import hashlib
import json
import random
import shelve
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.asking import half_of, is_right, labelled_documents, timelines_of
from benchmarks.pointer_lessons import Lesson, Teacher
from symtime_jax import InputError, Timeline
from symtime_jax.core.examples import Fields
from symtime_jax.inference.pointer import Pointer, default_pointer
from symtime_jax.inference.sentence_encoder import default_sentence_encoder
from symtime_jax.timeline.ask.answers import QuestionAnswerer
from symtime_jax.timeline.ask.finder import Finder, Point
from symtime_jax.timeline.ask.findings import NO, YES
from symtime_jax.timeline.ask.likeness import Encode
from symtime_jax.timeline.ask.other_words import OtherWords
from symtime_jax.timeline.ask.queries import TimeQuery, Way, read_question
from symtime_jax.timeline.ask.scoring import SCORERS_FILE, Features, OptionScorer
from symtime_jax.timeline.ask.subjects import subjects_of
from symtime_jax.timeline.ask.voting import Poll
from symtime_jax.tokens.passages import MarkedSentence, Pointing

_HIDDEN, _STEPS, _LEARNING_RATE = 16, 300, 0.05
_STRAY_SHARE = 0.4
_DECAY, _HIDDEN_DECAY = 0.4, 2.5


class Asked(NamedTuple):
    """A labelled question with its readings and its lessons, what weighs its answers, and its document's kind."""

    question: Fields
    queries: list[TimeQuery]
    lessons: list[Lesson]
    weighing: OtherWords
    kind: str


class Choice(NamedTuple):
    """Some options, and which of them are right."""

    options: Sequence[Features]
    are_right: Sequence[bool]


def questions_of(
    document: Fields, timeline: Timeline, encode: Encode, point: Point, scorers: dict[str, OptionScorer]
) -> Iterator[Asked]:
    """Yields those of a document's questions that can be read. `scorers` may be filled in later."""
    subjects = subjects_of(timeline.entries, timeline.events, timeline.not_happened)
    answerer = QuestionAnswerer(timeline.story, subjects, timeline.conflicts)
    finder = Finder(answerer.text, encode, point)
    weighing, teacher = OtherWords(answerer.text, answerer.findings, finder, scorers), Teacher(document, answerer.text)
    for question in document["questions"]:
        try:
            queries = read_question(question["question"])
        except InputError:
            continue
        yield Asked(question, queries, list(teacher.lessons(question)), weighing, document["id"].partition("-")[0])


def strays(questions: Sequence[Asked]) -> Iterator[Asked]:
    """Yields some of the "when" questions again, each put to a document of another kind, which does not tell it."""
    draw = random.Random(0)
    nameless = [
        each for each in questions if each.queries[0].way == Way.WHEN and each.question["question"][1:].islower()
    ]
    for asked in draw.sample(nameless, int(_STRAY_SHARE * len(nameless))):
        other = draw.choice([each for each in questions if each.kind != asked.kind])
        yield other._replace(lessons=[Lesson(asked.queries[0].slots[0], frozenset(), frozenset())])


def of_events(asked: Asked) -> Iterator[Choice]:
    """Yields the choice of an event for each part of a question."""
    for lesson in asked.lessons:
        if lesson.events is not None:
            tellings, options, _ = asked.weighing.finder.read(lesson.slot)
            yield Choice(options, [*(each.place in lesson.events for each in tellings), not lesson.events])


def of_dates(asked: Asked) -> Iterator[Choice]:
    """Yields the choice of a date for a "when", and for each event that another question names."""
    query = asked.queries[0]
    for lesson in asked.lessons:
        for date in lesson.dates:
            dates = asked.weighing.dates(lesson.slot, query.option if query.way == Way.WHEN else None)
            yield _of_poll(dates, {"type": "when" if date else "unanswerable", "answer": date})


def of_amounts(asked: Asked) -> Iterator[Choice]:
    """Yields the choice of an amount for a "how long"."""
    if asked.queries[0].way.is_amount and asked.question["type"] in ("how_long", "unanswerable"):
        yield _of_poll(asked.weighing.amounts(asked.question["question"], asked.queries), asked.question)


def of_orders(asked: Asked) -> Iterator[Choice]:
    """Yields the choice between a yes and a no."""
    if asked.queries[0].way == Way.ORDER and asked.question["type"] == "yes_no":
        yield Choice(asked.weighing.order(asked.queries[0]), [asked.question["answer"] == each for each in (YES, NO)])


def _of_poll(counted: Poll, question: Fields) -> Choice:
    is_unanswerable = question["type"] == "unanswerable"
    marks = [not is_unanswerable and is_right(vote.answer, question) for vote in counted.votes]
    return Choice(counted.options, [*marks, is_unanswerable, not (is_unanswerable or any(marks))])


STAGES: dict[str, Callable[[Asked], Iterator[Choice]]] = {
    "event": of_events,
    "date": of_dates,
    "amount": of_amounts,
    "order": of_orders,
}


def fit(every_choice: Iterable[Choice]) -> OptionScorer:
    """Returns the scorer under which the right options are likeliest."""
    choices = [choice for choice in every_choice if any(choice.are_right)]
    names = sorted({name for choice in choices for option in choice.options for name in option})
    draw = np.random.default_rng(0)
    scorer = OptionScorer(names, draw.normal(0, 0.2, (1 + len(names), 1 + _HIDDEN)), draw.normal(0, 0.2, _HIDDEN))
    size = max(len(choice.options) for choice in choices)
    matrix = np.zeros((len(choices), size, 1 + len(names)), np.float32)
    are_right = np.zeros((len(choices), size), bool)
    for number, (options, marks) in enumerate(choices):
        matrix[number, : len(options)], are_right[number, : len(options)] = scorer.matrix(options), marks

    def loss(params: Any, matrix: jax.Array) -> jax.Array:
        inputs, outputs = params
        scores = OptionScorer(names, inputs, outputs).scores(matrix)
        surprise = jax.nn.logsumexp(scores, -1, where=matrix[..., 0] > 0) - jax.nn.logsumexp(
            scores, -1, where=are_right
        )
        hidden = jnp.sum(inputs[:, 1:] ** 2) + jnp.sum(outputs**2)
        return surprise.sum() + _DECAY * jnp.sum(inputs[:, 0] ** 2) + _HIDDEN_DECAY * hidden

    optimizer = optax.adam(optax.linear_schedule(_LEARNING_RATE, 0, _STEPS))

    @jax.jit
    def step(params: Any, state: Any, matrix: jax.Array) -> tuple[Any, Any]:
        updates, state = optimizer.update(jax.grad(loss)(params, matrix), state)
        return optax.apply_updates(params, updates), state

    params, on_device = jax.device_put((scorer[1:], matrix))
    state = optimizer.init(params)
    for _ in range(_STEPS):
        params, state = step(params, state, on_device)
    return OptionScorer(names, *(np.asarray(each, float).round(3) for each in params))


def remembering(adapter: Path, dtype: str, kept: MutableMapping[str, Pointing]) -> Point:
    """Returns the pointer with this adapter. What it gives is `kept`, and is not computed again."""
    pointer = functools.cache(lambda: Pointer(adapter, dtype))

    def point(question: str, sentences: Sequence[MarkedSentence]) -> Pointing:
        key = hashlib.sha1(repr((adapter.stat().st_mtime, dtype, question, sentences)).encode()).hexdigest()
        if key not in kept:
            kept[key] = pointer().point(question, sentences)
        return kept[key]

    return point


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timelines", type=Path, required=True, help="A folder of ID.json. Missing ones are built.")
    parser.add_argument("--work", type=Path, required=True, help="The folder that benchmarks.fit_pointer wrote to.")
    parser.add_argument("--output", type=Path, default=SCORERS_FILE)
    parser.add_argument("--dtype", default="auto")
    arguments = parser.parse_args()
    documents, dtype = labelled_documents("train"), default_pointer(arguments.dtype).dtype
    encode = default_sentence_encoder(dtype).vectors
    scorers: dict[str, OptionScorer] = {}
    questions = []
    with shelve.open(arguments.work / "pointings") as kept:
        pointers = [remembering(arguments.work / f"without_{half}.safetensors", dtype, kept) for half in (0, 1)]
        for document, timeline in zip(documents, timelines_of(documents, arguments.timelines), strict=True):
            questions += questions_of(document, timeline, encode, pointers[half_of(document)], scorers)
        for kind, choices_of in STAGES.items():
            taught = [*questions, *strays(questions)] if kind == "event" else questions
            scorers[kind] = fit(choice for asked in taught for choice in choices_of(asked))
    stored = {kind: (names, inputs.tolist(), outputs.tolist()) for kind, (names, inputs, outputs) in scorers.items()}
    arguments.output.write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
