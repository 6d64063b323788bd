"""The two steps of an extraction, which any worker can take. Only names pass between them, so memory stays small."""

import collections
import dataclasses
import gzip
import hashlib
import json
from collections.abc import Iterator, Sequence

from symtime_jax import __version__
from symtime_jax.core.errors import SymTimeError
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction.corpora import CorpusDocument, Skipped, prose_of
from symtime_jax.extraction.inputs import InputFile, read_file
from symtime_jax.extraction.workspace import Report, Workspace


def bundle_files(files: Sequence[InputFile], size: int) -> list[list[InputFile]]:
    """Groups consecutive files into bundles of up to `size` bytes, so that small files do not each make a shard."""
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
) -> list[str]:
    """Stores a numbered bundle of files as chunks of documents, and returns their names.

    One compressed file cannot be read in parallel, but its chunks can.
    """
    number, files = bundle
    chunks = []
    for part, lines in enumerate(_chunks(files, settings.shard_characters)):
        content = "".join(lines).encode()
        # Named by all that decides its records, so that a second run can keep what a killed one finished.
        digest = hashlib.sha256(f"{__version__} {settings}".encode() + content).hexdigest()
        chunk = f"{number:06d}-{part:06d}-{digest[:16]}"
        workspace.write("chunks", chunk, gzip.compress(content, compresslevel=1))
        chunks.append(chunk)
    return chunks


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


def extract_chunk(chunk: str, workspace: Workspace, settings: ExtractionSettings) -> None:
    """Writes a chunk's records, and then its report."""
    if workspace.is_done(chunk):
        return
    counts: collections.Counter[str] = collections.Counter()
    lines: dict[str, list[str]] = collections.defaultdict(list)
    skipped = []
    with workspace.open("chunks", chunk) as stream, gzip.open(stream) as stored:
        for fields in map(json.loads, stored):
            problem = (
                _extract(CorpusDocument(**fields), settings, lines, counts) if "text" in fields else Skipped(**fields)
            )
            if problem:
                counts[problem.reason] += 1
                skipped.append(" ".join(f"{problem.where}: {problem.problem}".split()))
    digest = hashlib.sha256()
    for kind in sorted(lines):
        content = "".join(lines[kind]).encode()
        digest.update(content)
        workspace.write(kind, chunk, content)
    report = Report(dict(counts), skipped, digest.hexdigest())
    workspace.write("reports", chunk, json.dumps(dataclasses.asdict(report)).encode())


def _extract(
    document: CorpusDocument,
    settings: ExtractionSettings,
    lines: dict[str, list[str]],
    counts: collections.Counter[str],
) -> Skipped | None:
    """Adds a document's records to `lines`, by kind, and to `counts`. Returns why not, if it cannot be analysed."""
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
