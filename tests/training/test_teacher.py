"""Learning from another model's probabilities."""

import csv

import numpy as np
import pytest

from symtime_jax import ConfigError, SymTime
from symtime_jax.core.examples import DurationExample, Event, OrderExample, ParagraphExample
from symtime_jax.core.hypotheses import Comparison
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.network import Outputs
from symtime_jax.nn.rules import Evidence
from symtime_jax.nn.values import UNLABELLED, Labels, Lesson
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import Source
from symtime_jax.training.questions.losses import example_losses
from symtime_jax.training.questions.teacher import NewPairs, Teacher
from symtime_jax.training.trainer import train
from tests.helpers import DURATIONS, STORY, tiny_config

EXAMPLES = [
    OrderExample(STORY, "Mia baked", "starts", "it rained", True),
    ParagraphExample(STORY),
    DurationExample(STORY, "Mia baked", 1),
    OrderExample(STORY, "Mia baked", "ends", "it rained", True),
]


@pytest.fixture(scope="module")
def model(tiny_run):
    return SymTime.load(tiny_run)


@pytest.mark.parametrize("spec", [ModelSpec(), ModelSpec(one_pass=True), ModelSpec(rule="direct")])
def test_a_lesson_has_what_the_teacher_knows_of_what_the_learner_is_asked(model, vocabulary, spec):
    lesson = Teacher(model, 0.25, QuestionEncoder(spec, vocabulary)).lesson(EXAMPLES)
    [said] = model.scorer.score({STORY: [Comparison("Mia baked", "it rained", with_end=True)]})[STORY]
    [alone], nothing = model.scorer.durations([Event("Mia baked", STORY)]), [0] * 7
    assert lesson.share.tolist() == [0.25, 0, 0.25, 0.25]
    np.testing.assert_allclose(
        lesson.order, [said.start, [0, 0], [0, 0], said.start if spec.is_symbolic else said.end], 1e-5
    )
    durations = [
        said.duration if spec.one_pass else nothing,
        nothing,
        alone,
        said.duration if spec.is_symbolic else nothing,
    ]
    np.testing.assert_allclose(lesson.duration, durations, 1e-5)
    assert not lesson.distance.any()  # This teacher had no such labels.


def test_a_new_pair_takes_another_second_event_of_its_story_and_is_the_teachers_alone(model, vocabulary):
    known = [*EXAMPLES, OrderExample(STORY, "she ate", "starts", "guests came", True)]
    known.append(OrderExample("Tom ran.", "he woke", "starts", "Tom ran", True))
    new = NewPairs(known, 1.0, seed=0).among(known, step=3)
    assert {row: (pair.event_a, pair.event_b) for row, pair in new.items()} == {
        0: ("Mia baked", "guests came"),
        3: ("Mia baked", "guests came"),
        4: ("she ate", "it rained"),
    }
    lesson = Teacher(model, 0.25, QuestionEncoder(ModelSpec(), vocabulary)).lesson(known, unlabelled=new)
    assert lesson.share.tolist() == [1, 0, 0.25, 1, 1, 0.25]


def test_new_pairs_come_at_their_rate_and_depend_only_on_the_seed_and_the_step():
    known = [OrderExample(STORY, "Mia baked", "starts", f"guest {number} came", True) for number in range(400)]
    one, other = (NewPairs(known, 0.25, seed=0) for _ in range(2))
    assert one.among(known, 1) != one.among(known, 2) == other.among(known, 2)
    assert len(one.among(known, 1)) == pytest.approx(100, abs=25)


def test_the_teacher_and_the_label_share_the_loss():
    order, unit = np.log([[0.8, 0.2]]), np.zeros((1, 7))
    lesson = Lesson(np.array([0.25]), np.array([[0.5, 0.5]]), np.eye(7)[:1], np.zeros((1, 7)))
    labels = Labels(np.array([0]), np.array([UNLABELLED]), np.array([UNLABELLED]), lesson=lesson)
    losses = example_losses(Outputs(order, Evidence(order, unit, unit)), labels)
    assert losses.relation[0] == pytest.approx(-0.75 * np.log(0.8) - 0.25 * np.log(0.4))
    assert (losses.distance[0], losses.duration[0]) == pytest.approx((0.25 * np.log(7), 0))


def test_a_run_learns_its_teachers_durations(model, tiny_base, tiny_run, tmp_path):
    events = [Event(row["event"]) for row in csv.DictReader(DURATIONS.read_text().splitlines())]

    def distance_after(steps):
        settings = {"sources": [Source(str(DURATIONS))], "teacher": str(tiny_run), "teacher_share": 1.0}
        train(tiny_config(tmp_path / str(steps), tiny_base, steps=steps, dropout_rate=0.0, **settings))
        learnt = SymTime.load(tmp_path / str(steps)).scorer.durations(events)
        return np.abs(np.subtract(learnt, model.scorer.durations(events))).mean()

    assert distance_after(20) < distance_after(0) / 2


@pytest.mark.parametrize(
    ("spec", "changes", "cause"),
    [
        ({}, {"teacher_share": 1.5}, "from 0 to 1"),
        ({}, {"new_pair_rate": 0.5}, "need a teacher"),
        ({"prompt": "document"}, {"teacher": "a"}, "takes no teacher"),
    ],
)
def test_what_cannot_be_taught_is_refused(tiny_base, spec, changes, cause):
    with pytest.raises(ConfigError, match=cause):
        tiny_config("unused", tiny_base, spec, **changes)
