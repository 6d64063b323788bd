"""A task's examples in packed groups, as t5x trains on them."""

import functools
import itertools
import random

import jax
import numpy as np
import pytest

from symtime_jax.core.examples import ParagraphExample
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.config import Source
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.questions.batches import ExampleTokenizer, token_features
from symtime_jax.training.questions.groups import GroupLayout, GroupPacker, TaskExample, group_losses
from tests.tasks.test_seqio_batches import PARAGRAPH, assert_same_losses, questions, random_model

LENGTHS = {"inputs": 256, "duration_inputs": 96, "direct_inputs": 256, "targets": 32}
TRACIE = [Source("tracie", 16), Source("uds_time:train", 6)]


def lengths_for(spec):
    return {name: LENGTHS[name] for name in token_features(spec)}


def task_examples(examples, spec, vocabulary):
    tokenize = ExampleTokenizer(spec, vocabulary, lengths_for(spec))
    return [TaskExample.of({"inputs": []} | tokenize(example)[0], spec) for example in examples]


@pytest.mark.parametrize(
    ("spec", "groups"),
    [
        (ModelSpec(rule="direct", lora_rank=0), 1),
        (ModelSpec(rule="blended", lora_rank=0), 3),
        (ModelSpec(lora_rank=0, one_pass=True), 2),
        (ModelSpec("", "paper", "paper", False, 0), 4),
    ],
)
def test_groups_have_the_losses_of_the_built_in_trainer(vocabulary, spec, groups):
    network, params = random_model(spec)
    examples = [*questions(0), *[ParagraphExample(PARAGRAPH, 1)] * 2, *questions(1), ParagraphExample(PARAGRAPH, 2)]
    ours = task_examples(examples, spec, vocabulary)
    [batch] = GroupPacker(spec, GroupLayout(groups, 24 // groups), lengths_for(spec), [ours]).batches(ours)
    losses_of = functools.partial(group_losses, network, batch=batch, dropout_key=None)
    assert_same_losses(losses_of, network, params, examples, vocabulary)


@pytest.mark.parametrize(("sources", "shared"), [(TRACIE, True), (TRACIE, False), ([Source("matres")], True)])
def test_under_a_tenth_of_a_fine_tunings_batch_is_padding(corpora, vocabulary, sources, shared):
    spec = ModelSpec(shared=shared)
    mixture = load_mixture(open_sources(sources, corpora, False), QuestionEncoder(spec, vocabulary), seed=0)
    drawn = itertools.chain.from_iterable(itertools.islice(mixture.batches(16, 0.5, seed=0), 128))
    examples = task_examples(drawn, spec, vocabulary)
    batches = list(GroupPacker(spec, GroupLayout(1, 16, 32), lengths_for(spec), [examples]).batches(examples))
    assert {int(batch["is_example"].sum()) for batch in batches} == {16}
    tokens = [rows.ravel() for batch in batches for name, rows in batch.items() if name.endswith("encoder_tokens")]
    assert np.mean(np.concatenate(tokens) == 0) < 0.1


@pytest.mark.parametrize("seed", range(8))
def test_examples_that_are_longer_than_the_sample_wait_and_none_is_lost(seed):
    rng = random.Random(seed)
    spec = ModelSpec(rule="blended", shared=rng.random() < 0.5)
    layout = GroupLayout(rng.randint(1, 3), rng.randint(4, 9), rng.choice([1, 4]))

    def example(number, longest):
        row = {name: [number] * rng.randint(1, min(longest, length)) for name, length in LENGTHS.items()}
        if rng.random() < 0.7:
            row["targets"] = PROMPTS[spec.prompt].order_target(True, None)
        return TaskExample.of(row, spec)

    packer = GroupPacker(spec, layout, LENGTHS, [[example(1, longest=10) for _ in range(50)]])
    batches = list(packer.batches(example(number, longest=256) for number in range(1, 201)))
    assert {str(jax.tree.map(np.shape, batch)) for batch in batches} == {str(jax.tree.map(np.shape, batches[0]))}
    assert len(batches) > 200 / (layout.groups * layout.group_size)
    seen = [number for batch in batches for number in np.unique(batch["order_rows_encoder_tokens"]) if number]
    assert sorted(seen) == list(range(1, 201))
    assert sum(batch["is_example"].sum() for batch in batches) == 200
