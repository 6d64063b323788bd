"""The Beam pipeline. Only names pass between its two steps, so memory does not grow with the corpus on any runner."""

import collections
import contextlib
import dataclasses
import gzip
import hashlib
import json
import logging
import math
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.portability.api import beam_provision_api_pb2
from apache_beam.runners.portability.fn_api_runner.fn_runner import ExtendedProvisionInfo, FnApiRunner
from apache_beam.runners.portability.portable_runner import JobServiceHandle
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from symtime_jax import __version__
from symtime_jax.core.errors import ConfigError, ReadError, SymTimeError, first_line, require
from symtime_jax.core.files import cores, writing
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction import worker
from symtime_jax.extraction.corpora import Document, Skipped, prose_of
from symtime_jax.extraction.inputs import InputFile, find_files, is_remote, read_file
from symtime_jax.extraction.workspace import SKIPPED, Report, Workspace
from symtime_jax.text.sentences import require_model

logger = logging.getLogger(__name__)


_SKIPPED_SHOWN = 10
_BYTES_WORTH_A_PROCESS = 300_000  # A worker takes seconds to start.


def extract(
    inputs: Sequence[str | Path],
    output: str | Path,
    settings: ExtractionSettings | None = None,
    *,
    workers: int | None = None,
    pipeline_args: Sequence[str] = (),
) -> dict[str, Any]:
    """Writes the records of `inputs` to the folder `output`, and returns what its stats.json holds.

    Args:
        inputs: Files, folders or patterns.
        output: A new folder, or one that a killed run left.
        settings: What changes the records.
        workers: Local processes. By default one a core, or fewer for a small input.
        pipeline_args: Beam's own flags, such as `--runner=DataflowRunner`.
    """
    settings = settings or ExtractionSettings()
    require(not isinstance(inputs, str) and bool(inputs), "There is no input. Give a list of files or folders.")
    try:
        options = PipelineOptions(list(pipeline_args))
        FileSystems.set_options(options)  # S3 and HDFS are not reached without.
        files = find_files([str(path) for path in inputs])
        workspace = workspace_for(output)
        pipeline = _pipeline(options, pipeline_args, workers, sum(file.size for file in files))
        workspace.prepare()
    except SymTimeError:
        raise
    except (ValueError, RuntimeError) as error:  # Beam's answer to an unknown runner, file system or option.
        raise ConfigError(f"Beam cannot start: {first_line(error)}.") from error
    with writing(output), _naming_the_failure(), pipeline:
        _ = (
            pipeline
            | "List files" >> beam.Create(list(enumerate(_bundles(files, settings.shard_characters))))
            | "Cut into chunks" >> beam.FlatMap(cut_into_chunks, workspace, settings)
            | "Spread over workers" >> beam.GroupByKey()
            | "Extract" >> beam.Map(extract_chunk, workspace, settings)
        )
    stats, skipped = workspace.publish(dataclasses.asdict(settings))
    for line in skipped[:_SKIPPED_SHOWN]:
        logger.warning("Skipped %s", line)
    if skipped:
        logger.warning("%d skipped in all. %s in the output folder lists them.", len(skipped), SKIPPED)
    return stats


@contextlib.contextmanager
def _naming_the_failure() -> Iterator[None]:
    """A runner hands on a worker's error as the text of its traceback."""
    try:
        yield
    except Exception as error:
        text = f"{type(error).__name__}: {error}"
        if found := re.search(r"\bReadError: (.*?Run the command again to go on\.)", text):
            raise ReadError(found[1]) from error
        raise


def workspace_for(output: str | Path) -> Workspace:
    if is_remote(str(output)):
        return Workspace(str(output))
    folder = Path(output).expanduser().resolve()
    require(not folder.is_file(), f"{output} is a file. Name a folder for the records.")
    require(
        not set(str(folder)) & set("*?["), f"Beam reads *, ? and [ in {folder} as a pattern. Choose another folder."
    )
    return Workspace(str(folder))


