import json

import pytest

from tests.datasets.test_corpora import write_corpora


@pytest.mark.parametrize(("corpus", "pairs", "as_told"), [("timeml", 4, 50), ("brat", 4, 50), ("maven", 6, 100 / 3)])
def test_a_corpus_scores_the_reader(symtime, tiny_reader, tmp_path, corpus, pairs, as_told):
    outcome = symtime("evaluate", write_corpora(tmp_path)[corpus], "--model", tiny_reader, "--json")
    scores = json.loads(outcome.out)
    assert (scores["documents"], scores["pairs"], scores["as_told"]) == (1, pairs, pytest.approx(as_told))
    assert "Annotations that are not temporal links: " in outcome.err


def test_a_folder_trains_the_reader(symtime, tiny_base, tiny_reader, tmp_path):
    write_corpora(tmp_path / "corpus")
    values = {"MODEL_DIR": tmp_path / "run", "TRAIN_FILE": tmp_path / "corpus", "BASE_MODEL": tiny_base}
    values |= {"INIT_FROM": tiny_reader, "WINDOW": 64, "TRAIN_STEPS": 1, "Source.dev_fraction": 0}
    outcome = symtime("train", "--gin_file=runs/finetune_reader.gin", *(f"--gin.{k}={v}" for k, v in values.items()))
    assert outcome.code == 0, outcome.err
    assert "2 documents, whose 9 links give 8 pairs" in outcome.err


def test_a_folder_with_no_corpus_is_refused(symtime, tmp_path):
    assert "There is no .tml or .ann file" in symtime("evaluate", tmp_path).err


def test_mctaco_is_told_by_its_content(symtime, tiny_run, tmp_path):
    rows = ["He ran.\tHow long did he run?\tnever\tno", "He sat.\tHow long did he sit?\ta while\tyes"]
    (tmp_path / "test.tsv").write_text("".join(f"{row}\tEvent Duration\n" for row in rows))
    scores = json.loads(symtime("evaluate", tmp_path / "test.tsv", "--model", tiny_run, "--json").out)
    assert [scores[name] for name in ("exact_match", "f1", "questions", "candidates_with_no_amount")] == [50, 50, 2, 2]
    assert "rejected: 2 of 2" in symtime("evaluate", tmp_path / "test.tsv", "--model", tiny_run, "--durations").out
