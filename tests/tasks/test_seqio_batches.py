"""What the t5x models compute, against the built-in trainer on the same examples."""

import dataclasses
import functools
import json
import random

import flax.linen as nn
import jax
import numpy as np
import pytest
import seqio
import tensorflow as tf

from symtime_jax import ConfigError, InputError
from symtime_jax.core.examples import DurationExample, OrderExample, ParagraphExample
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.values import TokenRows
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.questions.batches import ExampleTokenizer, make_batch, token_features
from symtime_jax.training.questions.losses import (
    answer_rows,
    answer_tokens,
    direct_losses,
    example_losses,
    joint_losses,
)
from symtime_tasks import BlendedFeatureConverter, SymTimeFeatureConverter, register_queries
from tests.helpers import STORIES, STORY, json_lines

LENGTHS = {"inputs": 200, "duration_inputs": 80, "direct_inputs": 90, "targets": 32}
# It says the words that the answers are made of, which in a span are no labels.
PARAGRAPH = " ".join(["after hours before days positive negative"] * 6)


def questions(seed):
    rng = random.Random(seed)
    orders = [
        OrderExample(STORY, f"{'Mia' if before else 'Zoe'} did thing {n}", comparator, "they came", before, distance)
        for n, (comparator, distance) in enumerate([("starts", None), ("starts", rng.randrange(7)), ("ends", None)])
        for before in (True, False)
    ]
    examples = [*orders, *(DurationExample(STORY, f"Mia baked cake {n}", rng.randrange(7)) for n in range(3))]
    return rng.sample(examples, len(examples))


@functools.cache
def random_model(spec):
    network = SymTimeNetwork(T5Config(Architecture(16, 24, 2, 8, 1, 1), layers_apart=spec.layers_apart), spec)
    initialize = jax.jit(functools.partial(network.init, enable_dropout=False))
    return network, nn.unbox(initialize(jax.random.key(0), SymTimeNetwork.smallest_inputs())["params"])


def seqio_batch(examples, spec, vocabulary, converter):
    lengths = {name: LENGTHS[name] for name in token_features(spec)}
    tokenize = ExampleTokenizer(spec, vocabulary, lengths)
    rows = [dict.fromkeys(lengths, ()) | tokenize(example)[0] for example in examples]
    signature = dict.fromkeys(lengths, tf.TensorSpec([None], tf.int32))
    dataset = tf.data.Dataset.from_generator(
        lambda: ({n: list(r[n]) for n in r} for r in rows), output_signature=signature
    )
    return next(converter(dataset, lengths).batch(100).as_numpy_iterator())


def assert_same_losses(losses_of, network, params, examples, vocabulary):
    inputs, labels = make_batch(examples, QuestionEncoder(network.spec, vocabulary))
    forward = jax.jit(functools.partial(network.apply, enable_dropout=False))
    expected = example_losses(forward({"params": params}, inputs), labels)
    losses, count = jax.jit(losses_of)(params)
    assert count == len(examples)
    assert all(total > 0 for total in expected.sums().values())
    sums = {"spans_loss": 0.0} | jax.tree.map(float, expected.sums())
    assert jax.tree.map(float, losses.sums()) == pytest.approx(sums, rel=1e-5)


@pytest.mark.parametrize(("prompt", "pack"), [("question", True), ("paper", True), ("question", False)])
def test_one_t5_has_the_losses_of_the_built_in_trainer(vocabulary, prompt, pack):
    network, params = random_model(ModelSpec(prompt=prompt, rule="direct", lora_rank=0))
    examples = [*questions(0), ParagraphExample(PARAGRAPH, 1), *questions(1), ParagraphExample(STORY, 2)]
    batch = seqio_batch(examples, network.spec, vocabulary, seqio.EncDecFeatureConverter(pack=pack))
    assert (len(batch["encoder_input_tokens"]) < len(examples) / 2) == pack
    losses_of = functools.partial(direct_losses, network, batch=batch, dropout_key=None)
    assert_same_losses(losses_of, network, params, examples, vocabulary)


@pytest.mark.parametrize("kind", ["packed", "direct", "probabilistic", "blended"])
@pytest.mark.parametrize("target", ["yes", "no", "before the war", "after", "days and days"])
def test_any_text_target_has_the_mean_loss_of_its_tokens(vocabulary, kind, target):
    network, params = random_model(ModelSpec(rule=kind.replace("packed", "direct"), lora_rank=0))
    tokenize = QuestionEncoder(network.spec, vocabulary).tokenize
    row = {"inputs": [*tokenize("Is it so?"), 1], "targets": [*tokenize(target), 1]}
    converter = {"probabilistic": SymTimeFeatureConverter, "blended": BlendedFeatureConverter}.get(kind)
    converter = converter() if converter else seqio.EncDecFeatureConverter(pack=kind == "packed")
    lengths = dict.fromkeys(token_features(network.spec), 16)
    batch = next(converter(tf.data.Dataset.from_tensors(row).repeat(2), lengths).batch(2).as_numpy_iterator())
    losses, count = jitted(joint_losses if network.spec.is_symbolic else direct_losses, network)(params, batch)

    rows = TokenRows(np.array([row["inputs"]]), np.array([[0, *row["targets"][:-1]]]))
    log_probabilities = jax.nn.log_softmax(network.apply({"params": params}, rows, method=network.read_spans))[0]
    expected = -np.mean([log_probabilities[place, token] for place, token in enumerate(row["targets"])])
    assert (int(count), float(losses.total())) == (2, pytest.approx(2 * expected, rel=1e-4))


