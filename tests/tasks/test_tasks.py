import collections
import itertools
import json
import subprocess
import sys

import gin
import numpy as np
import pytest
import seqio

import symtime_tasks
from symtime_jax import ConfigError, InputError
from symtime_jax.core.examples import unit_of
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction.pipeline import extract
from symtime_jax.studies.paper.catalogue import choose_rows
from symtime_jax.studies.paper.plan import Plan, Request
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.training.gin_setup import load_config
from symtime_jax.training.mixture import load_mixture, open_sources
from symtime_jax.training.questions.batches import make_batch
from symtime_tasks import register_examples
from tests.helpers import CORPUS, HELD_OUT_DOCUMENT, LABELLED

LENGTHS = {"inputs": 192, "targets": 32}
DISTANT = ["symtime_before_after", "symtime_distance", "symtime_duration", "symtime_mlm"]
POSITIVE, NEGATIVE = [1525, 10, 1465], [1525, 10, 2841]


def rows(name, split="train", count=None, lengths=LENGTHS, **options):
    options = {"shuffle": False, "seed": 0, "num_epochs": None if count else 1} | options
    dataset = seqio.get_mixture_or_task(name).get_dataset(lengths, split, **options)
    return list(itertools.islice(dataset.as_numpy_iterator(), count))


def first_batch(name, split="train", pack=True):
    converter = seqio.EncDecFeatureConverter(pack=pack)
    dataset = seqio.get_dataset(name, LENGTHS, converter, split, num_epochs=None, seed=0, batch_size=4, verbose=False)
    return next(dataset.as_numpy_iterator())


def example_of(row):
    return parse_example({name: row[name].decode() for name in RECORD_FIELDS})


def scores(name, examples, say):
    """A task's metrics, when the decoder says `say(target tokens)`."""
    task = seqio.get_mixture_or_task(name)
    decode = task.output_features["targets"].vocabulary.decode
    targets = [task.postprocess_fn(decode(row["targets"]), example=row, is_target=True) for row in examples]
    predictions = [task.postprocess_fn(decode(say(row["targets"])), example=row, is_target=False) for row in examples]
    json.dumps([targets, predictions])
    return {key: value for metric in task.predict_metric_fns for key, value in metric(targets, predictions).items()}


