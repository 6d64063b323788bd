import json

import numpy as np
import pytest

from symtime_jax import UNITS, Event, InputError, ModelError, SymTime
from symtime_jax.core.metrics import DurationScores, score_durations
from tests.helpers import DURATIONS, LABELLED, STORY


def sure_of(*units):
    return [dict(zip(UNITS, np.eye(len(UNITS))[unit], strict=True)) for unit in units]


def test_scores_stand_beside_those_of_the_best_constant_answers():
    scores = score_durations(sure_of(0, 1, 4, 3, 6), [0, 0, 4, 5, 6])
    assert scores == DurationScores(60, 80, pytest.approx(8.5 / 95**0.5), 40, 60, 5)
    assert score_durations(sure_of(2, 2), [1, 5]).spearman is None


def test_the_answer_is_the_median_unit_and_not_the_likeliest():
    spread = dict(zip(UNITS, [0.3, 0.1, 0.2, 0.2, 0.1, 0.1, 0], strict=True))
    assert score_durations([spread], [UNITS.index("days")]).exact == 100


def test_a_duration_is_the_one_inside_the_rule(tiny_run):
    model = SymTime.load(tiny_run)
    [prediction] = model.predict(STORY, "Mia baked ends before they came")
    assert model.durations("Mia baked") == [pytest.approx(prediction.duration)]
    assert model.durations(["they ate", Event("Mia baked.", STORY)])[1] == pytest.approx(prediction.duration)
    assert model.durations([]) == []
    with pytest.raises(InputError, match="empty"):
        model.durations(" ")
    model.estimates = ()
    with pytest.raises(ModelError, match="no duration labels"):
        model.durations("Mia baked")


def test_evaluate_scores_a_file_of_durations(symtime, tiny_run):
    command = "evaluate", "--durations", "--model", tiny_run
    scores = json.loads(symtime(*command, DURATIONS, "--json").out)
    assert scores["events"] == 4
    assert f"{scores['constant_within_one']:.2f}" in symtime(*command, DURATIONS).out
    assert "line 2: this row is not a duration" in symtime(*command, LABELLED).err
