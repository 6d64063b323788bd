import dataclasses

import numpy as np
import pytest

from symtime_jax.core.metrics import Scores
from symtime_jax.io.files import write_stored
from symtime_jax.studies.paper.report import draw, score_tables
from symtime_jax.studies.paper.results import Result, by_row

STORIES = 200


def result(system, right, **changes):
    accuracy = 10 * float(np.mean(right))
    scores = Scores(accuracy, accuracy, accuracy, 0.0, 10 * STORIES, STORIES, 0.1)
    names = system, "iid", "base", "google/flan-t5-base"
    measured = Result(*names, 0, [], None, "run", "CPU", None, scores, list(map(int, right)), [10] * STORIES)
    return dataclasses.replace(measured, **changes)


@pytest.fixture
def right():
    return np.random.default_rng(0).integers(0, 10, STORIES)


def test_a_result_is_stored_whole(right, tmp_path):
    (stored := result("symtime", right, changes=["--gin.RULE='paper'"], records="abc")).write(tmp_path / "r.json")
    assert Result.read(tmp_path / "r.json") == stored


def test_seeds_are_averaged_and_recipes_are_kept_apart(right):
    results = [result("base_lm", right), result("base_lm", right + 1, seed=1), result("base_lm", right, changes=["x"])]
    default, changed = by_row(results)
    accuracy, low, high = default.accuracy()
    assert (len(default.seeds), len(changed.seeds)) == (2, 1)
    assert accuracy == pytest.approx(10 * right.mean() + 5)
    assert (high - low) / 2 == pytest.approx(1.96 * 10 * right.std() / STORIES**0.5, rel=0.1)


def test_an_ablation_is_paired_story_by_story_and_compares_like_with_like(right):
    others = [result("base_lm", right, base_model="t5-small"), result("base_lm", right, changes=["--gin.LORA_RANK=0"])]
    scores, ablations = score_tables(by_row([result("base_lm_rule", right + 1), result("base_lm", right), *others]))
    assert [row[scores.header.index("Published")] for row in scores.rows] == ["71.2†"] * 3 + ["–"]
    assert [row[-2:] for row in ablations.rows] == [["+10.0 (+10.0 to +10.0)", "–"]]


def test_the_rules_gain_on_ends_is_counted_over_the_ends_alone(right):
    def with_ends(system, more):
        return result(system, right + more, right_ends=list(right // 3 + more), asked_ends=[4] * STORIES)

    _, ablations = score_tables(by_row([with_ends("implicit_rule", 1), with_ends("implicit_direct", 0)]))
    assert [row[-2:] for row in ablations.rows] == [["+10.0 (+10.0 to +10.0)", "+25.0 (+25.0 to +25.0)"]]


def test_a_result_of_version_one_opens_whole_and_has_no_count_of_ends(right, tmp_path):
    fields = dataclasses.asdict(stored := result("symtime", right))
    del fields["right_ends"], fields["asked_ends"]
    write_stored(tmp_path / "old.json", fields, 1)
    assert Result.read(tmp_path / "old.json") == stored
    assert by_row([stored])[0].of_ends() is None


def test_the_plot_sets_each_row_beside_its_published_figure(right):
    [panel] = draw(by_row([result("symtime", right)])).axes
    assert [line.get_xdata()[0] for line in panel.lines] == pytest.approx([10 * right.mean(), 80.6])
