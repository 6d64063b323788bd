"""The read-once model under t5x."""

import pytest

from symtime_jax import SymTime
from tests.helpers import DOCUMENTS, STORY
from tests.t5x.jobs import logged, needs_t5x, t5x

pytestmark = needs_t5x


def test_it_trains_sharded_with_the_losses_of_one_device_and_then_reads(tiny_base, tiny_reader, tmp_path):
    values = {"BASE_MODEL": tiny_base, "INIT_FROM": tiny_reader, "TRAIN_FILE": DOCUMENTS, "DEV_FILE": DOCUMENTS}
    values |= {
        "WINDOW": 64,
        "BATCH_SIZE": 4,
        "TRAIN_STEPS": 6,
        "LEARNING_RATE": 0.01,
        "STATS_PERIOD": 1,
        "EVAL_PERIOD": 6,
    }
    t5x("train", "reader", values | {"MODEL_DIR": tmp_path / "one"})
    t5x("train", "reader", values | {"MODEL_DIR": tmp_path / "four", "MODEL_PARALLEL": 2}, device_count=4)
    losses = logged(tmp_path / "one")
    assert losses[6] < losses[1]
    assert logged(tmp_path / "four") == pytest.approx(losses, rel=1e-3)
    model = SymTime.load(tmp_path / "four")
    assert model.estimates == ("duration",)
    assert model.read(STORY).statuses().shape == (12, 4)
