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
    """A model's scores on labelled documents. A score is None if the documents have no labels for it.

    Attributes:
        start: The percentage of pairs whose starts are ordered rightly. Two events that share no window are taken to
            happen in the order in which they are told.
        end: The same for the pairs that are about an end.
        as_told: What `start` would be if every pair were taken to happen in the order in which it is told.
        event_f1: The F1, in percent, of finding the words that are events, in documents that mark all of theirs.
        calibration_error: The calibration error of the pairs' probabilities, from 0 to 1.
        pairs: How many pairs were scored.
        documents: How many documents were read.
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
    """Reads the documents with a read-once model, and scores it on their labels. `on_document` is called after each."""
    starts: list[bool] = []
    ends: list[bool] = []
    as_told: list[bool] = []
    counts = collections.Counter[str]()
    reliability = Reliability()
    for document, read in _read(model, documents):
        words = _words(document, read)
        counts.update(_event_counts(document, read, words), documents=1)
        for pair, before in zip(document.pairs, _befores(document, read, words), strict=False):
            is_told_first = words[pair.first] < words[pair.second]
            says_before = is_told_first if before is None else before > 0.5
            is_right = says_before == pair.before
            if pair.is_about_end:
                ends.append(is_right)
            else:
                starts.append(is_right)
                as_told.append(is_told_first == pair.before)
            if before is not None:
                confidence = max(tempered((before, 1 - before), model.temperature))
                reliability.add(confidence, is_right)
        on_document()
    event_f1 = 200 * counts["both"] / (counts["found"] + counts["labelled"]) if counts["labelled"] else None
    return DocumentScores(
        start=_percent_right(starts),
        end=_percent_right(ends),
        as_told=_percent_right(as_told),
        event_f1=event_f1,
        calibration_error=reliability.error,
        pairs=len(starts) + len(ends),
        documents=counts["documents"],
    )


def margins_of(model: SymTime, documents: Iterable[LabelledDocument]) -> np.ndarray:
    """Returns the uncalibrated log-odds that the model gives to the true label of each pair that shares a window."""
    margins = []
    for document, read in _read(model, documents):
        words = _words(document, read)
        for pair, before in zip(document.pairs, _befores(document, read, words), strict=False):
            if before is not None:
                margins.append(log_odds(before if pair.before else 1 - before))
    return np.array(margins)


def _percent_right(marks: list[bool]) -> float | None:
    return 100 * float(np.mean(marks)) if marks else None


def _read(model: SymTime, documents: Iterable[LabelledDocument]) -> Iterator[tuple[LabelledDocument, ReadText]]:
    documents, ahead = itertools.tee(documents)
    return zip(documents, model.read_each(document.story for document in ahead), strict=True)


def _words(document: LabelledDocument, read: ReadText) -> list[int]:
    """Returns the number of the word at which each labelled event begins."""
    return [read.text.word_at(event.start) for event in document.events] if read.text.words else []


def _befores(document: LabelledDocument, read: ReadText, words: list[int]) -> Iterator[float | None]:
    """Yields the probability of "before" for each labelled pair, or None if its two events share no window."""
    if not (document.pairs and words):
        return
    compared, said = read.compare(words)
    rows = {(first, second): row for row, (first, second) in enumerate(compared.tolist())}
    for pair in document.pairs:
        row = rows.get((pair.first, pair.second))
        if row is None:
            yield None
        else:
            probabilities = said.relation if pair.is_about_end else said.order
            yield min(float(probabilities[row, 0]), 1.0)  # Rounding can take a probability just past 1.


def _event_counts(document: LabelledDocument, read: ReadText, words: list[int]) -> dict[str, int]:
    """Counts the words that the model finds to be events, those that are labelled so, and those that are both.

    A status counts as an event's unless the document's unmarked words may have it. A word whose label allows both
    kinds of status is unclear, and counts neither way.
    """
    is_marked = [status not in document.unmarked for status in STATUSES]
    if not (any(is_marked) and words):
        return {}
    kinds = {}
    for word, event in zip(words, document.events, strict=True):
        kinds[word] = {status not in document.unmarked for status in event.statuses}
    labelled = {word for word, kind in kinds.items() if kind == {True}}
    unclear = {word for word, kind in kinds.items() if kind == {True, False}}
    probability_of_event = read.statuses() @ is_marked
    found = set(np.flatnonzero(probability_of_event > 0.5).tolist()) - unclear
    return {"both": len(found & labelled), "found": len(found), "labelled": len(labelled)}
