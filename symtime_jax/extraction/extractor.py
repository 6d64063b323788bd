"""From one document to its records (Zhou et al., sections 3.1 and 4.2).

Each pattern finds candidates in plain text, so that only the sentences that they need are parsed.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc

from symtime_jax.core.examples import DISTANCE, ORDER, PARAGRAPH, Fields
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction import distance
from symtime_jax.extraction.distance import DistanceCandidate
from symtime_jax.syntax import grammar
from symtime_jax.syntax.conjunctions import Conjunction, find_pairs
from symtime_jax.syntax.durations import DurationCandidate, find_durations
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import Sentence, split_paragraphs, split_sentences, surroundings, without
from symtime_jax.times.amounts import AMOUNT, hours_of

_PARAGRAPH_CHARACTERS = range(100, 5001)

_CUE = re.compile(
    r"\b(?:before|after) ((?:[^,;:.!?]|[,.](?! )|, which|(?<=\b[A-Z])\.|(?<=\b[A-Z][a-z])\.|(?<=Mrs)\.)+)", re.I
)
_SUBJECT_PRONOUNS = frozenset({"i", "you", "he", "she", "we", "they"})
_MEASURED = frozenset({"spend", "take", "last", "serve", "wait", "live", "stay", "miss"})
_GAP = re.compile(rf"\b({AMOUNT}) $", re.IGNORECASE)


class Extracted(NamedTuple):
    """A document's records, with how many sentences it has and how many of them had to be parsed."""

    records: list[Fields]
    sentences: int
    parsed_sentences: int


def extract_document(document: str, text: str, settings: ExtractionSettings | None = None) -> Extracted:
    """Returns the distinct records of `text`, whose id is `document`. They depend on no other document."""
    settings = settings or ExtractionSettings()
    paragraphs = split_paragraphs(text)
    sentences = split_sentences(paragraphs)
    candidates: list[_OrderCandidate | DistanceCandidate | DurationCandidate] = [
        *find_orders(sentences),
        *distance.find_distances(sentences),
        *find_durations(sentences),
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


@dataclasses.dataclass(frozen=True)
class _OrderCandidate:
    sentences: Sequence[Sentence]
    index: int

    @property
    def needs(self) -> tuple[int, ...]:
        return (self.index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        text = self.sentences[self.index].text
        earlier, later = surroundings(self.sentences, self.index)
        for pair in find_pairs(parsed[self.index]):
            fact = {"event_a": pair.first.text, "event_b": pair.second.text, "relation": pair.cue.lower_}
            yield {"kind": ORDER, "story": " ".join([*earlier, text, *later]), **fact}
            # "Ten minutes after she left" gives the distance too.
            gap = _GAP.search(text, max(0, pair.cue.idx - 50), pair.cue.idx)
            if not (gap and _measures_gap(gap, pair)):
                continue
            amount = gap[1]
            story = " ".join([*earlier, without(text, [gap.span(1)]), *later])
            is_hidden = amount.lower() not in story.lower()
            if is_hidden and (hours := hours_of(amount)):
                yield {"kind": DISTANCE, "story": story, **fact, "hours": hours}


def _measures_gap(gap: re.Match[str], pair: Conjunction) -> bool:
    """Whether the amount is the time between the events. In "she ruled ten years before she died" it is a duration."""
    if gap.start() and pair.cue.lower_ == "before":
        return False
    preceding = grammar.tokens_in(pair.cue.doc, 0, gap.start())[-1:]
    if any(word.tag_ in ("IN", "DT", "JJ", "JJR", "CD", "HYPH") for word in preceding):
        return False
    return grammar.lemma(pair.verb) not in _MEASURED and gap[1].lower() not in pair.first.text.lower()


def find_orders(sentences: Sequence[Sentence]) -> Iterator[_OrderCandidate]:
    """Yields a candidate for each sentence that may join two events with "before" or "after". Nothing is parsed."""
    return (_OrderCandidate(sentences, index) for index, sentence in enumerate(sentences) if can_match(sentence))


def can_match(sentence: Sentence) -> bool:
    """Whether a sentence is worth parsing for an order: a verb may follow "before" or "after" ahead of a comma."""
    text = sentence.text
    if not (sentence.is_parsable and ("efore " in text or "fter " in text or text.isupper())):
        return False
    return any(_may_hold_verb(clause.split()) for clause in _CUE.findall(text))


def _may_hold_verb(words: list[str]) -> bool:
    if not words or words[0] in ("which", "all", "and", "or"):
        return False
    if words[0].lower() in _SUBJECT_PRONOUNS or words[0].lower() == "it" or words[0].endswith("ing"):
        return True
    for previous, word in itertools.pairwise(words):
        if word in _SUBJECT_PRONOUNS and previous not in ("and", "or"):
            return False  # The main clause has begun: "after the war he left".
        if _may_be_finite(word.strip("\"')"), previous.lower()):
            return True
    return False


def _may_be_finite(word: str, previous: str) -> bool:
    if not word.islower() or previous in ("the", "a", "an", "of", "his", "her", "their", "its", "in", "to"):
        return False
    return word.endswith("ed") or word in ("could", "would", "can", "will") or grammar.is_likely_verb(word)
