import json

import pytest

from symtime_jax.nn.layers import logical_axis_rules
from tests.helpers import devices, python


def test_both_partitionings_have_a_rule_for_the_same_axes():
    assert dict(logical_axis_rules(False)).keys() == dict(logical_axis_rules(True)).keys()


def test_a_sharded_step_equals_an_unsharded_one():
    result = python("-m", "tests.training.sharded_step", **devices(4))
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report["moved"] > 0.1
    # The whole kernel is [2 layers, 3 matrices, 32 outputs, 16 inputs].
    for layout, shard in {"model": [2, 3, 16, 16], "fully_sharded": [2, 3, 16, 8]}.items():
        assert report[layout]["loss"] == pytest.approx(report["loss"], rel=1e-5)
        assert report[layout]["difference"] < 1e-5
        assert report[layout]["kernel"] == shard
    # Only fully sharded weights are gathered to be used.
    assert "16,16" in report["fully_sharded"]["gathered"]
    assert not {"16,16", "32,16", "96,16", "3,32,16", "48,16", "2,24,16"} & set(report["model"]["gathered"])
