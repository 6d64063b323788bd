"""A read that fails is not a damaged file: it is tried again, or it fails the job."""

import bz2
import gzip
import io
import json
import lzma
import random

import pytest
from apache_beam.io.filesystems import FileSystems

from symtime_jax.extraction import inputs
from symtime_jax.extraction.corpora import read_corpus
from symtime_jax.extraction.inputs import InputFile, RetryingReader
from tests.helpers import python

_rng = random.Random(0)
CORPUS = "".join(json.dumps({"id": n, "text": _rng.randbytes(150).hex()}) + "\n" for n in range(1000)).encode()
PACKED = {"": CORPUS, ".gz": gzip.compress(CORPUS), ".bz2": bz2.compress(CORPUS), ".xz": lzma.compress(CORPUS)}


class Failing(io.BytesIO):
    """Asks `failure` at each read, given the position, for an error to raise or for bytes to return."""

    def __init__(self, content, failure):
        super().__init__(content)
        self.failure = failure

    def read(self, size=-1):
        if isinstance(outcome := self.failure(self.tell()), Exception):
            raise outcome
        return super().read(size) if outcome is None else outcome

    read1 = read


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(inputs, "_SECONDS_BEFORE_RETRIES", (0, 0, 0))


@pytest.mark.parametrize("suffix", PACKED)
def test_the_reader_raises_what_its_stream_raises(suffix):
    stream = Failing(PACKED[suffix], lambda position: OSError("reset") if position > 60_000 else None)
    with pytest.raises(OSError, match="reset"):
        list(read_corpus(stream, f"a.jsonl{suffix}"))


@pytest.mark.parametrize("suffix", PACKED)
@pytest.mark.parametrize("failure", [OSError("reset"), EOFError(), RuntimeError("503"), b""], ids=repr)
def test_passing_failures_lose_no_document(monkeypatch, caplog, suffix, failure):
    content, rng, failed_at = PACKED[suffix], random.Random(1), set()

    def fail_once_here_and_there(position):
        if position in failed_at or rng.random() < 0.3:
            return None
        failed_at.add(position)
        return failure

    monkeypatch.setattr(FileSystems, "open", lambda *_, **__: Failing(content, fail_once_here_and_there))
    stream = io.BufferedReader(RetryingReader(InputFile("a", "a", len(content))))
    assert [document.id for document in read_corpus(stream, f"a.jsonl{suffix}")] == list(map(str, range(1000)))
    assert "Trying again" in caplog.text


def test_a_lasting_failure_fails_the_job_and_a_second_run_finishes_it(symtime, monkeypatch, tmp_path):
    (corpus := tmp_path / "a.jsonl").write_bytes(CORPUS)
    command, opener = ("extract", corpus, "--output", tmp_path / "out", "--workers=1"), FileSystems.open

    def open_badly(path, **options):
        failing = Failing(CORPUS, lambda position: OSError("reset") if position > 60_000 else None)
        return failing if path == str(corpus) else opener(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(FileSystems, "open", open_badly)
        code, _, err = symtime(*command)
    assert code == 1
    assert f"Error: {corpus} cannot be read past byte" in err
    assert not (tmp_path / "out/stats.json").exists()
    assert json.loads(symtime(*command).out)["documents"] == 1000


def test_a_failure_in_another_process_is_named_too(tmp_path):
    (corpus := tmp_path / "a.jsonl").write_bytes(CORPUS)
    script = f"""
from symtime_jax.cli.main import main
from symtime_jax.extraction import inputs, pipeline
pipeline.find_files = lambda _: [inputs.InputFile({str(corpus)!r}, "a.jsonl", {len(CORPUS) + 1})]
main()
"""
    result = python("-c", script, "extract", corpus, "--output", tmp_path / "out", "--workers=2")
    assert result.returncode == 1
    assert f"Error: {corpus} cannot be read past byte {len(CORPUS):,}" in result.stderr
    assert "Traceback" not in result.stderr
