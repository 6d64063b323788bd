"""An extraction from its inputs to its finished folder, in local processes or on one of Beam's runners."""

import dataclasses
import functools
import itertools
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions

from symtime_jax.core.errors import ConfigError, SymTimeError, first_line, require
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction.inputs import InputFile, find_files, is_remote
from symtime_jax.extraction.processes import process_map
from symtime_jax.extraction.steps import bundle_files, cut_into_chunks, extract_chunk
from symtime_jax.extraction.workspace import SKIPPED, Workspace
from symtime_jax.io.files import cores, writing
from symtime_jax.syntax.parser import load_parser, require_model

logger = logging.getLogger(__name__)


_SKIPPED_SHOWN = 10
_BYTES_WORTH_A_PROCESS = 300_000  # A worker takes seconds to start.

Bundles = Sequence[tuple[int, Sequence[InputFile]]]
_Runner = Callable[[Bundles, Workspace, ExtractionSettings], None]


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
    require(workers is None or workers > 0, f"workers is {workers}. Use 1 or more.")
    try:
        options = PipelineOptions(list(pipeline_args))
        FileSystems.set_options(options)  # S3 and HDFS are not reached without.
        files = find_files([str(path) for path in inputs])
        workspace = workspace_for(output)
        run = _runner(options, pipeline_args, workers, sum(file.size for file in files))
        workspace.prepare()
    except SymTimeError:
        raise
    except (ValueError, RuntimeError) as error:  # Beam's answer to an unknown runner, file system or option.
        raise ConfigError(f"Beam cannot start: {first_line(error)}.") from error

    with writing(output):
        run(list(enumerate(bundle_files(files, settings.shard_characters))), workspace, settings)
    stats, skipped = workspace.publish(dataclasses.asdict(settings))
    for line in skipped[:_SKIPPED_SHOWN]:
        logger.warning("Skipped %s", line)
    if skipped:
        logger.warning("%d skipped in all. %s in the output folder lists them.", len(skipped), SKIPPED)
    return stats


def workspace_for(output: str | Path) -> Workspace:
    """Returns the workspace for an output folder, here or in a bucket, and refuses a path that cannot be one."""
    if is_remote(str(output)):
        return Workspace(str(output))
    folder = Path(output).expanduser().resolve()
    require(not folder.is_file(), f"{output} is a file. Name a folder for the records.")
    require(
        not set(str(folder)) & set("*?["), f"Beam reads *, ? and [ in {folder} as a pattern. Choose another folder."
    )
    return Workspace(str(folder))


def _runner(options: PipelineOptions, flags: Sequence[str], workers: int | None, size: int) -> _Runner:
    """Chooses how to run `size` bytes of input: on the Beam runner that the options name, or in local processes.

    Beam's own local runners are not used, since they would listen on the network.
    """
    if options.view_as(StandardOptions).runner not in (None, "DirectRunner", "direct", "FnApiRunner"):
        require(workers is None, "--workers is for local runs. Use the runner's own flag, such as --num_workers.")
        return functools.partial(_run_on_beam, beam.Pipeline(options=options))

    known = options.get_all_options(drop_default=True)
    unknown = options.get_all_options(drop_default=True, retain_unknown_options=True).keys() - known.keys()
    require(not unknown, f"--{min(unknown, default='')} is an option of neither `symtime extract` nor Beam.")
    require_model()
    enough = min(cores(), max(1, math.ceil(size / _BYTES_WORTH_A_PROCESS)))
    return functools.partial(_run_locally, workers or known.get("direct_num_workers") or enough, flags)


def _run_locally(
    workers: int, flags: Sequence[str], bundles: Bundles, workspace: Workspace, settings: ExtractionSettings
) -> None:
    with process_map(workers, functools.partial(_set_up_worker, flags)) as map_over:
        by_bundle = map_over(functools.partial(cut_into_chunks, workspace=workspace, settings=settings), bundles)
        chunks = list(itertools.chain.from_iterable(by_bundle))
        list(map_over(functools.partial(extract_chunk, workspace=workspace, settings=settings), chunks))


def _set_up_worker(flags: Sequence[str]) -> None:
    FileSystems.set_options(PipelineOptions(list(flags)))
    load_parser()  # Loaded later, its memory would be taken for a leak.


def _run_on_beam(pipeline: beam.Pipeline, bundles: Bundles, workspace: Workspace, settings: ExtractionSettings) -> None:
    with pipeline:
        _ = (
            pipeline
            | "List files" >> beam.Create(bundles)
            | "Cut into chunks" >> beam.FlatMap(cut_into_chunks, workspace, settings)
            | "Spread over workers" >> beam.Reshuffle()
            | "Extract" >> beam.Map(extract_chunk, workspace, settings)
        )