@functools.cache
def jitted(losses_of, network):
    return jax.jit(functools.partial(losses_of, network, dropout_key=None))


@pytest.mark.parametrize(
    "spec",
    [
        ModelSpec(lora_rank=0),
        ModelSpec(lora_rank=0, one_pass=True),
        ModelSpec(lora_rank=0, story_in_duration=True, one_pass=True, layers_apart=1),
        ModelSpec("", "paper", "paper", False, 0, story_in_duration=True),
    ],
)
def test_symtime_has_the_losses_of_the_built_in_trainer(vocabulary, spec):
    network, params = random_model(spec)
    batch = seqio_batch(questions(3), spec, vocabulary, SymTimeFeatureConverter())
    losses_of = functools.partial(joint_losses, network, batch=batch, dropout_key=None)
    assert_same_losses(losses_of, network, params, questions(3), vocabulary)


@pytest.mark.parametrize("one_pass", [False, True])
def test_the_blended_rule_has_the_losses_of_the_built_in_trainer_whatever_the_padding(vocabulary, one_pass):
    network, params = random_model(ModelSpec(rule="blended", lora_rank=0, one_pass=one_pass))
    batch = seqio_batch(questions(3), network.spec, vocabulary, BlendedFeatureConverter())
    padded = {name: np.pad(rows, [(0, 3), (0, 0)]) for name, rows in batch.items()}
    losses_of = functools.partial(joint_losses, network, batch=padded, dropout_key=None)
    assert_same_losses(losses_of, network, params, questions(3), vocabulary)


def median(logits):
    return int(np.searchsorted(np.cumsum(jax.nn.softmax(logits)), 0.5))


@pytest.mark.parametrize("prompt", PROMPTS)
def test_answers_are_the_networks_whatever_the_labels(vocabulary, prompt):
    network, params = random_model(ModelSpec(prompt=prompt, rule="direct", lora_rank=0))
    examples, wording = questions(4), PROMPTS[prompt]
    inputs, _ = make_batch(examples, QuestionEncoder(network.spec, vocabulary))
    outputs = jax.jit(functools.partial(network.apply, enable_dropout=False))({"params": params}, inputs)
    expected = [
        wording.order_target(bool(relation[0] > relation[1]), median(distance))
        if isinstance(example, OrderExample)
        else [*wording.duration_target(median(duration)), 0]
        for example, relation, _, distance, duration in zip(examples, outputs.relation, *outputs.evidence, strict=True)
    ]
    answer = jax.jit(lambda batch: answer_tokens(answer_rows(network, params, batch), batch, wording))
    relabelled = [
        dataclasses.replace(e, **({"before": not e.before} if isinstance(e, OrderExample) else {"unit": 6 - e.unit}))
        for e in examples
    ]
    for version in (examples, relabelled):
        batch = seqio_batch(version, network.spec, vocabulary, seqio.EncDecFeatureConverter(pack=False))
        assert answer(batch).tolist() == expected


def test_what_a_converter_cannot_carry_is_refused(vocabulary):
    with pytest.raises(ConfigError, match="cannot be packed"):
        SymTimeFeatureConverter(pack=True)


def test_under_a_symbolic_rule_tasks_and_mixtures_have_duration_questions(configure):
    configure(model=ModelSpec("google/flan-t5-small"))
    lengths = {name: LENGTHS[name] for name in token_features(ModelSpec())}
    mixture = seqio.Mixture("units", ["symtime_distance", "symtime_duration"], default_rate=1)
    batch = next(
        seqio.get_dataset(mixture, lengths, SymTimeFeatureConverter(), seed=0, batch_size=16).as_numpy_iterator()
    )
    has_order, has_duration = (batch[f"{name}_input_tokens"].any(axis=1) for name in ("encoder", "duration"))
    assert 0 < has_order.sum() < 16
    np.testing.assert_array_equal(has_order, ~has_duration)


def test_queries_need_no_label_and_keep_their_fields(configure, tmp_path):
    configure(model=ModelSpec("google/flan-t5-small", window=128))
    rows = list(register_queries("my_queries", STORIES).get_dataset(None, "test", shuffle=False).as_numpy_iterator())
    assert [json.loads(row["row"]) for row in rows] == json_lines(STORIES)
    assert [len(row["duration_inputs"]) > 0 for row in rows] == [row["comparator"] == b"ends" for row in rows]
    (tmp_path / "long.csv").write_text(f"story,hypothesis\nA story.,{'very ' * 150} long starts before b\n")
    with pytest.raises(InputError, match=r"long\.csv, line 2"):
        register_queries("long_queries", tmp_path / "long.csv").get_dataset(None, "test")
