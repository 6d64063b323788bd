"""What a story states may overrule the model only in the forms whose precision is measured."""

import json

import pytest

from benchmarks import stated_precision
from symtime_jax import Hypothesis, SymTime
from symtime_jax.inference.stated_order import DATED, MEASURED, stated_order
from tests.helpers import json_lines

MEMOIR = "Ann died in 2004. Her memoir appeared in 1995."


def says(story, text):
    hypothesis = Hypothesis.parse(text)
    order = stated_order(story, hypothesis)
    return order and order.is_before == hypothesis.says_before


@pytest.mark.parametrize(
    ("story", "hypothesis", "holds"),
    [
        (MEMOIR, "her memoir appeared starts before Ann died", True),
        (MEMOIR, "Did Ann die before her memoir appeared?", False),
        (MEMOIR, "Ann died in 2004 starts after her memoir appeared", True),
        ("Bo left after he paid the bill.", "Bo left starts before he paid the bill", False),
        ("Before Bo left, he paid the bill.", "he paid the bill starts before Bo left", True),
        ("On 3 May 1990, Bo sailed to Rome. Cy was born in 1991.", "Bo sailed to Rome starts before Cy was born", True),
        (
            "The outage began at 10:30 ET on 3 July 2024. The server crashed at 15:00 UTC on 3 July 2024.",
            "the outage began starts before the server crashed",
            True,
        ),
    ],
)
def test_the_two_plain_forms_order_their_events(story, hypothesis, holds):
    assert says(story, hypothesis) is holds


@pytest.mark.parametrize(
    ("story", "hypothesis"),
    [
        (MEMOIR, "Ann wrote her memoir starts before Ann died"),
        (MEMOIR, "his memoir appeared starts before Ann died"),
        (MEMOIR, "Ann died in 1990 starts after her memoir appeared"),
        ("The war ended in 1945. Bo was born in 1943.", "the war starts before Bo was born"),
        ("The server crashed at 14:00. The backup ran at 09:00.", "the server crashed starts after the backup ran"),
        ("Bo did not sail in 1990. He married in 1991.", "Bo did not sail starts before he married"),
        ("Nobody sailed in 1990. Bo married in 1991.", "nobody sailed starts before Bo married"),
        ("Bo sailed in 1990. He married in May 1990.", "Bo sailed starts before he married"),
        ("Bo sailed in 1990. Later Bo sailed again. Cy left in 1995.", "Bo sailed starts before Cy left"),
        ("Ann phoned Bo before Cy left.", "Bo phoned Ann starts before Cy left"),
        ("Ann's son left before Bo came.", "Ann left starts before Bo came"),
        ("Ann said she left before Bo came.", "Ann said she left starts before Bo came"),
        ("Ann almost left before Bo came.", "Ann almost left starts before Bo came"),
        ("Ann flew to Rome before Bo came.", "Ann flew from Rome starts before Bo came"),
        ("Ann owned a shop in 2010. Bo was born in 2005.", "Ann owned a shop starts after Bo was born"),
        ("Ann bought a map of Rome in 1914. Bo came in 2000.", "Ann bought a map of Rome starts before Bo came"),
        ("Pump 1 failed in 2001. Bo came in 2002.", "pump 2 failed starts before Bo came"),
    ],
)
def test_anything_else_is_left_to_the_model(story, hypothesis):
    assert says(story, hypothesis) is None


def test_where_several_clauses_fit_they_are_named(caplog):
    assert says("Bo sailed in 1990. Bo sailed in 1999. Cy left in 1995.", "Bo sailed starts before Cy left") is None
    assert '2 events fit "Bo sailed": "Bo sailed in 1990."; "Bo sailed in 1999."' in caplog.text


def test_no_hard_case_is_stated_wrongly_and_the_plain_ones_are_stated(corpora):
    if not (path := corpora.parent / "cases/certainty.jsonl").exists():
        pytest.skip("needs cases/certainty.jsonl beside the data folder")
    for case in json_lines(path):
        allowed = [case["holds"]] if case.get("settled") else [case["holds"], None]
        assert says(case["story"], case["hypothesis"]) in allowed, case


def test_the_counts_are_those_of_the_benchmark(corpora, monkeypatch):
    if not (corpora / "chronologies").is_dir():
        pytest.skip("needs the chronologies")
    monkeypatch.setenv("SYMTIME_DATA_DIR", str(corpora))
    assert {form: tuple(counts["all"]) for form, counts in stated_precision.measure().items()} == MEASURED


def test_predict_gives_the_forms_precision_unless_only_the_model_is_wanted(symtime, tiny_run):
    asked = "predict", "--story", MEMOIR, "--hypothesis", "her memoir appeared prior to Ann died", "--model", tiny_run
    default, own = (json.loads(symtime(*asked, *flags).out) for flags in ((), ("--model-only",)))
    right, ordered = MEASURED[DATED]
    assert default["probability"] == pytest.approx(right / ordered, abs=0.01) and default["probability"] < 0.99
    assert default["reason"] == 'stated: "Her memoir appeared in 1995" and "Ann died in 2004"'
    assert "reason" not in own
    assert "stated:" in symtime(*asked, "--format=table").out


def test_an_end_is_stated_only_where_the_start_is_later_and_is_never_likelier_than_the_start(tiny_run):
    asked = [
        f"{a} {verb} before {b}"
        for a, b in [("Ann died", "her memoir appeared"), ("her memoir appeared", "Ann died")]
        for verb in ("starts", "ends")
    ]
    later_start, later_end, start, end = SymTime.load(tiny_run).predict(MEMOIR, asked)
    assert (later_end.holds, later_end.probability) == (False, later_start.probability) and later_end.reason
    assert end.reason is None and end.probability <= end.starts_before == start.probability