def test_importing_needs_no_data_and_no_network(tmp_path):
    script = (
        "import sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and sys.exit(event))\n"
        "sys.modules.update(spacy=None, apache_beam=None)\n"
        "import seqio, symtime_tasks\n"
        "print(*seqio.TaskRegistry.names(), *seqio.MixtureRegistry.names())"
    )
    environment = {"HOME": tmp_path, "NO_GCE_CHECK": "true", "JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    benchmarks = ["symtime_tracie_iid", "symtime_tracie_uniform_prior", "symtime_matres"]
    others = [name for name in result.stdout.split() if not name.startswith("symtime_reader_")]
    assert others == [*DISTANT, *benchmarks, "symtime_patterntime_mix"], result.stderr
    assert "symtime_reader_mix" in result.stdout.split()


@pytest.mark.parametrize("name", [*DISTANT, "symtime_patterntime_mix"])
def test_distant_tasks_give_packed_batches(configure, name):
    batch = first_batch(name)
    assert batch["encoder_input_tokens"].shape == (4, 192)
    assert batch["decoder_loss_weights"].sum(axis=1).all()
    assert (batch["encoder_segment_ids"].max(axis=1) == batch["decoder_segment_ids"].max(axis=1)).all()


@pytest.mark.parametrize("prompt", ["question", "paper"])
def test_seqio_and_the_built_in_batcher_give_the_same_tokens(configure, vocabulary, prompt):
    configure(prompt=prompt)
    encoder = QuestionEncoder(ModelSpec(prompt=prompt, rule="direct"), vocabulary)
    for row in itertools.chain(*(rows(name, count=8) for name in DISTANT[:3])):
        inputs, labels = make_batch([example_of(row)], encoder)
        assert np.trim_zeros(inputs.order_rows.encoder_tokens[0]).tolist() == row["inputs"].tolist()
        relation, distance, duration = (int(label[0]) for label in labels[:3])
        answers = [relation] * (relation >= 0) + [2 + unit for unit in (distance, duration) if unit >= 0]
        said = [token for token in row["targets"] if token in encoder.prompt.answer_ids]
        assert said == [encoder.prompt.answer_ids[answer] for answer in answers]


def test_the_paper_prompt_has_half_negatives_and_sentinels_for_units(configure):
    configure(prompt="paper", unit_balance=0.0)
    examples = rows("symtime_distance", count=400)
    assert 170 < sum(row["targets"][:3].tolist() == NEGATIVE for row in examples) < 230
    hours = next(row for row in examples if row["unit"] == b"hours" and row["relation"] == b"before")
    assert hours["targets"].tolist() == [*POSITIVE, 32001, 1]
    vocabulary = seqio.get_mixture_or_task("symtime_distance").output_features["inputs"].vocabulary
    assert vocabulary == symtime_tasks.t5_vocabulary("google/flan-t5-small")
    assert vocabulary.decode(hours["targets"]) == "answer: positive <extra_id_98>"
    assert vocabulary.decode(hours["inputs"]).startswith(f"event: {hours['event_a'].decode()} starts before")


@pytest.mark.parametrize("pack", [False, True])
def test_an_unknown_distance_has_no_loss(configure, pack):
    configure(prompt="paper")
    batch = first_batch("symtime_before_after", pack=pack)
    scored = batch["decoder_target_tokens"][batch["decoder_loss_weights"] > 0].reshape(-1, 3)
    assert len(scored) > 4 if pack else len(scored) == 4
    assert all(target in (POSITIVE, NEGATIVE) for target in scored.tolist())
    assert (batch["decoder_input_tokens"][batch["decoder_target_tokens"] == 1525] == 0).all()


def test_splits_are_by_document_and_shards_part_them(configure):
    configure(unit_balance=0.0, swap_rate=0.0)
    whole = rows("symtime_distance")
    assert {row["document"].decode() for row in rows("symtime_distance", "validation")} == {HELD_OUT_DOCUMENT}
    assert {row["document"].decode() for row in whole} == {path.name for path in CORPUS.iterdir()}
    shards = [rows("symtime_distance", shard_info=seqio.ShardInfo(index, 3)) for index in range(3)]
    assert collections.Counter(map(example_of, itertools.chain(*shards))) == collections.Counter(map(example_of, whole))
    assert rows("symtime_duration", "validation", shard_info=seqio.ShardInfo(0, 8)) == []
    with pytest.raises(ConfigError, match="train, validation"):
        rows("symtime_distance", "test")


def test_gin_gives_both_trainers_the_same_records_rates_and_balance(configure, records, tfds_dir, vocabulary):
    bindings = [f"RECORDS_DIR = '{records}'", "MLM_RATE = 3", "UNIT_BALANCE = 1.0"]
    config, _ = load_config(["runs/pretrain_patterntime.gin"], [*bindings, "MODEL_DIR = 'unused'"])
    mixture = load_mixture(open_sources(config.sources, None, False), QuestionEncoder(config.model, vocabulary), seed=0)
    built_in = next(mixture.batches(7000, swap_rate=0.5, seed=0))
    assert {example.document for example in mixture.dev} == {HELD_OUT_DOCUMENT}

    gin.clear_config()
    gin.parse_config_files_and_bindings(["data/seqio_tasks.gin"], bindings, finalize_config=False)
    configure(tfds_dir=str(tfds_dir), base_model="google/flan-t5-small")
    kinds = collections.Counter(type(e).__name__ + str(unit_of(e) is not None) for e in built_in)
    assert sorted(kinds.values()) == [2100, 2100, 2800]
    # Under the question prompt a target is one token for an order, three for a distance, and longer for spans.
    drawn = collections.Counter(min(len(row["targets"]), 4) for row in rows("symtime_patterntime_mix", count=1000))
    assert [drawn[1], drawn[3], drawn[4]] == pytest.approx([300, 400, 300], abs=50)

    units = collections.Counter(unit_of(example) for example in built_in)
    assert [units[unit] for unit in range(7)] == [400] * 7
    drawn = collections.Counter(row["unit"] for row in rows("symtime_distance", count=1400))
    assert list(drawn.values()) == pytest.approx([200] * 7, abs=70)


def test_default_settings_are_those_of_the_gin_files(configure):
    gin.clear_config()
    defaults = symtime_tasks.TaskSettings()
    gin.parse_config_files_and_bindings(["data/seqio_tasks.gin"], ["RECORDS_DIR = 'records'"], finalize_config=False)
    assert symtime_tasks.TaskSettings() == defaults


def test_other_records_give_another_dataset_and_a_kind_may_be_left_out(configure, tmp_path):
    extract([CORPUS / "ferry.txt"], tmp_path, ExtractionSettings(paragraph_stride=0))
    configure(records_dir=str(tmp_path), mlm_rate=1)
    assert {row["document"] for row in rows("symtime_before_after")} == {b"ferry.txt"}
    with pytest.raises(InputError, match="has no paragraph records"):
        rows("symtime_patterntime_mix")
    configure(mlm_rate=0)
    assert len(rows("symtime_patterntime_mix", count=30)) == 30
    configure(records_dir=str(tmp_path / "absent"))
    with pytest.raises(InputError, match="symtime extract"):
        rows("symtime_distance")


@pytest.mark.parametrize("corpus", [CORPUS, CORPUS / "ferry.txt"])
def test_a_small_corpus_gets_the_same_dev_set_under_both_trainers(configure, vocabulary, tmp_path, corpus):
    extract([corpus], tmp_path)
    configure(records_dir=str(tmp_path), unit_balance=0.0)
    dev, train = (
        {row["story"].decode() for row in rows("symtime_distance", split)} for split in ("validation", "train")
    )
    config, _ = load_config(["runs/pretrain_patterntime.gin"], [f"RECORDS_DIR = '{tmp_path}'", "MODEL_DIR = 'unused'"])
    mixture = load_mixture(open_sources(config.sources, None, False), QuestionEncoder(config.model, vocabulary), seed=0)
    built_in = {example.story for example in mixture.dev if example.distance is not None}
    assert built_in and built_in <= dev
    assert train and not train & dev
    assert not {example.story for example in mixture.dev} & {each.story for each in itertools.chain(*mixture.train)}


def test_datasets_go_to_the_folder_of_tfds_by_default(configure, tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    configure(tfds_dir=None)
    assert rows("symtime_duration", "validation")
    assert list(tmp_path.glob("symtime_*/symtime_records/duration/1.1.0"))


def test_a_short_window_never_cuts_the_question_or_the_spans(configure, vocabulary):
    lengths = {"inputs": 56, "targets": 8}
    ending = QuestionEncoder(ModelSpec(), vocabulary).tokenize("Answer:")
    for row in rows("symtime_distance", lengths=lengths):
        assert row["inputs"].tolist()[-len(ending) - 1 :] == [*ending, 1]
    for row in rows("symtime_mlm", lengths=lengths):
        assert [token for token in row["inputs"] if token > 32000] == [
            token for token in row["targets"] if token > 32000
        ]
        assert row["targets"][-1] == 1


@pytest.mark.parametrize("prompt", ["question", "paper"])
def test_unit_metrics(configure, prompt):
    configure(prompt=prompt)
    examples = rows("symtime_distance", "validation")
    perfect = {"accuracy": 100, "unit_accuracy": 100, "unit_within_one": 100}
    assert scores("symtime_distance", examples, lambda target: target) == perfect
    assert scores("symtime_distance", examples, lambda _: []) == dict.fromkeys(perfect, 0)


def test_one_call_registers_a_users_file(configure, tmp_path):
    (tmp_path / "bad.csv").write_text("story,hypothesis,label\nA story.,no comparison,true\n")
    symtime_tasks.register_file("my_stories", {"train": LABELLED, "test": LABELLED, "validation": tmp_path / "bad.csv"})
    assert first_batch("my_stories")["encoder_input_tokens"].any(axis=1).all()
    examples = rows("my_stories", "test")
    assert len(examples) == 24
    assert scores("my_stories", examples, lambda target: target) == dict.fromkeys(["start", "end", "all", "story"], 100)
    with pytest.raises(InputError, match=r"bad\.csv, line 2"):
        rows("my_stories", "validation")


@pytest.mark.parametrize(("name", "size"), [("symtime_tracie_iid", 1174), ("symtime_tracie_uniform_prior", 860)])
def test_tracie(configure, corpora, name, size):
    configure(data_dir=str(corpora))
    assert first_batch(name)["decoder_loss_weights"].any(axis=1).all()
    train, dev = ([row["story"] for row in rows(name, split)] for split in ("train", "validation"))
    assert len(train) + len(dev) == seqio.get_mixture_or_task(name).num_input_examples("full_train") == size
    assert dev
    assert not set(train) & set(dev)


@pytest.mark.parametrize(("task", "setting"), [("symtime_tracie_iid", "iid"), ("symtime_matres", "matres_sentences")])
def test_both_trainers_and_reproduce_hold_out_the_same_dev_set(configure, corpora, vocabulary, tmp_path, task, setting):
    configure(data_dir=str(corpora))
    under_seqio = set(map(example_of, rows(task, "validation")))
    [job] = Plan(Request(tmp_path), choose_rows(["base_lm"], [setting]), ["base"], seeds=[3]).jobs
    configs = [job.stage.config]
    if setting == "iid":
        configs.append(
            load_config(["runs/symtime_base.gin"], ["MODEL_DIR = 'unused'", "uds_time/Source.weight = 0"])[0]
        )
    for config in configs:
        opened = open_sources(config.sources, corpora, False)
        assert set(load_mixture(opened, QuestionEncoder(config.model, vocabulary), config.seed).dev) == under_seqio


def test_tracie_metrics_match_the_known_score_of_always_after(configure, corpora):
    configure(data_dir=str(corpora))
    examples = rows("symtime_tracie_iid", "test")
    assert len(examples) == 4248
    assert scores("symtime_tracie_iid", examples, lambda _: [227])["all"] == pytest.approx(64.1, abs=0.05)


def test_matres(configure, corpora):
    configure(data_dir=str(corpora))
    assert first_batch("symtime_matres")["decoder_loss_weights"].any(axis=1).all()
    sizes = {"test": 693, "contrast_original": 206, "contrast_perturbed": 361}
    assert {split: len(rows("symtime_matres", split)) for split in sizes} == sizes
    always_before = scores("symtime_matres", rows("symtime_matres", "contrast_perturbed"), lambda _: [274])
    assert always_before == {"accuracy": pytest.approx(100 * 160 / 361)}


def test_dictionaries_are_examples_and_the_prompt_stays_readable():
    row = {"story": "Mia baked.", "hypothesis": "Mia shopped starts before Mia baked", "label": "yes"}
    task = register_examples("from_dictionaries", {"test": [row]})
    [found] = task.get_dataset(None, "test", shuffle=False).as_numpy_iterator()
    prompt = 'Mia baked. Question: Did "Mia shopped" start before or after "Mia baked"? Answer:'
    assert found["inputs_pretokenized"].decode() == prompt
