"""Fits the weights with which `ask` finds events and gives probabilities, on the training questions of `chronologies`.

The labels have only answers, so the weights make likely every choice of events that gives the right one. For honest
probabilities, each timeline should be from heads that did not learn from its document: put those in `--timelines`.
"""

import argparse
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.special

from benchmarks.asking import is_right, timelines_of
from symtime_jax import InputError, Timeline
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.timeline.ask.answers import QuestionAnswerer
from symtime_jax.timeline.ask.findings import UNKNOWN
from symtime_jax.timeline.ask.likeness import Encode, deeds_of
from symtime_jax.timeline.ask.other_words import WEIGHTS_FILE, Features
from symtime_jax.timeline.ask.own_words import plain_words
from symtime_jax.timeline.ask.queries import TimeQuery, Way, read_question
from symtime_jax.timeline.ask.subjects import subjects_of

_DECAY = 0.15
_ABLATED_WEIGHT = 0.3  # Of a question that is asked again with its right events taken away.
_STRAY_SHARE = 0.4
_SAME_DEED = 0.7


class Asked(NamedTuple):
    """A labelled question, its readings, and what answers it from its document's timeline."""

    question: Fields
    queries: list[TimeQuery]
    answerer: QuestionAnswerer


class Lesson(NamedTuple):
    """The features of each slot's choices, and for each combination of choices, how good its outcome is from 0 to 1."""

    choices: list[list[Features]]
    outcomes: np.ndarray
    weight: float = 1.0


def questions_of(document: Fields, timeline: Timeline, encode: Encode | None = None) -> Iterator[Asked]:
    """Yields those of a document's questions that can be read."""
    subjects = subjects_of(timeline.story, timeline.entries, timeline.events, timeline.not_happened)
    answerer = QuestionAnswerer(timeline.story, subjects, timeline.conflicts, encode, weights={})
    for question in document["questions"]:
        try:
            yield Asked(question, read_question(question["question"]), answerer)
        except InputError:
            continue


def lessons_of(asked: Asked) -> Iterator[Lesson]:
    """Yields a lesson for each reading of a question. If no choice of events is right, giving no answer is."""
    for query in asked.queries:
        choices = [asked.answerer.other_words.choices(slot) for slot in query.slots]
        if not choices:
            continue
        shape = tuple(map(len, choices))
        right, wrong = np.zeros(shape), np.zeros(shape)
        for place in itertools.product(*(range(size - 1) for size in shape)):
            named = [each[number].referent for each, number in zip(choices, place, strict=True)]
            finding = asked.answerer.findings.of(query, named)
            if finding.answer != UNKNOWN:
                (right if is_right(finding.answer, asked.question) else wrong)[place] = finding.trust
        features = [[choice.features for choice in each] for each in choices]
        if query.way == Way.ORDER:
            yield Lesson(features, np.where(right + wrong > 0, 0.5 + (right - wrong) * 0.45, 0.5))
        elif not right.any():
            yield Lesson(features, 1 - wrong)
        else:
            yield Lesson(features, right + 0.01 * (1 - wrong))
            if query.way == Way.WHEN:
                without_the_right = [features[0][number] for number in np.flatnonzero(right == 0)]
                only_the_last = [0.01] * (len(without_the_right) - 1) + [1.0]
                yield Lesson([without_the_right], np.array(only_the_last), _ABLATED_WEIGHT)


