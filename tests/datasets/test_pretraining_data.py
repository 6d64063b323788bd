import random

import pytest

from symtime_jax import InputError
from symtime_jax.core.examples import DurationExample, OrderExample, ParagraphExample
from symtime_jax.datasets.fields import parse_example, record_of
from symtime_jax.datasets.rows import CheckedFile, TextFile
from symtime_jax.training.questions.span_corruption import corrupt_spans


def read(tmp_path, line):
    (tmp_path / "a.txt").write_text(line)
    [(_, example)] = CheckedFile(TextFile(tmp_path / "a.txt", "a.txt"), parse_example)
    return example


def pair(story, before, distance=None):
    return OrderExample(story, "she ate", "starts", "he left", before, distance)


@pytest.mark.parametrize(
    ("line", "example"),
    [
        ("she ate starts after he left. story: A tale.\tanswer: negative <extra_id_98>", pair("A tale.", True, 1)),
        ("she ate starts before he left story: A tale.\tanswer: negative<extra_id_93>", pair("A tale.", False, 6)),
        ("she ate starts before he left story: A tale.\tanswer: positive <extra_id_2>", pair("A tale.", True)),
        ("she ate starts after he left story: \tanswer: positive", pair("", False)),
        ("she ate starts before he left\tanswer: positive <extra_id_99> </s>", pair("", True, 0)),
        (" the cat <extra_id_1> sat  story: S\tanswer: <extra_id_98>", DurationExample("S", "the cat sat", 1, 2)),
        ("<extra_id_1> rained\tanswer: <extra_id_97>", DurationExample("", "rained", 2, 0)),
    ],
)
def test_the_authors_pretraining_lines(tmp_path, line, example):
    assert read(tmp_path, f"event: {line}") == example
    assert parse_example(record_of(example)) == example


def test_a_duration_line_needs_a_unit(tmp_path):
    with pytest.raises(InputError, match="line 1: the answer is no unit"):
        read(tmp_path, "event: she <extra_id_1> ate\tanswer: <extra_id_5>")


def test_a_record_states_the_truth_and_keeps_its_document():
    record = {
        "kind": "order",
        "document": 7,
        "story": "S.",
        "event_a": "a",
        "event_b": "b",
        "relation": "after",
        "unit": None,
    }
    assert (parse_example(record), parse_example(record).document) == (
        OrderExample("S.", "a", "starts", "b", False),
        "7",
    )
    assert parse_example({"kind": "paragraph", "story": "S."}) == ParagraphExample("S.")
    # A user's own `kind` column does not turn a labelled row into a record.
    assert parse_example(record | {"comparator": "starts", "label": "false"}).before


def test_corrupted_spans_fit_and_restore_a_stretch_of_the_text():
    rng = random.Random(0)
    for seed in range(500):
        tokens = list(range(10, 10 + rng.randint(1, 300)))
        max_inputs, max_targets = rng.randint(8, 200), rng.randint(4, 28)
        inputs, targets = corrupt_spans(tokens, seed, max_inputs, max_targets)
        assert (len(inputs) <= max_inputs, len(targets) <= max_targets, inputs[-1], targets[-1]) == (True, True, 1, 1)
        spans, span = {}, []
        for token in targets[:-1]:
            span = spans.setdefault(token, []) if token > 32000 else span
            span += [token] * (token < 32000)
        restored = [word for token in inputs[:-1] for word in spans.get(token, [token])]
        assert list(spans) == list(range(32099, 32099 - len(spans), -1))
        assert restored == list(range(restored[0], restored[0] + len(restored)))
        assert sum(map(len, spans.values())) == max(1, round(0.15 * len(restored)))
