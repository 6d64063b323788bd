"""Taking a run's stream up at any step."""

import itertools

import numpy as np
import pytest
import seqio

from symtime_jax.core.spec import ModelSpec
from tests.t5x.jobs import needs_t5x
from tests.tasks.conftest import configure, tfds_dir  # noqa: F401

pytestmark = needs_t5x


@pytest.mark.usefixtures("configure")
def test_a_resumed_stream_is_the_unbroken_one_and_opens_only_its_own_stretch(monkeypatch):
    from t5x import utils

    from symtime_jax.t5x import stream

    monkeypatch.setattr(stream, "_ROWS_A_STRETCH", 1)
    monkeypatch.setattr(stream, "_FEWEST_STEPS_A_STRETCH", 5)
    monkeypatch.setattr(stream, "_BATCHES_AHEAD", 1)
    dataset = utils.DatasetConfig(
        "symtime_patterntime_mix", {"inputs": 256, "targets": 16}, "train", 2, True, 3, pack=True
    )

    def tokens(step, count):
        batches = stream.batches_from(step, dataset, seqio.ShardInfo(0, 1), seqio.EncDecFeatureConverter)
        return np.array([batch["encoder_input_tokens"] for batch in itertools.islice(batches, count)])

    unbroken = tokens(0, 12)
    np.testing.assert_array_equal(tokens(7, 5), unbroken[7:])
    assert not np.array_equal(unbroken[:5], unbroken[5:10])
    assert tokens(10**9 + 2, 1).any()  # Reading up to there would never end.


@pytest.mark.usefixtures("configure")
@pytest.mark.parametrize("shuffle", [True, False])
def test_a_packed_stream_resumes_and_has_the_same_examples_on_any_mesh(monkeypatch, shuffle):
    from t5x import utils

    from symtime_jax.t5x import grouping, stream

    monkeypatch.setattr(grouping, "_EXAMPLES_MEASURED", 256)
    opened, open_stretch = [], stream._stretch
    monkeypatch.setattr(stream, "_stretch", lambda *given: opened.append(given[-1]) or open_stretch(*given))
    examples = utils.DatasetConfig("symtime_before_after", {"inputs": 256, "targets": 8}, "train", 4, shuffle, 3)

    def tokens(step, count, groups):
        settings = vars(examples) | {"batch_size": groups}
        dataset = grouping.GroupedDataset(**settings, examples=examples, spec=ModelSpec(rule="direct"))
        batches = stream.batches_from(step, dataset, seqio.ShardInfo(0, 1), seqio.EncDecFeatureConverter)
        some = list(itertools.islice(batches.as_numpy_iterator(), count))
        assert {batch["is_example"].sum() for batch in some} == {4}
        return [set(batch["order_rows_encoder_tokens"].ravel()) - {0} for batch in some]

    unbroken = tokens(0, 40, groups=1)
    assert opened == [0, 0] * shuffle  # Once to measure it, and once to train on it.
    assert tokens(27, 13, groups=2) == unbroken[27:]