def untold_questions(questions: Sequence[Asked]) -> Iterator[Asked]:
    """Yields questions about events that are not told at all, of which the labels have few.

    They are those of "when" and "how long after" with the verb of another,
    and some of the rest put to a document of another kind.
    """
    unanswerable = {"type": "unanswerable", "answer": UNKNOWN}
    deeds = [deeds_of(plain_words(asked.queries[0].slots[-1].words)) for asked in questions]
    every_deed = [deed for each in deeds for deed in each]
    draw = random.Random(0)
    for number, ((_, queries, answerer), own) in enumerate(zip(questions, deeds, strict=True)):
        query = queries[0]
        if query.way in (Way.WHEN, Way.APART) and len(own) == 1:
            other = draw.choice([deed for deed in every_deed if deed.endswith("ed") == own[0].endswith("ed")])
            slot = query.slots[-1]._replace(words=query.slots[-1].words.replace(own[0], other))
            if all(
                each.features.get("deed_in_sentence", 0) < _SAME_DEED for each in answerer.other_words.choices(slot)
            ):
                yield Asked(unanswerable, [query._replace(slots=(*query.slots[:-1], slot))], answerer)
        elif query.way not in (Way.WHEN, Way.ORDER) and draw.random() < _STRAY_SHARE:
            yield Asked(unanswerable, queries, questions[number - len(questions) // 2].answerer)


def fit_finding(lessons: Sequence[Lesson]) -> dict[str, float]:
    """Returns the weights under which the expected outcomes are best."""
    names = sorted({name for lesson in lessons for slot in lesson.choices for features in slot for name in features})
    size = max(len(slot) for lesson in lessons for slot in lesson.choices)
    # Every lesson is padded to two slots of one size. A second slot that is missing has one choice.
    features = np.zeros((len(lessons), 2, size, len(names)), np.float32)
    padding = np.full((len(lessons), 2, size), -np.inf)
    padding[:, :, 0] = 0
    outcomes = np.zeros((len(lessons), size, size))
    for number, lesson in enumerate(lessons):
        for place, slot in enumerate(lesson.choices):
            features[number, place, : len(slot)] = _matrix(slot, names)
            padding[number, place, : len(slot)] = 0
        table = lesson.outcomes.reshape(len(lesson.outcomes), -1)
        outcomes[number, : table.shape[0], : table.shape[1]] = table
    importance = np.array([lesson.weight for lesson in lessons])
    flat = features.reshape(-1, len(names))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = scipy.special.softmax((flat @ weights.astype(np.float32)).reshape(padding.shape) + padding, axis=-1)
        joint = chances[:, 0, :, None] * chances[:, 1, None, :] * outcomes
        expected = joint.sum(axis=(1, 2))
        posterior = np.stack([joint.sum(axis=2), joint.sum(axis=1)], axis=1) / expected[:, None, None]
        by_choice = (chances - posterior) * importance[:, None, None]
        return -importance @ np.log(expected), by_choice.ravel().astype(np.float32) @ flat

    return _minimised(loss, names, _DECAY)


def fit_probabilities(questions: Iterable[Asked], weights: Features) -> dict[str, float]:
    """Returns the weights of a logistic regression from the votes for an answer to whether it is right."""
    rows, marks, by_chance = [], [], []
    for question, queries, answerer in questions:
        answerer.weights = weights
        for tally in answerer.tallies(queries):
            rows.append(tally.features)
            by_chance.append(tally.by_chance)
            marks.append(is_right(tally.winner.finding.answer, question))
    names = sorted({name for row in rows for name in row})
    features, labels = _matrix(rows, names), np.array(marks)
    floors = np.array(by_chance)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        above_floor = scipy.special.expit(features @ weights).clip(1e-9, 1 - 1e-9)
        right = floors + (1 - floors) * above_floor
        likelihood = np.where(labels, right, 1 - right)
        slope = np.where(labels, 1, -1) * (1 - floors) * above_floor * (1 - above_floor)
        return -np.log(likelihood).sum(), -(slope / likelihood) @ features

    return _minimised(loss, names, decay=0.5)


def _matrix(rows: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    return np.array([[row.get(name, 0.0) for name in names] for row in rows], float)


def _minimised(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], names: Sequence[str], decay: float
) -> dict[str, float]:
    def with_decay(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights)
        return value + decay * weights @ weights, gradient + 2 * decay * weights

    options = {"maxiter": 150}
    found = scipy.optimize.minimize(with_decay, np.zeros(len(names)), jac=True, method="L-BFGS-B", options=options)
    return {name: round(float(weight), 3) for name, weight in zip(names, found.x, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timelines", type=Path, help="A folder of timelines as ID.json. Missing ones are built.")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    arguments = parser.parse_args()
    documents = DATA_SETS["chronologies"].rows("train")
    questions = []
    for document, timeline in zip(documents, timelines_of(documents, arguments.timelines), strict=True):
        questions += questions_of(document, timeline)
    weights = fit_finding([lesson for asked in questions for lesson in lessons_of(asked)])
    weights |= fit_probabilities([*questions, *untold_questions(questions)], weights)
    arguments.output.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