def _pipeline(options: PipelineOptions, flags: Sequence[str], workers: int | None, size: int) -> beam.Pipeline:
    require(workers is None or workers > 0, f"workers is {workers}. Use 1 or more.")
    if options.view_as(StandardOptions).runner not in (None, "DirectRunner", "direct", "FnApiRunner"):
        require(workers is None, "--workers is for local runs. Use the runner's own flag, such as --num_workers.")
        return beam.Pipeline(options=options)

    known = options.get_all_options(drop_default=True)
    unknown = options.get_all_options(drop_default=True, retain_unknown_options=True).keys() - known.keys()
    require(not unknown, f"--{min(unknown, default='')} is an option of neither `symtime extract` nor Beam.")
    require_model()
    direct = options.view_as(DirectOptions)
    if workers or not any(flag.startswith("--direct_num_workers") for flag in flags):
        direct.direct_num_workers = workers or min(cores(), max(1, math.ceil(size / _BYTES_WORTH_A_PROCESS)))
    environment = None
    if direct.direct_running_mode == "multi_processing" or (
        "direct_running_mode" not in known and direct.direct_num_workers != 1
    ):
        direct.direct_running_mode = None  # Otherwise Beam starts its stock worker in place of ours.
        environment = SubprocessSDKEnvironment.from_command_string(
            f"exec {shlex.quote(sys.executable)} -m {worker.__name__}"
        )
    # This runner tells its workers no options by itself, and they need those of the file systems.
    told = beam_provision_api_pb2.ProvisionInfo(pipeline_options=JobServiceHandle.encode_pipeline_options(known))
    # Named, since DirectRunner would download the Prism runner.
    return beam.Pipeline(FnApiRunner(environment, provision_info=ExtendedProvisionInfo(told)), options)


def _bundles(files: Sequence[InputFile], size: int) -> list[list[InputFile]]:
    """Small files go together, so that they do not each make a shard."""
    bundles: list[list[InputFile]] = []
    filled = size
    for file in files:
        if filled + file.size > size or not bundles:
            bundles.append([])
            filled = 0
        bundles[-1].append(file)
        filled += file.size
    return bundles


def cut_into_chunks(
    bundle: tuple[int, Sequence[InputFile]], workspace: Workspace, settings: ExtractionSettings
) -> Iterator[tuple[str, None]]:
    """Stores a bundle of files as chunks of documents, since one compressed file cannot be read in parallel."""
    number, files = bundle
    for part, lines in enumerate(_chunks(files, settings.shard_characters)):
        content = "".join(lines).encode()
        # Named by all that decides its records, so that a second run can keep what a killed one finished.
        digest = hashlib.sha256(f"{__version__} {settings}".encode() + content).hexdigest()
        chunk = f"{number:06d}-{part:06d}-{digest[:16]}"
        workspace.write("chunks", chunk, gzip.compress(content, compresslevel=1))
        yield chunk, None


def _chunks(files: Sequence[InputFile], characters: int) -> Iterator[list[str]]:
    lines, size = [], 0
    for file in files:
        for item in read_file(file):
            lines.append(json.dumps(item._asdict()) + "\n")
            size += len(lines[-1])
            if size >= characters:
                yield lines
                lines, size = [], 0
    if lines:
        yield lines


def extract_chunk(group: tuple[str, object], workspace: Workspace, settings: ExtractionSettings) -> None:
    """Writes a chunk's records, and then its report."""
    chunk, _ = group
    if workspace.is_done(chunk):
        return
    counts: collections.Counter[str] = collections.Counter()
    lines: dict[str, list[str]] = collections.defaultdict(list)
    skipped = []
    with workspace.open("chunks", chunk) as stream, gzip.open(stream) as stored:
        for fields in map(json.loads, stored):
            problem = _extract(Document(**fields), settings, lines, counts) if "text" in fields else Skipped(**fields)
            if problem:
                counts[problem.reason] += 1
                skipped.append(" ".join(f"{problem.where}: {problem.problem}".split()))
    digest = hashlib.sha256()
    for kind in sorted(lines):
        content = "".join(lines[kind]).encode()
        digest.update(content)
        workspace.write(kind, chunk, content)
    workspace.write(
        "reports", chunk, json.dumps(dataclasses.asdict(Report(dict(counts), skipped, digest.hexdigest()))).encode()
    )


def _extract(
    document: Document, settings: ExtractionSettings, lines: dict[str, list[str]], counts: collections.Counter[str]
) -> Skipped | None:
    from symtime_jax.extraction.extractor import extract_document  # Only workers need spaCy.

    try:
        text = prose_of(document.text) if document.is_wikitext else document.text
        records, sentences, parsed = extract_document(document.id, text, settings)
    except (SymTimeError, MemoryError, OSError):
        raise  # The machine's fault, which would fail every document.
    except Exception as error:  # One strange document in millions must not end a run of hours.
        return Skipped(f"document {document.id}", "malformed", f"it could not be analysed ({error!r:.200}).")
    counts.update(
        documents=int(not document.continues), characters=len(text), sentences=sentences, parsed_sentences=parsed
    )
    for record in records:
        lines[record["kind"]].append(json.dumps(record, ensure_ascii=False) + "\n")
        counts.update([record["kind"], f"{record['kind']}/{record.get('unit')}"])
    return None
