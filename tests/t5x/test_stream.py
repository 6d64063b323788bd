"""Taking a run's stream up at any step."""

import itertools

import numpy as np
import pytest
import seqio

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
