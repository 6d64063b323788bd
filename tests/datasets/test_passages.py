import collections

import pytest

from symtime_jax import InputError
from symtime_jax.datasets import passages
from symtime_jax.datasets.registry import DATA_SETS

MARKED = "It reopened{3m} after a barge's crash{1m}, a two-day repair{2d} and a fine{2-3m}. Nobody died{x}. Talks{4wp}."


def test_marks_become_events_and_the_pairs_that_they_settle():
    found = passages.passage(*passages.without_marks(MARKED), "h d o")
    assert found["text"] == "It reopened after a barge's crash, a two-day repair and a fine. Nobody died. Talks."
    assert [(event["text"], event["status"], event["duration"]) for event in found["events"]] == [
        ("reopened", "happened", "minutes"),
        ("crash", "happened", "minutes"),
        ("repair", "happened", "days"),
        ("fine", "happened", "minutes"),
        ("died", "not_happened", None),
        ("Talks", "planned", "weeks"),
    ]
    assert {(pair["first"], pair["second"]): pair["distance"] for pair in found["relations"]} == {
        (1, 2): "hours",
        (1, 0): "days",
        (2, 0): "days",
        (1, 3): None,
        (3, 5): None,
        **dict.fromkeys([(0, 5), (1, 5), (2, 5)], "months"),
    }


def test_a_label_that_makes_no_sense_is_named():
    with pytest.raises(InputError, match="'left' has the label '3'"):
        passages.passage(*passages.without_marks("She left{3}."), "")


def assert_sound(rows, count):
    assert len({row["id"] for row in rows}) == len(rows) == count
    for row in rows:
        assert "{" not in row["text"] and row["events"]
        for event in row["events"]:
            assert event["text"].strip() == event["text"] and not row["text"][event["end"] :][:1].isalnum()


def test_the_written_passages_are_whole():
    assert_sound(DATA_SETS["passages"].rows("written"), 800)


def test_only_labels_are_kept_of_other_peoples_texts():
    labels = list(passages.found_labels())
    assert collections.Counter(label["corpus"] for label in labels) == dict(
        zip(passages.CORPORA, (556, 177, 36), strict=True)
    )
    assert {key for label in labels for key in label} == {
        "corpus",
        "document",
        "start",
        "end",
        "crc32",
        "marks",
        "gaps",
    }


@pytest.mark.parametrize(("corpus", "count"), [("wikipedia", 556), ("stories_ccby", 177), ("timeset", 36)])
def test_the_labels_meet_their_texts(corpora, corpus, count):
    if not (corpora / corpus).is_dir():
        pytest.skip(f"needs {corpus} under SYMTIME_DATA_DIR")
    assert_sound(DATA_SETS["passages"].rows(corpus, corpora), count)


def test_another_text_is_refused():
    label = next(passages.found_labels())
    with pytest.raises(InputError, match=f"lacks the text of {label['document']}"):
        next(passages.found(label["corpus"], {label["document"]: "An edited article. " * 9000}))
