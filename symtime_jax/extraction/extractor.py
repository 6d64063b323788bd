"""From one document to its records."""

from typing import NamedTuple

from symtime_jax.core.records import PARAGRAPH
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.extraction import distance, duration, order
from symtime_jax.extraction.candidates import Candidate, Fields
from symtime_jax.extraction.language import parse
from symtime_jax.extraction.passages import split_paragraphs, split_sentences
from symtime_jax.extraction.settings import ExtractionSettings

_PARAGRAPH_CHARACTERS = range(100, 5001)


class Extracted(NamedTuple):
    records: list[Fields]
    sentences: int
    parsed_sentences: int


def extract_document(document: str, text: str, settings: ExtractionSettings | None = None) -> Extracted:
    """The distinct records of the text whose id is `document`. They depend on no other document."""
    settings = settings or ExtractionSettings()
    paragraphs = split_paragraphs(text)
    sentences = split_sentences(paragraphs)
    candidates: list[Candidate] = [
        *order.find_candidates(sentences),
        *distance.find_candidates(sentences),
        *duration.find_candidates(sentences),
    ]
    needed = sorted({index for candidate in candidates for index in candidate.needs})
    parsed = dict(zip(needed, parse(sentences[index].text for index in needed), strict=True))
    found = [fields for candidate in candidates for fields in candidate.confirm(parsed)]
    if settings.paragraph_stride:
        prose = [paragraph for paragraph in paragraphs if len(paragraph) in _PARAGRAPH_CHARACTERS]
        found += [{"kind": PARAGRAPH, "story": paragraph} for paragraph in prose[:: settings.paragraph_stride]]
    distinct = {tuple(fields.values()): fields for fields in found}.values()
    return Extracted([_record(document, fields, settings) for fields in distinct], len(sentences), len(needed))


def _record(document: str, fields: Fields, settings: ExtractionSettings) -> Fields:
    record = {"kind": fields["kind"], "document": document} | fields
    if fields["kind"] == PARAGRAPH:
        return record
    hours = record.pop("hours", None)
    if hours is None:
        return record | {"unit": None, "hours": None}
    hours = round(hours, 6)
    return record | {"unit": UNITS[unit_of_hours(hours, settings.unit_boundaries)], "hours": hours}
