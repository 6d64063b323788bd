import dataclasses
import errno
import itertools
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from symtime_jax import ConfigError, Hypothesis, ModelError, SymTime, build_timeline
from symtime_jax.core.rules import find_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference import predictor
from symtime_jax.inference.window_runner import PairComparer
from symtime_jax.int8 import programs, runners, translation
from symtime_jax.int8.runners import like_lengths
from symtime_jax.io.files import atomic
from symtime_jax.nn import hardware
from symtime_jax.nn.config import SIZES, T5Config
from symtime_jax.nn.hardware import choose_answering_dtype
from symtime_jax.nn.network import conclusions
from symtime_jax.nn.params import under
from symtime_jax.nn.values import HEAD, AnswerLogits, WordPairs, Words
from symtime_jax.tokens.packing import Encoded
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel, write_model
from tests.helpers import RULES, STORY, flip_a_byte, python, tiny_config, tiny_torch_t5

EVENTS = ["Mia baked", "her guests came to the door at six", "it rained"]
QUERIES = [
    (story, Hypothesis(a, comparator, "before", b))
    for story in (STORY, STORY * 9)
    for a, b in itertools.permutations(EVENTS, 2)
    for comparator in ("starts", "ends")
]


def probabilities(model, queries=QUERIES):
    return [answer.probability for answer in model.predict_stream(queries, model_only=True)]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYMTIME_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "int8"


