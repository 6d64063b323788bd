"""A read-once model's scores on labelled documents, with their events given."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from symtime_jax.core.hypotheses import tempered
from symtime_jax.core.labelled_documents import STATUSES, LabelledDocument
from symtime_jax.core.metrics import Reliability
from symtime_jax.inference.point_order import log_odds
from symtime_jax.inference.predictor import SymTime
from symtime_jax.inference.reader import ReadText


@dataclasses.dataclass(frozen=True)
class DocumentScores:
    """In percent, or None where the documents have no such labels.

    Attributes:
        start, end: The pairs that are ordered rightly. Two events that share no window keep the order of telling.
        as_told: `start` for the order of telling.
        event_f1: Of the words that are marked as events, in documents that mark all of theirs.
        calibration_error: Of the pairs' probabilities, from 0 to 1.
    """

    start: float | None
    end: float | None
    as_told: float | None
    event_f1: float | None
    calibration_error: float | None
    pairs: int
    documents: int


def score_documents(
    model: SymTime, documents: Iterable[LabelledDocument], on_document: Callable[[], None] = lambda: None
) -> DocumentScores:
    marks, counts, reliability = collections.defaultdict(list), collections.Counter[str](), Reliability()
    for document, read in _read(model, documents):
        words = _words(document, read)
        counts.update(_event_counts(document, read, words), documents=1)
        for pair, before in zip(document.pairs, _befores(document, read, words), strict=False):
            is_told_first = words[pair.first] < words[pair.second]
            is_right = (is_told_first if before is None else before > 0.5) == pair.before
            marks["end" if pair.is_about_end else "start"].append(is_right)
            marks["as_told"] += [] if pair.is_about_end else [is_told_first == pair.before]
            if before is not None:
                reliability.add(max(tempered((before, 1 - before), model.temperature)), is_right)
        on_document()
    start, end, as_told = (100 * float(np.mean(marks[n])) if marks[n] else None for n in ("start", "end", "as_told"))
    f1 = 200 * counts["both"] / (counts["found"] + counts["labelled"]) if counts["labelled"] else None
    pairs = len(marks["start"]) + len(marks["end"])
    return DocumentScores(start, end, as_told, f1, reliability.error, pairs, counts["documents"])


def margins_of(model: SymTime, documents: Iterable[LabelledDocument]) -> np.ndarray:
    """The log-odds of each true relation, before any temperature."""
    found = []
    for document, read in _read(model, documents):
        befores = zip(document.pairs, _befores(document, read, _words(document, read)), strict=False)
        found += [log_odds(p if pair.before else 1 - p) for pair, p in befores if p is not None]
    return np.array(found)


def _read(model: SymTime, documents: Iterable[LabelledDocument]) -> Iterator[tuple[LabelledDocument, ReadText]]:
    documents, ahead = itertools.tee(documents)
    return zip(documents, model.read_each(document.story for document in ahead), strict=True)


def _words(document: LabelledDocument, read: ReadText) -> list[int]:
    return [read.text.word_at(event.start) for event in document.events] if read.text.words else []


def _befores(document: LabelledDocument, read: ReadText, words: list[int]) -> Iterator[float | None]:
    if document.pairs and words:
        compared, said = read.compare(words)
        rows = {(first, second): row for row, (first, second) in enumerate(compared.tolist())}
        for pair in document.pairs:
            row = rows.get(pair[:2])
            yield None if row is None else min(float((said.relation if pair.is_about_end else said.order)[row, 0]), 1.0)


def _event_counts(document: LabelledDocument, read: ReadText, words: list[int]) -> dict[str, int]:
    """A word is marked if its status is none of those that unmarked words have. Unclear labels count neither way."""
    is_marked = [name not in document.unmarked for name in STATUSES]
    if not (any(is_marked) and words):
        return {}
    kinds = {
        w: {name not in document.unmarked for name in e.statuses} for w, e in zip(words, document.events, strict=True)
    }
    labelled = {word for word, kind in kinds.items() if kind == {True}}
    likely = np.flatnonzero(read.statuses() @ is_marked > 0.5).tolist()
    found = {word for word in likely if len(kinds.get(word, ())) < 2}
    return {"both": len(found & labelled), "found": len(found), "labelled": len(labelled)}
