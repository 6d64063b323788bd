import pytest

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Event
from symtime_jax.core.metrics import CandidateScores, score_candidates
from symtime_jax.core.units import UNITS
from symtime_jax.datasets.mctaco import is_mctaco, read_mctaco, unit_named
from symtime_jax.datasets.rows import TextFile

ROWS = """"Go," she said.\tHow long did the walk last?\t2 hours\tyes\tEvent Duration
"Go," she said.\tHow often does she walk?\tdaily\tyes\tFrequency
"Go," she said.\tHow long did the walk last?\tit took 3 days\tno\tEvent Duration
"Go," she said.\tHow long did the walk last?\ta week\tno\tEvent Duration
"Go," she said.\tHow long did the walk last?\tuntil dusk\tyes\tEvent Duration
"""


def test_candidates_within_one_unit_of_the_median_are_accepted(tmp_path):
    file = TextFile(tmp_path / "dev.tsv", "dev.tsv")
    file.path.write_text(ROWS, encoding="utf-8-sig", newline="\r\n")
    assert is_mctaco(file)
    [question], others = read_mctaco(file)
    assert (question.event, others) == (Event("the walk", '"Go," she said.'), 1)
    assert question.answers(dict.fromkeys(UNITS, 0.0) | {"hours": 1.0}) == [True, True, False, False]
    file.path.write_text(ROWS.replace("\tno\t", "\tmaybe\t"))
    with pytest.raises(InputError, match=r"dev\.tsv, line 3: this is not a row of MC-TACO"):
        read_mctaco(file)


@pytest.mark.parametrize(
    ("answer", "unit"),
    [
        ("90 Minutes", "hours"),
        (".5 hours", "minutes"),
        ("1.66667 days", "days"),
        ("hundreds of years", "decades"),
        ("a billion hours", "decades"),
        ("century", "decades"),
    ],
)
def test_the_unit_of_a_candidate(answer, unit):
    assert UNITS[unit_named(answer)] == unit


def test_scores_are_means_over_questions():
    answers = [[True, True, True], [False, False], [True, False], [False]]
    labels = [[True, False, False], [False, False], [False, False], [True]]
    assert score_candidates(answers, labels) == CandidateScores(exact_match=25, f1=37.5)