@pytest.mark.parametrize("spec", [{}, {"prompt": "paper", "shared": False}, {"lora_rank": 0, "rule": "blended"}])
def test_every_kind_of_model_answers_nearly_as_in_float32(spec, tiny_base, tmp_path):
    train(tiny_config(tmp_path, tiny_base, spec, steps=2))
    rounded, exact = (
        probabilities(SymTime.load(tmp_path, dtype=dtype, shortcuts="none")) for dtype in ("int8", "float32")
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("rule", RULES)
def test_an_exported_rule_gives_what_jax_does_for_mild_and_extreme_logits(rule):
    random, spec, config = np.random.default_rng(0), ModelSpec(rule=rule), T5Config(SIZES["flan-t5-small"])
    head = {name: random.normal(0, 0.05, 7).astype(np.float32) for name in find_rule(rule).parameters}
    scales = np.geomspace(0.1, 200, 64, dtype=np.float32)[:, None]
    answers = [AnswerLogits.of(random.normal(size=(64, 9)).astype(np.float32) * scales) for _ in range(3)]
    is_about_end = random.random(64) < 0.8
    exported = runners.Int8Rule(config, spec, head, 64)(*answers, is_about_end)
    for found, expected in zip(exported, conclusions(config, spec, head, *answers, is_about_end), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_an_exported_head_compares_pairs_as_jax_does(tiny_reader):
    saved, random = SavedModel.open(tiny_reader), np.random.default_rng(0)
    model = T5Config(saved.manifest.architecture), saved.manifest.spec, under(HEAD, saved.trained_params())
    words = Words(*(random.normal(size=(50, width)).astype(np.float32) for width in (4, 7, 256)))
    windows = [WordPairs(words, *random.integers(50, size=(2, count))) for count in (0, 3, 200)]
    for found, expected in zip(runners.Int8Pairs(*model)(windows), PairComparer(*model)(windows), strict=True):
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-5)


def test_a_reader_answers_nearly_as_in_float32_over_several_windows(tiny_reader):
    rounded, exact = (SymTime.load(tiny_reader, dtype=dtype).read(STORY * 12) for dtype in ("int8", "float32"))
    np.testing.assert_allclose(rounded.statuses(), exact.statuses(), atol=0.05)
    np.testing.assert_allclose(rounded.compare([1, 6]).said.order, exact.compare([1, 6]).said.order, atol=0.05)


@pytest.mark.parametrize("cores", [1, 2, 8])
def test_a_reader_gives_the_same_numbers_however_its_windows_share_the_cores(tiny_reader, monkeypatch, cores):
    texts = [STORY * times for times in (1, 12, 40)]
    expected = [read.statuses() for read in SymTime.load(tiny_reader, dtype="int8").read_each(texts)]
    monkeypatch.setattr(runners, "cores", lambda: cores)
    reader = SymTime.load(tiny_reader, dtype="int8")
    for text, statuses in zip(texts, expected, strict=True):
        np.testing.assert_array_equal(reader.read(text).statuses(), statuses)


def test_the_cache_holds_one_table_of_the_vocabulary(tiny_run, cache):
    SymTime.load(tiny_run, dtype="int8")
    [graph], vocabulary = cache.glob("*/graph.onnx"), SavedModel.open(tiny_run).manifest.architecture.vocabulary_size
    assert sum(vocabulary in each.dims for each in onnx.load(graph).graph.initializer) == 1


def test_an_answer_depends_neither_on_its_batch_nor_on_other_threads(tiny_run):
    model = SymTime.load(tiny_run, dtype="int8")
    together = probabilities(model)
    model.forget()
    with ThreadPoolExecutor(4) as pool:
        assert [alone for [alone] in pool.map(lambda query: probabilities(model, [query]), QUERIES)] == pytest.approx(
            together, abs=1e-6
        )


@pytest.mark.parametrize("workers", [1, 2, 7, 64])
def test_batches_hold_each_question_once_and_give_every_worker_some(workers):
    random = np.random.default_rng(workers)
    for count in (0, 1, 3, 70, 500):
        lengths = random.integers(20, 120, count).tolist()
        batches = list(like_lengths(lengths, workers))
        assert sorted(itertools.chain(*batches)) == list(range(count))
        assert all(lengths[batch[0]] == max(lengths[index] for index in batch) for batch in batches)
        assert all(len({runners.padded_width(lengths[index]) for index in batch}) == 1 for batch in batches)
        assert len(batches) >= min(workers, count)


def test_a_model_is_converted_once_and_again_if_that_copy_is_damaged(tiny_run, cache, monkeypatch):
    first = probabilities(SymTime.load(tiny_run, dtype="int8"))
    with monkeypatch.context() as patch:
        patch.delattr(translation, "write_graph")
        assert probabilities(SymTime.load(tiny_run, dtype="int8")) == first
    for name in ("graph.onnx", "weights.bin"):
        [path] = cache.glob(f"*/{name}")
        os.truncate(path, 100)
        assert probabilities(SymTime.load(tiny_run, dtype="int8")) == first
        whole = path.read_bytes()
        flip_a_byte(path)
        SymTime.load(tiny_run, dtype="int8")
        assert path.read_bytes() == whole


@pytest.mark.parametrize("number", [errno.EROFS, errno.ENOSPC])
def test_a_damaged_copy_in_a_cache_that_takes_no_new_one_is_passed_over(tiny_run, cache, monkeypatch, caplog, number):
    first = probabilities(SymTime.load(tiny_run, dtype="int8"))
    [weights] = cache.glob("*/weights.bin")
    weights.write_bytes(bytes(weights.stat().st_size))

    def failing_in_the_cache(folder):
        if cache in folder.parents:
            raise OSError(number, os.strerror(number))
        return atomic(folder)

    monkeypatch.setattr(programs, "atomic", failing_in_the_cache)
    assert probabilities(SymTime.load(tiny_run, dtype="int8")) == first
    assert "Set SYMTIME_CACHE_DIR" in caplog.text


def test_a_failure_of_ours_is_not_blamed_on_the_base_model(tiny_run, cache, monkeypatch):
    monkeypatch.setattr(translation, "write_graph", lambda *_: {}["ours"])
    with pytest.raises(KeyError, match="ours"):
        SymTime.load(tiny_run, dtype="int8")


def test_at_a_real_width_a_question_has_the_same_logits_in_any_batch():
    saved = SavedModel.open("symtime-base")
    runner, random = runners.Int8T5Runner(saved, saved.trained_params()), np.random.default_rng(0)
    lengths = [12, 15, 17, 30, 31, 33, 62, 63, 66, *[29] * 40, *[53] * 20]
    questions = [Encoded(random.integers(5, 30_000, length).tolist(), (0, 274)) for length in lengths]
    together = runner.answer(questions)
    for number, question in enumerate(questions[:30]):
        np.testing.assert_allclose(runner.answer([question]).order[0], together.order[number], atol=1e-4)


def test_new_weights_under_an_old_name_are_converted_and_old_copies_go(
    tiny_run, tiny_base, cache, tmp_path, monkeypatch
):
    monkeypatch.setattr(programs, "KEPT", 2)
    saved, base = SavedModel.open(tiny_run), shutil.copytree(tiny_base, tmp_path / "base")
    manifest = dataclasses.replace(saved.manifest, spec=dataclasses.replace(saved.manifest.spec, base_model=str(base)))
    found = []
    for factor, seed in [(1, None), (3, None), (3, 1)]:
        write_model(tmp_path, manifest, {path: factor * value for path, value in saved.trained_params().items()})
        if seed:
            tiny_torch_t5("v1.1", seed=seed).save_pretrained(base)
        found.append(tuple(probabilities(SymTime.load(tmp_path, dtype="int8"))))
    assert len(set(found)) == 3
    assert len(list(cache.iterdir())) == 2


def test_it_answers_where_nothing_can_be_cached(tiny_run, cache):
    cache.parent.write_text("")
    assert len(probabilities(SymTime.load(tiny_run, dtype="int8"))) == len(QUERIES)


def test_weights_that_are_not_numbers_are_refused(tiny_run, tmp_path):
    saved = SavedModel.open(tiny_run)
    params = {path: np.array(value) for path, value in saved.trained_params().items()}
    params["order_model/encoder/layers/mlp/input/lora_up"][0, 0, 0, 0] = np.nan
    write_model(tmp_path, saved.manifest, params)
    with pytest.raises(ModelError, match="not numbers"):
        probabilities(SymTime.load(tmp_path, dtype="int8"))


def test_the_runtime_is_told_to_report_nothing_before_it_is_imported(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = (
        "import os, sys, symtime_jax.int8; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    assert python("-c", script).stdout.split() == ["1", "False"]


def test_auto_is_int8_for_a_real_model_with_the_instructions_and_the_extra(monkeypatch, caplog):
    base = SIZES["flan-t5-base"]
    monkeypatch.setattr(hardware, "vector_instructions", lambda: ["X86_V2", "X86_V3"])
    monkeypatch.setenv("SYMTIME_DTYPE", "Float32")
    assert [choose_answering_dtype(dtype, base) for dtype in ("auto", "int8")] == ["float32", "int8"]
    monkeypatch.delenv("SYMTIME_DTYPE")
    assert choose_answering_dtype("auto", base) == "int8"
    assert choose_answering_dtype("float32", base) == "float32"
    assert choose_answering_dtype("auto", dataclasses.replace(base, width=16)) == "float32"
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        assert choose_answering_dtype("auto", base) == "float32"
        with pytest.raises(ConfigError, match="make install-fast"):
            choose_answering_dtype("int8", base)
    assert not caplog.text
    monkeypatch.setattr(hardware, "vector_instructions", lambda: ["X86_V2"])
    assert choose_answering_dtype("auto", base) == "float32"
    assert choose_answering_dtype("int8", base) == "int8"
    assert "auto is faster" in caplog.text
    with pytest.raises(ConfigError, match="float32, bfloat16, int8"):
        choose_answering_dtype("int4", base)


def test_a_timeline_places_implicit_events_in_the_precision_of_its_reader(tiny_reader, tiny_run, monkeypatch):
    asked = []
    monkeypatch.setattr(predictor, "default_model", lambda dtype: asked.append(dtype) or SymTime.load(tiny_run))
    timeline = build_timeline(STORY, ["Mia bought flour"], SymTime.load(tiny_reader, dtype="int8"))
    timeline.ask("Did the dog bark before Mia baked a cake?", dtype="float32")
    assert asked == ["int8", "float32"]
