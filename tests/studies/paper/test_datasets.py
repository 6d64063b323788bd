import pytest

from symtime_jax.core.examples import OrderExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.datasets.tracie import is_hard
from symtime_jax.studies.paper.catalogue import SETTINGS
from symtime_jax.studies.paper.running import read_test_set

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
    near, whole = (read_test_set(SETTINGS[name], toy_data)[0] for name in ("matres_sentences", "matres_document"))
    assert near.query.story == "Market 5 opened on day 0. Market 5 rose on day 1."
    assert whole.query.story.endswith("closed on day 3.")
    assert (near.holds, near.text) == (whole.holds, whole.text) == (True, "news5")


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
def test_the_published_sets_have_their_sizes_and_share_no_question(corpora, setting, train, test):
    training = [parse_example(row) for row in DATA_SETS[SETTINGS[setting].training_set].rows("full_train", corpora)]
    testing = [OrderExample.of(item.query, item.holds) for item in read_test_set(SETTINGS[setting], corpora)]
    assert (len(training), len(testing)) == (train, test)
    assert not {example.query for example in training} & {example.query for example in testing}


def test_about_half_of_tracie_is_hard_as_in_the_paper_and_none_of_that_is_trained_on(corpora):
    training = [parse_example(row).query for row in DATA_SETS["tracie_easy_hard"].rows("full_train", corpora)]
    hard = sum(is_hard(item.query) for item in read_test_set(SETTINGS["easy_hard"], corpora))
    assert not any(map(is_hard, training))
    assert hard / (1174 + 4248) == pytest.approx(0.48, abs=0.005)
