"""Extraction from and to Beam's remote file systems, and training on what it leaves there."""

import json
import os
import shutil

import pytest

from symtime_jax.extraction.pipeline import extract
from symtime_jax.io.paths import as_path, on_disk, upload
from symtime_jax.training.config import Source
from symtime_jax.training.trainer import train
from symtime_jax.weights.saved_model import SavedModel
from tests.buckets.emulators import web_hdfs
from tests.helpers import CORPUS, python, tiny_config


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The bundled texts as documents with ids of their own, one folder down."""
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "part").mkdir()
    lines = (json.dumps({"id": path.stem, "text": path.read_text()}) + "\n" for path in sorted(CORPUS.iterdir()))
    (folder / "part/texts.jsonl").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module")
def local_records(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("local")
    extract([corpus], folder, workers=1)
    return contents(folder)


def extract_in_two_workers(source, output, *flags, **environment):
    result = python("-m", "symtime_jax", "extract", source, "--output", output, "--workers=2", *flags, **environment)
    assert result.returncode == 0, result.stderr[-3000:]


def test_records_in_a_bucket_are_those_on_a_disk_and_can_be_trained_on(
    bucket, corpus, local_records, tiny_base, tmp_path
):
    upload(corpus, as_path(f"{bucket}/corpus"))
    # The endpoint reaches the launcher and the workers through Beam's flag alone.
    flags = [f"--s3_endpoint_url={os.environ['AWS_ENDPOINT_URL']}"] if bucket.startswith("s3") else []
    extract_in_two_workers(f"{bucket}/corpus", f"{bucket}/records", *flags, AWS_ENDPOINT_URL="http://127.0.0.1:9")
    assert contents(on_disk(as_path(f"{bucket}/records"))) == local_records

    train(tiny_config(tmp_path, tiny_base, sources=[Source(f"{bucket}/records", kind="duration")], steps=1))
    assert SavedModel.open(tmp_path).manifest.estimates == ("duration",)


def test_records_on_hdfs_are_those_on_a_disk(corpus, local_records, tmp_path):
    shutil.copytree(corpus, tmp_path / "corpus")
    with web_hdfs(tmp_path) as port:
        flags = "--hdfs_host=127.0.0.1", f"--hdfs_port={port}", "--hdfs_user=test"
        extract_in_two_workers("hdfs://corpus", "hdfs://records", *flags)
    assert contents(tmp_path / "records") == local_records
