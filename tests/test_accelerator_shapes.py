"""How work is cut up for an accelerator. JAX names a GPU as its backend here, and computes on the CPU."""

import collections
import itertools
import json
import random

import jax
import numpy as np
import pytest

from symtime_jax import Hypothesis, SymTime
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.datasets.documents import parse_for_reading
from symtime_jax.datasets.fields import entailment_row, parse_entailment
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.tokens.packing import Encoded, RowShape
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training import loop
from symtime_jax.training.config import EncoderTrainConfig, Source
from symtime_jax.training.entailment import EntailmentObjective
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.questions.batches import make_batch
from symtime_jax.training.questions.objective import QuestionObjective
from symtime_jax.training.questions.shapes import example_batches, fitting_shape, spare_shape
from symtime_jax.training.reader.objective import ReaderObjective
from symtime_jax.training.run_folder import RunFolder
from symtime_jax.training.shapes import RowBlock
from symtime_jax.training.steps import Stepper, load_start
from symtime_jax.training.trainer import train, train_encoder
from tests.helpers import DOCUMENTS, STORY, tiny_config

IMPLICIT = [Source("implicit:train_starts", 8), Source("implicit:train_ends", 5), Source("implicit:train_durations", 3)]


@pytest.fixture
def as_gpu(monkeypatch):
    return lambda: monkeypatch.setattr(jax, "default_backend", lambda: "gpu")


@pytest.fixture
def compiled():
    """The names of the programs that are compiled, or fetched from the cache, from here on."""
    names = []

    def note(event, _, fun_name="", **__):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(note)
    yield names
    jax.monitoring.unregister_event_duration_listener(note)


@pytest.mark.parametrize("shared", [True, False])
def test_a_run_has_at_most_two_shapes_and_under_a_tenth_of_padding(as_gpu, tiny_base, shared):
    as_gpu()
    spec = {"story_in_duration": True, "shared": shared}
    config = tiny_config("unused", tiny_base, spec, sources=IMPLICIT, steps=600, batch_size=16)
    objective = QuestionObjective(config, open_sources(config.sources, None, False))
    batches = list(itertools.islice(objective.batches(0), config.steps))
    assert len({str(jax.tree.map(np.shape, batch)) for batch in batches}) <= 2
    blocks = [rows for inputs, _ in batches for rows in (inputs.order_rows, inputs.duration_rows) if rows]
    assert np.mean(np.concatenate([rows.encoder_tokens.ravel() == 0 for rows in blocks])) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_texts_that_fill_two_rows_exactly_are_packed_into_them(seed):
    rng = random.Random(seed)
    cuts = [[0, *sorted(rng.sample(range(1, 200), 4)), 200] for _ in range(2)]
    texts = [Encoded([1] * (end - start), (0,)) for row in cuts for start, end in itertools.pairwise(row)]
    plan = RowBlock(2, RowShape(200, slots=10)).plan(texts)
    assert sorted(itertools.chain(*plan)) == list(range(10))
    assert [sum(len(texts[index].tokens) for index in row) for row in plan] == [200, 200]
    assert RowBlock(2, RowShape(200, slots=4)).plan(texts) is None


def test_evening_keeps_the_examples_and_resumes_at_any_step(as_gpu, tiny_base, vocabulary):
    config = tiny_config("unused", tiny_base, sources=IMPLICIT, batch_size=5)
    encoder = QuestionEncoder(config.model, vocabulary)
    mixture = load_mixture(open_sources(config.sources, None, False), encoder, seed=0)

    def batches(first, last):
        return list(itertools.islice(example_batches(mixture, config, encoder, first), last - first))

    as_they_come = batches(0, 64)
    as_gpu()
    evened = batches(0, 64)
    assert {len(batch) for batch in evened} == {5}
    assert collections.Counter(itertools.chain(*evened)) == collections.Counter(itertools.chain(*as_they_come))
    assert batches(41, 64) == evened[41:]


