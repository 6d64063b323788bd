import itertools

import pytest

from symtime_jax import ConfigError
from symtime_jax.core.examples import DurationExample, OrderExample
from symtime_jax.core.spec import ModelSpec
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import Source
from symtime_jax.training.mixture import Mixture, load_mixture, open_sources
from symtime_jax.training.run_folder import Selection

ORDERS = [OrderExample(f"story {n // 3}", f"a{n}", "starts", "b", before=True) for n in range(30)]
DURATIONS = [DurationExample(f"story {n}", "slept", unit=1) for n in range(20)]


def take(batches, count):
    return list(itertools.islice(batches, count))


@pytest.mark.parametrize("seed", range(5))
def test_no_source_trains_on_a_dev_story(seed):
    mixture = Mixture.split([ORDERS * 2, DURATIONS], [1, 1], [0.2, 0], seed)
    dev_stories = {example.story for example in mixture.dev}
    assert (len(dev_stories), len(mixture.dev), *map(len, mixture.train)) == (2, 6, 24, 18)
    assert not dev_stories & {example.story for example in itertools.chain(*mixture.train)}
    assert set(Mixture.split([ORDERS[::-1]], [1], [0.2], seed).dev) == set(mixture.dev)


def test_long_stories_can_be_left_out(vocabulary):
    def kept(limit):
        opened = open_sources([Source("everyday:dev_durations", max_story_characters=limit)], None, False)
        return load_mixture(opened, QuestionEncoder(ModelSpec(), vocabulary), 0).train[0]

    assert kept(150) == [example for example in kept(None) if len(example.story) <= 150] != kept(None)
    with pytest.raises(ConfigError, match="dev_durations has no story of up to 6 characters"):
        kept(6)


def test_one_story_cannot_be_split():
    with pytest.raises(ConfigError, match="no story to train on"):
        Mixture.split([ORDERS[:3]], [1], [0.1], 0)


def test_batches_follow_the_weights_and_an_epoch_shows_each_example_once():
    batches = take(Mixture([ORDERS, DURATIONS], [3, 1], []).batches(8, swap_rate=0, seed=0), 10)
    assert {sum(isinstance(example, OrderExample) for example in batch) for batch in batches} == {6}
    seen = [example for example in itertools.chain(*batches) if isinstance(example, OrderExample)]
    assert set(seen[:30]) == set(seen[30:]) == set(ORDERS)
    assert seen[:30] != seen[30:]


def test_the_stream_can_be_joined_at_any_step_and_swaps_about_half():
    mixture = Mixture([ORDERS, DURATIONS], [0.7, 0.2], [])
    whole = take(mixture.batches(7, 0.5, seed=3), 40)
    for step in (1, 13, 39):
        assert take(mixture.batches(7, 0.5, seed=3, first_step=step), 40 - step) == whole[step:]
    swapped = [not example.before for example in itertools.chain(*whole) if isinstance(example, OrderExample)]
    assert 0.4 < sum(swapped) / len(swapped) < 0.6


def test_selection_prefers_the_later_of_equals_and_runs_out_of_patience():
    selection = Selection()
    for step, accuracy in enumerate([60, 70, 65, 70, 69, 50], 1):
        assert not selection.should_stop(patience=2)
        selection = selection.after(step, accuracy)
    assert (selection.best_step, selection.should_stop(2), selection.should_stop(None)) == (4, True, False)
