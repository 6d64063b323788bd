import json

import numpy as np
import pytest

from tests.helpers import DOCUMENTS, LABELLED

GOLD = [
    ("starts before", "positive"),
    ("starts after", "negative"),
    ("ends before", "negative"),
    ("ends after", "positive"),
]


@pytest.fixture
def evaluate(symtime, tmp_path):
    def call(lines):
        (tmp_path / "gold.txt").write_text("".join(f"event: a {h} b story: S\tanswer: {a}\n" for h, a in GOLD))
        (tmp_path / "answers.txt").write_text("\r\n".join(lines))
        return symtime("evaluate", "gold.txt", "--predictions", "answers.txt", "--json", "--data-dir", tmp_path)

    return call


def four(outcome):
    scores = json.loads(outcome.out)
    return [scores[name] for name in ("start", "end", "all", "story")]


def test_a_model_scores_what_its_own_predictions_do(symtime, tiny_run, tmp_path):
    symtime("predict", LABELLED, "--model", tiny_run, "--output", tmp_path / "answers.jsonl")
    records = [json.loads(line) for line in (tmp_path / "answers.jsonl").read_text().splitlines()]
    direct = four(symtime("evaluate", LABELLED, "--model", tiny_run, "--json"))
    assert direct[2] == pytest.approx(100 * np.mean([record["label"] == record["input_label"] for record in records]))
    assert direct == four(symtime("evaluate", LABELLED, "--predictions", tmp_path / "answers.jsonl", "--json"))
    assert f"{direct[2]:.2f}" in symtime("evaluate", tmp_path / "answers.jsonl", "--model", tiny_run).out


def test_the_first_label_of_generated_text_counts(evaluate):
    lines = ["answer: positive<extra_id_98> answer: negative"] * 3 + ["answer: negative"]
    assert four(evaluate(lines)) == [50, 0, 25, 0]


@pytest.mark.parametrize(("number", "end"), [("-0.5", 100), ("0.0", 0), ("1e-3", 0)])
def test_the_true_row_of_an_end_pair_counts_for_both(evaluate, number, end):
    lines = ["positive\t[-9]", "negative\t[9]", "positive\t[9]", f"negative\t[{number}]"]
    assert four(evaluate(lines))[:2] == [100, end]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["answer: positive"] * 3, "has 3 predictions for 4 hypotheses"),
        (["answer: positive", "perhaps"] * 2, "line 2: this is not a prediction"),
        (["positive\t[nan]"] * 4, "line 4: 'nan' is not a number"),
        (
            ['{"story": "S", "hypothesis": "a starts before b", "label": "entailment"}'] * 4,
            "line 2: this does not answer",
        ),
    ],
)
def test_predictions_that_do_not_fit_are_refused(evaluate, lines, message):
    outcome = evaluate(lines)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("ptntime/", [81.4, 77.6, 79.3, 31.0]),
        ("symtime/", [82.2, 79.4, 80.6, 32.0]),
        ("ptntime/up", [80.6, 73.2, 76.5, 25.3]),
        ("symtime/up", [81.2, 76.9, 78.8, 30.7]),
    ],
)
def test_the_authors_released_predictions(symtime, corpora, files, expected):
    command = "evaluate", "tracie/iid/tracie_test.txt", "--json", "--data-dir", corpora, "--predictions"
    seeds = [four(symtime(*command, f"tracie/predictions/{files}{seed}.txt")) for seed in (10, 20, 30)]
    # The figures were rounded in two steps: SymTime's 79.4 is 2,766 of 3,486 pairs, or 79.35.
    assert np.mean(seeds, axis=0) == pytest.approx(expected, abs=0.055)
    first_seed = {"ptntime/": [81.03, 77.54, 79.12, 30.70], "symtime/": [82.48, 78.66, 80.39, 30.41]}
    if files in first_seed:
        assert seeds[0] == pytest.approx(first_seed[files], abs=0.005)


def test_documents_are_never_scored_with_another_model_than_was_named(symtime):
    outcome = symtime("evaluate", DOCUMENTS, "--model", "symtime-base")
    assert outcome.code == 1 and "reads no documents" in outcome.err
