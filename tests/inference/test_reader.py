"""The read-once model, on a tiny T5."""

import itertools
import json
import random

import numpy as np
import pytest

from symtime_jax import ModelError, SymTime
from symtime_jax.datasets.documents import parse_document
from symtime_jax.inference.reader_scores import score_documents
from symtime_jax.tokens.windows import DocumentEncoder
from tests.helpers import DOCUMENTS, LABELLED, STORY


@pytest.fixture(scope="module")
def reader(tiny_reader):
    return SymTime.load(tiny_reader)


def test_windows_cover_every_token_and_hold_every_two_neighbours(vocabulary):
    encoder, rng = DocumentEncoder(vocabulary, 64), random.Random(0)
    for length in (0, 1, 63, 64, *(rng.randrange(2000) for _ in range(40))):
        windows = list(encoder.windows(list(range(100, 100 + length))))
        assert all(len(window.tokens) <= 64 for window in windows)
        assert all(window.tokens[column] == 100 + at for window in windows for at, column in window.places.items())
        held = {pair for window in windows for pair in itertools.pairwise(window.places)}
        assert held >= set(itertools.pairwise(range(length)))


def test_swapping_two_events_negates_the_logit_and_keeps_the_distance(reader):
    read = reader.read(" ".join([STORY] * 12))
    pairs, said = read.compare(range(0, len(read.text.words), 3))
    rows = {tuple(pair): row for row, pair in enumerate(pairs.tolist())}
    mirrors = [rows[second, first] for first, second in rows]
    np.testing.assert_allclose(said.order[:, 0] + said.order[mirrors, 0], 1, atol=1e-5)
    np.testing.assert_allclose(said.distance, said.distance[mirrors], atol=1e-5)
    assert np.all(said.relation[:, 0] <= said.order[:, 0] + 1e-6)  # What ends before also starts before.
    np.testing.assert_allclose(read.statuses().sum(axis=1), 1, atol=1e-5)


def test_the_work_grows_in_step_with_the_text_and_is_reported(reader):
    steps = []
    for times in (20, 200):
        reader.read(" ".join([STORY] * times), lambda *step: steps.append(step))
    (short, _), (long, _) = (step for step in steps if step[0] == step[1])
    assert short > 1
    assert long <= 12 * short


def test_progress_counts_documents_once_they_are_scored_and_not_as_they_are_read_ahead(reader):
    lines, log = DOCUMENTS.read_text().splitlines()[:2], []
    documents = (log.append("read") or parse_document(json.loads(line)) for line in lines)
    score_documents(reader, documents, lambda: log.append("scored"))
    assert log == ["read", "read", "scored", "scored"]


def test_it_answers_hypotheses_whatever_else_is_asked(reader):
    asked = ["Mia shopped starts before they ate", "they ate starts before Mia shopped", "Mia slept ends before tea"]
    forth, back, end = reader.predict(STORY, asked)
    assert forth.probability + back.probability == pytest.approx(1)
    assert reader.predict(STORY, asked[0]) == [forth]
    assert sum(end.duration.values()) == pytest.approx(1)


def test_many_texts_are_read_as_each_would_be_alone(reader):
    rng = random.Random(0)
    texts = [" ".join([STORY] * rng.choice([0, 1, 1, 2, 14])) for _ in range(70)]
    alone = {text: reader.read(text).statuses() for text in set(texts)}
    for text, read in zip(texts, reader.read_each(texts), strict=True):
        np.testing.assert_array_equal(read.statuses(), alone[text])


def test_an_endless_stream_of_texts_is_read_only_as_far_as_it_is_used(reader):
    assert len(next(reader.read_each(itertools.repeat(STORY))).text.words) == 12


def test_an_event_is_as_likely_before_itself_as_after(reader):
    [answer] = reader.predict(STORY, "Mia slept starts before Mia slept")
    assert answer.probability == pytest.approx(0.5)


def test_an_export_for_transformers_is_refused_and_leaves_nothing(symtime, tiny_reader, tmp_path):
    outcome = symtime("export", tiny_reader, "--format", "transformers", "--output", tmp_path / "out")
    assert "no place for a read-once model's heads" in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_question_model_reads_no_document(tiny_run):
    with pytest.raises(ModelError, match="symtime-reader"):
        SymTime.load(tiny_run).read(STORY)


def test_fine_tuning_learns_a_users_documents(symtime, tiny_base, tiny_reader, tmp_path):
    values = {"MODEL_DIR": tmp_path / "run", "TRAIN_FILE": DOCUMENTS, "BASE_MODEL": tiny_base, "INIT_FROM": tiny_reader}
    values |= {"WINDOW": 64, "TRAIN_STEPS": 80, "Source.dev_fraction": 0, "TrainConfig.learning_rate": 0.01}
    flags = (f"--gin.{name}={value}" for name, value in values.items())
    outcome = symtime("train", "--gin_file=runs/finetune_reader.gin", *flags, "--export", tmp_path / "model")
    assert outcome.code == 0, outcome.err
    scores = json.loads(symtime("evaluate", DOCUMENTS, "--model", tmp_path / "model", "--json").out)
    assert (scores["documents"], scores["pairs"], scores["end"]) == (6, 25, None)
    assert min(scores["start"], scores["event_f1"]) > 90 > scores["as_told"]
    (tmp_path / "twice.jsonl").write_text(DOCUMENTS.read_text() * 2)
    fitted = json.loads(symtime("calibrate", tmp_path / "model", tmp_path / "twice.jsonl").out)
    assert SymTime.load(tmp_path / "model").temperature == fitted["temperature"] != 1
    assert "24 hypotheses" in symtime("evaluate", LABELLED, "--model", tmp_path / "model").out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"events": [{"start": 99}]}, "Count characters from 0 to 7"),
        ({"events": [{"start": 0, "text": "ran"}]}, "the text has no 'ran' at 0"),
        ({"events": [{"start": 4, "status": "maybe"}]}, "is not a status"),
        ({"relations": [{"first": 0, "relation": "before", "second": 7}]}, "no event's `id`"),
        ({"events": "ran"}, "not a labelled document"),
    ],
)
def test_a_bad_document_gets_its_line_and_its_cause(symtime, tmp_path, change, message):
    (tmp_path / "own.jsonl").write_text(json.dumps({"text": "Ann ran.", "events": [{"start": 4}]} | change))
    outcome = symtime("evaluate", tmp_path / "own.jsonl")
    assert "line 1" in outcome.err
    assert message in outcome.err
