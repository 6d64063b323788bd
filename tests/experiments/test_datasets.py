import pytest

from symtime_jax.core.examples import OrderExample, Query
from symtime_jax.data.fields import parse_example
from symtime_jax.experiments.catalogue import SETTINGS
from symtime_jax.experiments.datasets import Datasets
from symtime_jax.experiments.easy_hard import is_hard

STORY = 'Fred loved tacos. "One day, he couldn\'t find any in town." He was very sad.'


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("Fred love tacos", True),
        ("He be very sad", True),
        ("he be sad", True),
        ("Fred loved tacos.", False),
        ("he could n't find any", False),
        ("Fred like tacos", False),
        ("tacos love Fred", False),
        ("Fred love tacos in town", False),
    ],
)
def test_a_hard_event_is_one_sentences_words_with_a_bare_verb(event, expected):
    assert is_hard(Query.of(STORY, f"Fred went out starts before {event}")) == expected


def test_the_document_setting_alone_shows_the_whole_text(toy_data):
    near, whole = (Datasets(toy_data).test_set(name)[0] for name in ("matres_sentences", "matres_document"))
    assert near.query.story == "Market 5 opened on day 0. Market 5 rose on day 1."
    assert whole.query.story.endswith("closed on day 3.")
    assert (near.holds, near.text) == (whole.holds, whole.text) == (True, "news5")


@pytest.fixture(scope="module")
def published(corpora):
    return Datasets(corpora)


@pytest.mark.parametrize(
    ("setting", "train", "test"),
    [
        ("iid", 1174, 4248),
        ("uniform_prior", 860, 4248),
        ("easy_hard", 1088, 4334),
        ("matres_sentences", 10767, 693),
        ("matres_1200", 1200, 693),
        ("matres_perturbed", 10767, 361),
    ],
)
def test_the_published_sets_have_their_sizes_and_share_no_question(published, setting, train, test):
    training = [parse_example(row) for row in published.training_rows(SETTINGS[setting].trains_as or setting)]
    testing = [OrderExample.of(item.query, item.holds) for item in published.test_set(setting)]
    assert (len(training), len(testing)) == (train, test)
    assert not {example.query for example in training} & {example.query for example in testing}


def test_about_half_of_tracie_is_hard_as_in_the_paper_and_none_of_that_is_trained_on(published):
    training = [parse_example(row).query for row in published.training_rows("easy_hard")]
    hard = sum(is_hard(item.query) for item in published.test_set("easy_hard"))
    assert not any(map(is_hard, training))
    assert hard / (1174 + 4248) == pytest.approx(0.48, abs=0.005)