@pytest.mark.parametrize("spec", [{"rule": "blended"}, {"shared": False}])
def test_a_batch_has_the_same_loss_in_any_shape(tiny_base, records, vocabulary, spec):
    sources = [*IMPLICIT, Source(str(records), 2, kind="paragraph")]
    config = tiny_config("unused", tiny_base, spec, sources=sources)
    encoder = QuestionEncoder(config.model, vocabulary)
    examples = next(load_mixture(open_sources(sources, None, False), encoder, seed=0).batches(9, 0.5, seed=0))
    start = load_start(config)
    stepper, usual = Stepper(start.network, start.frozen, config), fitting_shape([examples], encoder, devices=1)
    losses = [
        float(stepper.evaluate(start.trainable, *make_batch(examples, encoder, shapes=shapes))[1].total())
        for shapes in ([], [usual], [spare_shape(usual, encoder, devices=1)])
    ]
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-5)


def test_the_trainer_compiles_its_step_once_and_waits_every_ten_steps(
    as_gpu, compiled, tiny_base, tmp_path, monkeypatch
):
    as_gpu()
    waits, log_steps, reported = [], loop._log_steps, {}
    monkeypatch.setattr(loop, "_log_steps", lambda *given: waits.append(list(given[1])) or log_steps(*given))
    config = tiny_config(tmp_path, tiny_base, sources=IMPLICIT, steps=23, checkpoint_period=15)
    train(config, on_step=reported.__setitem__)
    assert [steps[-1] for steps in waits] == [10, 15, 23]
    assert list(reported) == list(range(1, 24))
    assert sum("_update" in name for name in compiled) == 1


def entailment_objective(folder, rows, **settings):
    (folder / "pairs.jsonl").write_text("".join(json.dumps(entailment_row(row)) + "\n" for row in rows))
    sources = [Source(str(folder / "pairs.jsonl"), dev_fraction=0.1)]
    config = EncoderTrainConfig(str(folder / "run"), sources=sources, batch_size=16, **settings)
    return config, EntailmentObjective(config, open_sources(sources, None, False, parse_entailment))


def premises_and_hypotheses():
    rows = DATA_SETS["implicit"].rows("train_starts")
    return [EntailmentExample(row["story"], f"{row['event_a']} before {row['event_b']}", True) for row in rows]


@pytest.mark.parametrize("network", ["transformer", "bilstm"])
def test_an_entailment_run_has_at_most_two_shapes_and_little_padding(as_gpu, tmp_path, network):
    as_gpu()
    settings = {"base_model": "FacebookAI/roberta-base", "network": network, "steps": 600}
    _, objective = entailment_objective(tmp_path, premises_and_hypotheses(), **settings)
    batches = list(itertools.islice(objective.batches(0), 600))
    for some in (batches, objective.dev_batches()):
        assert len({str(jax.tree.map(np.shape, batch)) for batch in some}) <= 2
    jax.tree.map(np.testing.assert_array_equal, next(objective.batches(41)), batches[41])
    assert np.mean(np.concatenate([inputs.segments.ravel() == 0 for inputs, _ in batches])) < 0.1


@pytest.mark.parametrize("network", ["transformer", "bilstm"])
def test_the_entailment_trainer_compiles_its_step_once_and_scores_as_on_a_cpu(
    as_gpu, compiled, tiny_encoder, tmp_path, network
):
    sizes = random.Random(0).choices(range(1, 12), k=100)
    rows = [EntailmentExample(f"Guest {n} came. " * size, "It began.", n % 2 == 0) for n, size in enumerate(sizes)]
    config, objective = entailment_objective(tmp_path, rows, base_model=str(tiny_encoder), network=network, steps=8)
    on_cpu = list(objective.dev_batches())
    as_gpu()
    train_encoder(config)
    assert sum("_update" in name for name in compiled) == 1

    stepper, snapshot, _ = objective.start(RunFolder(config, objective.fingerprint, objective.manifest_name), None)
    expected, found = (stepper.score(snapshot.state.params, some) for some in (on_cpu, list(objective.dev_batches())))
    assert found == pytest.approx(expected, rel=1e-5)


