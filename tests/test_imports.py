"""The layers of docs/architecture.md, and what may stay uninstalled."""

import ast
import collections
import graphlib
import json

import pytest

from symtime_jax import SymTime
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import DURATIONS, LABELLED, ROOT, STORY, python, run_without

# From the lowest up. A package imports only those before it.
WITHOUT_JAX = ["core", "io", "times", "syntax", "matching", "documents", "datasets", "extraction"]
LAYERS = [*WITHOUT_JAX, "nn", "weights", "tokens", "int8", "inference", "timeline", "training", "studies", "t5x", "cli"]
AT_THE_EDGE = ["tensorflow", "tensorflow_datasets", "seqio", "spacy", "apache_beam", "t5x"]


def imports(layer):
    for path in (ROOT / "symtime_jax" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")


@pytest.mark.parametrize("layer", LAYERS)
def test_layers_import_only_downwards(layer):
    imported = {name[1] for name in imports(layer) if name[0] == "symtime_jax" and name[1:]}
    assert imported <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_the_lowest_layers_need_no_jax():
    assert not {name[0] for layer in WITHOUT_JAX for name in imports(layer)} & {"jax", "flax"}


def test_no_modules_import_each_other_in_a_circle_and_no_two_classes_share_a_name():
    paths = [*ROOT.glob("symtime_jax/*/**/*.py"), *ROOT.glob("tasks/[!_]*.py")]
    graph, classes = {}, collections.Counter()
    for path in paths:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).replace("tasks.", "symtime_tasks.")
        found = [node for node in nodes if isinstance(node, ast.ImportFrom)]
        graph[name] = {node.module for node in found} | {
            f"{node.module}.{a.name}" for node in found for a in node.names
        }
        classes.update(node.name for node in nodes if isinstance(node, ast.ClassDef))
    graphlib.TopologicalSorter(graph).prepare()
    assert [name for name, count in classes.items() if count > 1] == []


def test_training_and_answering_need_neither_tensorflow_nor_torch(tiny_base, tmp_path):
    absent = [*AT_THE_EDGE, "torch", "transformers"]
    values = {"MODEL_DIR": tmp_path, "TRAIN_FILE": "examples/labelled.csv", "BASE_MODEL": tiny_base, "TRAIN_STEPS": 1}
    run_without(
        absent, "symtime_jax", "train", "--gin_file=runs/finetune.gin", *(f"--gin.{k}={v}" for k, v in values.items())
    )
    assert "24 hypotheses" in run_without(
        absent, "symtime_jax", "evaluate", "examples/labelled.csv", "--model", tmp_path
    )


def test_one_command_trains_and_packages_symtime_large(tiny_base, tmp_path):
    values = {"MODEL_DIR": tmp_path / "run", "BASE_MODEL": tiny_base, "TRAIN_STEPS": 1}
    values |= {"tracie/Source.path": LABELLED, "uds_time/Source.path": DURATIONS}
    flags = "--gin_file=runs/symtime_large.gin", *(f"--gin.{k}={v}" for k, v in values.items())
    absent = [*AT_THE_EDGE, "torch", "transformers", "sklearn", "matplotlib", "lemminflect"]
    run_without(absent, "symtime_jax", "train", *flags, "--export", tmp_path / "large")
    [answer] = SymTime.load(tmp_path / "large").predict(STORY, "Mia baked ends before they came")
    assert answer.distance and answer.duration
    assert SavedModel.open(tmp_path / "large").manifest.spec.rule == "probabilistic"
    assert (tmp_path / "large/weights.safetensors").exists()


def test_the_accelerator_check_passes_on_a_bare_host_with_no_network(tmp_path):
    absent = [*AT_THE_EDGE, "gin", "jaxtyping", "sentencepiece", "textblob", "tensorboardX", "ctranslate2", "upath"]
    absent += ["msgspec", "cachetools", "sentencex"]
    # For the benchmarks' own processes too.
    (tmp_path / "sitecustomize.py").write_text(
        f"import socket, sys; sys.modules.update(dict.fromkeys({absent})); socket.socket.connect = None"
    )
    result = python(
        "-m", "benchmarks.check_accelerator", "--rounds=1", f"--report={tmp_path}/report.json", PYTHONPATH=str(tmp_path)
    )
    assert result.returncode == 0, result.stdout + result.stderr
    verdicts = [line.split()[0] for line in result.stdout.splitlines()]
    assert (verdicts.count("ok"), verdicts.count("skipped"), verdicts.count('"speedup_over":')) == (10, 3, 2)
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert (len(findings), sum("speedup_over" in (each["figures"] or ()) for each in findings)) == (13, 2)


@pytest.mark.parametrize("model", ["tiny_run", "tiny_reader"])
def test_an_answer_in_eight_bits_needs_no_jax_once_the_model_is_converted(model, request, tmp_path):
    SavedModel.open(request.getfixturevalue(model)).export(tmp_path / "model")  # A run's checkpoint needs Orbax.
    asked = "predict", "--story", STORY, "--hypothesis", "Mia shopped ends before they came"
    asked += "--model", tmp_path / "model", "--dtype=int8"
    converting = python("-m", "symtime_jax", *asked)
    script = "import runpy, sys\ntry: runpy.run_module('symtime_jax', run_name='__main__')\n"
    converted = python("-c", script + "finally: print('jax' in sys.modules, file=sys.stderr)", *asked)
    assert '"probability"' in converting.stdout
    assert (converted.stdout, converted.stderr.strip()) == (converting.stdout, "False")


def test_importing_the_package_loads_no_array_library():
    assert python("-c", "import sys, symtime_jax; sys.exit('numpy' in sys.modules)").returncode == 0
