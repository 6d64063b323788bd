"""`symtime train-entries`, on a tiny reader."""

import json

import jax
import numpy as np
import pytest

from symtime_jax import InputError, SymTime, build_timeline
from symtime_jax.datasets.chronologies import parse_chronology
from symtime_jax.nn.entry_heads import entry_logits, initial_params
from symtime_jax.training.entries.examples import BATCH_MENTIONS, batches
from symtime_jax.training.entries.trainer import read_examples


def document(year):
    """Only the signing matters."""
    text = f"Ann yawned. Ann signed the lease in {year}. Bo sneezed. The signing was filmed."
    spans = [[text.index(words), text.index(words) + len(words)] for words in ("signed the lease", "The signing")]
    return {"text": text, "entries": [{"mentions": spans, "key": True, "date": str(year), "step": 1}]}


@pytest.fixture(scope="module")
def examples(tiny_reader):
    documents = [parse_chronology(document(year)) for year in (1990, 2001)]
    return list(read_examples(SymTime.load(tiny_reader), documents))


def test_the_heads_learn_and_are_saved_with_the_reader(tiny_reader, tmp_path, symtime):
    (tmp_path / "labels.jsonl").write_text("".join(json.dumps(document(year)) + "\n" for year in range(1990, 1995)))
    result = symtime("train-entries", tmp_path / "labels.jsonl", "--model", tiny_reader, "--output", tmp_path / "out")
    assert result.code == 0, result.err
    model = SymTime.load(tmp_path / "out")
    assert len(model.entry_heads) == 5
    timeline = build_timeline(document(2020)["text"], model=model)
    [signing] = [entry for entry in timeline.entries if entry.word == "signed"]
    assert (signing.date, signing.basis) == ("2020", "stated")
    assert signing.date_probability > 0.9


def test_numpy_and_jax_agree_and_a_batch_changes_no_logit(examples):
    inputs = examples[0].inputs
    params = initial_params(inputs, seed=0)
    alone = entry_logits(params, inputs)
    for ours, theirs in zip(alone, entry_logits(params, jax.device_put(inputs)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)

    batch = next(batches(examples[:1], np.random.default_rng(0)))
    assert len(batch.inputs.neighbours) == BATCH_MENTIONS
    count = len(inputs.neighbours)
    np.testing.assert_allclose(entry_logits(params, batch.inputs).anchor[count : 2 * count], alone.anchor, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mentions": [[0, 999]]}, "not within the text"),
        ({"date": "May"}, "Write a real one"),
        ({"status": "dreamt"}, "no labelled chronology"),
    ],
)
def test_a_bad_label_is_named(change, message):
    row = document(1990)
    row["entries"][0] |= change
    with pytest.raises(InputError, match=message):
        parse_chronology(row)
