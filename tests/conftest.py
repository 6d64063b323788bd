import importlib.metadata
import json
import logging
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

# Before JAX or TensorFlow is imported: no test may look for a cluster or a metadata server.
os.environ.update(NO_GCE_CHECK="true", TPU_SKIP_MDS_QUERY="1", JAX_PLATFORMS="cpu", COLUMNS="120")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Compiling is most of the suite's time, and tiny models gain nothing from optimised code.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
if importlib.metadata.version("jaxlib").startswith("0.10."):  # Later versions abort on this flag.
    os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"
# The docs' figures are exact, and the last digits of int8 differ between CPUs. Its own tests name it.
os.environ.setdefault("SYMTIME_DTYPE", "float32")
_cache = tempfile.TemporaryDirectory()
os.environ["SYMTIME_CACHE_DIR"] = _cache.name

from symtime_jax.cli.main import run  # noqa: E402
from symtime_jax.nn.devices import set_up_compiler  # noqa: E402
from symtime_jax.training.config import Source  # noqa: E402
from symtime_jax.training.trainer import train  # noqa: E402
from symtime_jax.weights.hub import find_file  # noqa: E402
from tests.helpers import (  # noqa: E402
    CORPUS,
    DOCUMENTS,
    HELD_OUT_DOCUMENT,
    ROOT,
    save_tiny_base,
    tiny_config,
    tiny_torch_roberta,
)

set_up_compiler()


@pytest.fixture(scope="session")
def corpora():
    """The folder of public data sets, laid out as docs/data.md says."""
    folder = Path(os.environ.get("SYMTIME_DATA_DIR") or ROOT.parent / "shared" / "data")
    if not (folder / "tracie").is_dir():
        pytest.skip("needs TRACIE and UDS-Time under SYMTIME_DATA_DIR")
    return folder


@pytest.fixture(scope="session")
def vocabulary():
    return find_file("google/flan-t5-small", "spiece.model")


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory, vocabulary):
    return save_tiny_base(tmp_path_factory.mktemp("base"), vocabulary)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A random RoBERTa of three layers and a window of 64 tokens, with the real vocabulary."""
    folder = tmp_path_factory.mktemp("encoders") / "tiny-roberta"
    tiny_torch_roberta().save_pretrained(folder)
    shutil.copyfile(find_file("FacebookAI/roberta-base", "tokenizer.json"), folder / "tokenizer.json")
    return folder


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, tiny_base):
    """A finished LoRA run that has learnt from durations but not from distances. Tests copy it to change it."""
    config = tiny_config(tmp_path_factory.mktemp("run"), tiny_base)
    train(config)
    return Path(config.model_dir)


@pytest.fixture(scope="session")
def tiny_reader(tmp_path_factory, tiny_base):
    spec = {"prompt": "document", "window": 64, "lora_rank": 16}
    config = tiny_config(tmp_path_factory.mktemp("reader"), tiny_base, spec, sources=[Source(str(DOCUMENTS))], steps=2)
    train(config)
    return Path(config.model_dir)


@pytest.fixture(scope="session")
def records(tmp_path_factory):
    """The records of the bundled text, and of one more document that falls in the validation split."""
    from symtime_jax.datasets.records import ExtractionSettings
    from symtime_jax.extraction.pipeline import extract

    folder = tmp_path_factory.mktemp("extraction")
    text = (
        "Bo fed the hens on Monday. He sold the eggs on Friday. He counted the money after he closed the stall. "
        "He slept for an hour. He woke at 5 pm. Ten minutes later, he locked the barn."
    )
    (folder / "farm.jsonl").write_text(json.dumps({"id": HELD_OUT_DOCUMENT, "text": text}))
    extract([CORPUS, folder / "farm.jsonl"], folder / "records", ExtractionSettings(paragraph_stride=1))
    return folder / "records"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def symtime(capsys, monkeypatch):
    """Runs the command line in this process. An unhandled exception fails the test."""
    for logger in (logging.getLogger(), logging.getLogger("symtime_jax")):
        monkeypatch.setattr(logger, "handlers", list(logger.handlers))
        monkeypatch.setattr(logger, "propagate", logger.propagate)

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return call
