"""A rule and a text-to-text task of one's own. docs/extending.md trains and scores them."""

import jax
import jax.numpy as jnp
import seqio
import tensorflow as tf

import symtime_tasks
from symtime_jax import Evidence, register_rule


def margin_rule(evidence: Evidence, sharpness: jax.Array) -> jax.Array:
    """A ends first if it starts first, and its expected duration is below the expected distance."""
    margin = (jax.nn.softmax(evidence.distance) - jax.nn.softmax(evidence.duration)) @ jnp.arange(7)
    order = jax.nn.log_softmax(evidence.order)
    before = order[..., 0] + jax.nn.log_sigmoid(sharpness * margin)
    after = jnp.logaddexp(order[..., 1], order[..., 0] + jax.nn.log_sigmoid(-sharpness * margin))
    return jnp.stack([before, after], axis=-1)


register_rule("margin", margin_rule, {"sharpness": 1.0})

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def next_days(split: str, shuffle_files: bool, seed: int | None = None) -> tf.data.Dataset:
    """Seven questions, which serve as every split of this toy task."""
    inputs = [f"Which day follows {day}?" for day in DAYS]
    return tf.data.Dataset.from_tensor_slices({"inputs": inputs, "targets": DAYS[1:] + DAYS[:1]})


def exact_match(targets: list[str], predictions: list[str]) -> dict[str, float]:
    """The share of answers that are exactly right, in percent."""
    return {"exact_match": 100 * sum(map(str.__eq__, targets, predictions)) / len(targets)}


seqio.TaskRegistry.add(
    "next_day",
    seqio.FunctionDataSource(next_days, ["train", "validation"]),
    output_features=dict.fromkeys(("inputs", "targets"), seqio.Feature(symtime_tasks.t5_vocabulary())),
    preprocessors=[seqio.preprocessors.tokenize, seqio.preprocessors.append_eos_after_trim],
    metric_fns=[exact_match],
)
symtime_tasks.register_file("my_stories", {"train": "examples/labelled.csv", "validation": "examples/held_out.csv"})
symtime_tasks.register_mixture("my_mix", [("my_stories", 1), ("next_day", 1)])