def test_under_a_tenth_of_the_readers_batches_is_padding_on_its_recipe(corpora):
    absent = ["MODEL_DIR = 'unused'", "dated/Source.weight = 0", "records/Source.weight = 0"]
    config, _ = load_config(["runs/symtime_reader_start.gin"], absent)
    objective = ReaderObjective(config, open_sources(config.sources, corpora, False, parse_for_reading))
    batches = list(itertools.islice(objective.batches(0), config.steps))
    assert len({str(jax.tree.map(np.shape, batch)) for batch in [*batches, *objective.dev_batches()]}) == 1
    assert np.mean([inputs.rows.encoder_segments == 0 for inputs, _ in batches]) < 0.1


@pytest.mark.parametrize("source", ["implicit:all_train", "passages:timeset", "passages:stories_ccby"])
def test_a_reader_on_one_corpus_has_two_shapes_little_padding_and_the_same_rows(as_gpu, tiny_base, request, source):
    data_dir = request.getfixturevalue("corpora") if source.startswith("passages:") else None
    config = tiny_config("unused", tiny_base, {"prompt": "document", "window": 512}, sources=[Source(source)])
    objective = ReaderObjective(config, open_sources(config.sources, data_dir, False, parse_for_reading))

    def rows(batches):
        return sorted(row[row > 0].tolist() for inputs, _ in batches for row in inputs.rows.encoder_tokens)

    as_they_come = list(itertools.islice(objective.batches(0), 64))
    as_gpu()
    batches = list(itertools.islice(objective.batches(0), 64))
    assert len({str(jax.tree.map(np.shape, batch)) for batch in batches}) == 2
    assert np.mean(np.concatenate([inputs.rows.encoder_segments.ravel() == 0 for inputs, _ in batches])) < 0.1
    assert rows(batches) == rows(as_they_come)
    jax.tree.map(np.testing.assert_array_equal, next(objective.batches(41)), batches[41])


def test_the_readers_trainer_compiles_its_step_at_most_twice(as_gpu, compiled, tiny_base, tmp_path):
    as_gpu()
    spec = {"prompt": "document", "window": 64}
    train(tiny_config(tmp_path, tiny_base, spec, sources=[Source(str(DOCUMENTS), dev_fraction=0.3)], steps=12))
    assert sum("_update" in name for name in compiled) in (1, 2)


def test_an_evaluation_compiles_at_most_three_programs_and_answers_as_on_a_cpu(as_gpu, compiled, tiny_run):
    lengths = random.Random(0).choices([1, 2, 3, 25], k=40)
    queries = [
        (STORY * n, Hypothesis(f"it rained {i} times", "ends", "before", "Mia baked")) for i, n in enumerate(lengths)
    ]

    def probabilities(model):
        parts = (model.predict_stream(part, model_only=True) for part in (queries, queries[:1]))
        return [model.forget() or answer.probability for part in parts for answer in part]

    expected = probabilities(SymTime.load(tiny_run))
    as_gpu()
    compiled.clear()
    assert probabilities(SymTime.load(tiny_run)) == pytest.approx(expected, abs=1e-5)
    assert 0 < len(compiled) <= 3


def test_the_reader_batches_its_windows_and_keeps_their_vectors_on_the_device(as_gpu, compiled, tiny_reader):
    def said(model):
        read = model.read(STORY * 40)
        return read, read.statuses(), read.compare(range(0, 400, 7)).said

    _, *expected = said(SymTime.load(tiny_reader))
    as_gpu()
    compiled.clear()
    model = SymTime.load(tiny_reader)
    runner, calls = model.scorer._runner, []
    read_rows, runner._read = runner._read, lambda *given: calls.append(given) or read_rows(*given)
    read, *found = said(model)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), found, expected)
    assert (len(calls), len(compiled), model.questions_computed > 5) == (1, 2, True)
    assert all(isinstance(window.words.vector, jax.Array) for window in read._windows)
