import json
from xml.etree import ElementTree

import pytest

from symtime_jax.studies.probing.report import draw
from symtime_jax.studies.probing.results import Results
from tests.helpers import PAIRS


@pytest.fixture
def probe(symtime, tiny_encoder, tmp_path):
    def call(*extra, test=PAIRS / "test.txt", output="out"):
        files = "--train", PAIRS / "train.txt", "--test", test, "--output", tmp_path / output
        return symtime("probe", *files, "--model", tiny_encoder, *extra)

    return call


def test_several_models_and_a_baseline_in_one_study(probe, tiny_base, tiny_run, tmp_path):
    (tmp_path / "words.vec").write_text("2 2\nafter 1 0\nbefore 0 1\n")
    outcome = probe("--model", tiny_base, "--model", tiny_run, "--vectors", tmp_path / "words.vec")
    assert (outcome.code, "majority" in outcome.out) == (0, True)
    stored = json.loads((tmp_path / "out/results.json").read_text())
    assert (stored["format_version"], stored["majority"]) == (2, pytest.approx(4 / 12))
    assert {kind: len(scores) for kind, scores in stored["micro_f1"].items()} == {
        "events": 3,
        "events_and_sentences": 3,
    }
    results = Results.read(tmp_path / "out")
    assert [len(system.scores) for system in results.systems] == [3, 3, 2, 2, 2, 2, 1, 1, 1]
    assert [len(row) for table in results.mcnemar.values() for row in table] == [9] * 18
    [panel] = draw([results]).axes
    assert list(panel.lines[0].get_ydata()) == stored["micro_f1"]["events"]
    assert (tmp_path / "out/layers.png").read_bytes().startswith(b"\x89PNG")

    results.write(tmp_path / "again")
    assert json.loads((tmp_path / "again/results.json").read_text()) == stored


def test_a_second_run_encodes_nothing_and_finds_the_same(probe, tmp_path):
    assert "Encoding" in probe("--no-cache", "--jobs=1", output="uncached").err
    probe(output="first")
    assert "Encoding" not in probe(output="second").err
    assert Results.read(tmp_path / "second").systems == Results.read(tmp_path / "uncached").systems


def test_problems_are_counted_and_reported_with_their_lines(probe, tmp_path):
    good, *others = (PAIRS / "test.txt").read_text().splitlines()
    rows = [good, "no columns", good.replace("s1:1", "s1:99"), good.replace(" .\t", " so" * 80 + "\t", 1)]
    (tmp_path / "test.txt").write_text("\n".join([*rows, good.replace("BEFORE", "<b>|$x$"), *others]))
    outcome = probe("--features=events", test=tmp_path / "test.txt")
    problems = json.loads((tmp_path / "out/results.json").read_text())["problems"]
    assert {kind: (found["count"], found["rows"][0]["line"]) for kind, found in problems.items()} == {
        "malformed rows": (1, 2),
        "event indices out of range": (1, 3),
        "overlong sentences": (1, 4),
        "labels unseen in training": (1, 5),
    }
    tables = (tmp_path / "out/tables.md").read_text()
    for line in range(2, 6):
        assert f"test.txt, line {line}:" in " ".join(outcome.err.split())
        assert f"test.txt, line {line}:" in tables
    assert r"\<B\>\|\$X\$" in tables
    assert Results.read(tmp_path / "out").systems[0].scores[0].per_label_f1["<B>|$X$"] == 0


def test_studies_go_side_by_side_in_one_plot(probe, symtime, tmp_path):
    probe("--no-vague", "--folds=0", "--no-control", "--name", r"$\frac <a>")
    results = Results.read(tmp_path / "out")
    assert "VAGUE" not in results.label_counts
    assert (results.systems[0].best_by_cross_validation, results.systems[0].shuffled_f1) == (None, None)
    assert symtime("plot", tmp_path / "out", tmp_path / "out", "--output", tmp_path / "a.svg").code == 0
    groups = {element.get("id") for element in ElementTree.parse(tmp_path / "a.svg").iter()}
    assert {"axes_1", "axes_2"} <= groups
    assert ".png, .svg" in symtime("plot", tmp_path / "out", "--output", tmp_path / "a.gif").err
    assert "Give a folder that" in " ".join(symtime("plot", tmp_path, "--output", tmp_path / "a.png").err.split())


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--features=words", "features are words"), ("--folds=1", "folds is 1"), ("--vectors=absent.vec", "no file")],
)
def test_a_bad_option_is_refused_before_any_work(probe, tmp_path, option, cause):
    outcome = probe(option)
    assert (outcome.code, cause in outcome.err, (tmp_path / "out").exists()) == (1, True, False)


def test_a_second_model_that_is_none_is_refused_before_the_first_is_probed(probe, tmp_path):
    outcome = probe("--no-cache", "--model", tmp_path)
    assert (outcome.code, "Encoding" in outcome.err) == (1, False)
