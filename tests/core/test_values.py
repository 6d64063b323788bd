import os

import pytest

from symtime_jax import InputError
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.metrics import Scores, score
from symtime_jax.core.units import UNITS, likely_units, median_unit, unit_number
from symtime_jax.io.files import atomic, trim_cache, write_text
from tests.helpers import python


def test_units_beyond_the_scale_go_to_its_ends():
    names = ["instant", "seconds", "Minute", " HOURS ", "decades", "centuries", "forever"]
    assert [unit_number(name) for name in names] == [0, 0, 0, 1, 6, 6, 6]
    with pytest.raises(InputError, match="not a unit"):
        unit_number("fortnights")


def test_several_labels_take_their_median():
    assert median_unit(["years", "minutes", "days"]) == 2
    assert median_unit(["minutes", "hours", "weeks", "days"]) == 1


def test_scores():
    outcomes = [("A", "starts", True), ("B", "starts", True), ("B", "ends", False), ("A", "ends", True)]
    scores = score((Query.of(story, f"x {verb} before y"), right) for story, verb, right in outcomes)
    assert scores == Scores(start=100, end=50, all=75, story=50, hypotheses=4, stories=2)


def test_a_kind_that_was_not_asked_has_no_score():
    assert score([(Query.of("A", "x starts after y"), False)]).end is None


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "old")]


def test_a_replaced_file_keeps_its_mode(tmp_path):
    path = tmp_path / "out.txt"
    path.touch(0o600)
    write_text(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_killed_writers_draft_is_removed_and_a_living_ones_is_not(tmp_path):
    path = tmp_path / "out.txt"
    script = f"""
import os, pathlib
from symtime_jax.io.files import atomic
with atomic(pathlib.Path({str(path)!r})) as draft:
    draft.write_text("half")
    os._exit(9)
"""
    assert python("-c", script).returncode == 9
    [abandoned] = tmp_path.iterdir()
    with atomic(path) as living:
        assert not abandoned.exists()
        living.write_text("slow")
        write_text(path, "quick")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "slow")]


def test_a_cache_loses_what_was_used_longest_ago(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    trim_cache(tmp_path.iterdir(), 250)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    ("chances", "units"),
    [
        ([0, 0, 0.9, 0.1, 0, 0, 0], ("days",)),
        ([0.47, 0.08, 0.2, 0.25, 0, 0, 0], ("minutes", "hours")),
        ([0, 0, 0.3, 0.1, 0.15, 0.2, 0.25], ("months", "years", "decades")),
    ],
)
def test_a_spread_estimate_is_shown_as_a_range_around_its_median(chances, units):
    assert tuple(likely_units(dict(zip(UNITS, chances, strict=True)))) == units
