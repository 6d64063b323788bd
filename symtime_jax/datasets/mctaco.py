"""MC-TACO's questions about durations (Zhou et al. 2019), and the fixed rule by which a model answers them."""

import dataclasses
import re
from collections.abc import Mapping
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Event
from symtime_jax.core.units import typical_unit, unit_of_hours
from symtime_jax.datasets.rows import NOT_UTF8, SAVE_AS_UTF8, TextFile
from symtime_jax.times.amounts import AMOUNT, hours_of

_DURATION = "event duration"
_CATEGORIES = (_DURATION, "event ordering", "frequency", "stationarity", "typical time")
_LABELS = {"yes": True, "no": False}
_COLUMNS = 5

_OPENING = re.compile(
    r"(?:for )?how (?:long|much time|many \w+) "
    r"(?:(?:did|does|do|will|would|has|have|had|was|were|is|are) )?(?:it take (?:for |to )?)?",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?: (?:last|take))?(?: for)?\W*$", re.IGNORECASE)
_AMOUNT = re.compile(rf"(?<!\w){AMOUNT}")
# Wordings of candidates that `AMOUNT` would misread, each with one of the same unit that it knows.
_REWORDINGS = (
    (r"\b(dozen|hundred|thousand|[mb]illion)s of\b", r"3 \1"),
    (r"\b(?:b|tr)illion\b", "million"),
    (r"^(second|minute|hour|day|week|month|year|decade|century)$", r"a \1"),
    (r"(?<!\d)\.(?=\d)", "0."),
    (r"(\.\d{3})\d+", r"\1"),
)


class CandidateAnswer(NamedTuple):
    """A candidate answer: the unit of the amount of time that it names, if it names one, and its label."""

    unit: int | None
    is_plausible: bool


@dataclasses.dataclass(frozen=True)
class DurationQuestion:
    """The event that a question asks about, with its sentence as the story, and the question's candidate answers."""

    event: Event
    candidates: tuple[CandidateAnswer, ...]

    def answers(self, estimate: Mapping[str, float]) -> list[bool]:
        """Returns whether each candidate is accepted, given the probability that the event lasts each unit.

        One is accepted if its unit is the estimate's median unit or next to it. One that names no amount is rejected.
        """
        median = typical_unit(estimate)
        return [each.unit is not None and abs(each.unit - median) <= 1 for each in self.candidates]


class DurationQuestions(NamedTuple):
    """A file's questions about durations, and how many of its questions are of other categories."""

    questions: list[DurationQuestion]
    others: int


def is_mctaco(file: TextFile) -> bool:
    """Whether a file is MC-TACO's, which is told by the category at the end of one of its first two rows."""
    if not file.path.is_file():
        return False
    rows = (_cells(line) for _, line in file.lines() if line.strip())
    opening = next(rows, []), next(rows, [])
    return any(len(cells) == _COLUMNS and cells[-1].lower() in _CATEGORIES for cells in opening)


def read_mctaco(file: TextFile) -> DurationQuestions:
    """Reads rows of a sentence, a question, a candidate, `yes` or `no`, and a category, or raises `InputError`.

    As in MC-TACO's evaluator, the rows with the same sentence and question make one question.
    """
    candidates: dict[tuple[str, str], list[CandidateAnswer]] = {}
    others = set()
    for number, line in file.lines():
        cells = _cells(line)
        if not any(cells) or (number == 1 and cells[0].lower() == "sentence"):
            continue
        if NOT_UTF8.search(line):
            raise file.error(number, SAVE_AS_UTF8)
        if len(cells) != _COLUMNS or cells[3].lower() not in _LABELS or cells[4].lower() not in _CATEGORIES:
            form = "a sentence, a question, an answer, yes or no, and one of its five categories"
            raise file.error(number, f"this is not a row of MC-TACO. Give {form}, with tabs between them.")
        sentence, question, answer, label, category = cells
        if category.lower() == _DURATION:
            candidate = CandidateAnswer(unit_named(answer), _LABELS[label.lower()])
            candidates.setdefault((sentence, question), []).append(candidate)
        else:
            others.add((sentence, question))
    if not candidates:
        raise InputError(f"{file.name} has no Event Duration question, which is the only kind that can be scored.")
    questions = [
        DurationQuestion(Event(event_asked_about(question), sentence), tuple(its_candidates))
        for (sentence, question), its_candidates in candidates.items()
    ]
    return DurationQuestions(questions, len(others))


def event_asked_about(question: str) -> str:
    """Returns a question without the words that ask for a duration: "How long did the war last?" gives "the war"."""
    return _CLOSING.sub("", _OPENING.sub("", " ".join(question.split()), count=1)) or question


def unit_named(answer: str) -> int | None:
    """Returns the unit, as a place in `UNITS`, of the first amount of time in an answer, or None if it has none."""
    answer = " ".join(answer.lower().split())
    for wording, known in _REWORDINGS:
        answer = re.sub(wording, known, answer)
    amount = _AMOUNT.search(answer)
    return unit_of_hours(hours_of(amount[0])) if amount else None


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().lstrip("\ufeff").split("\t")]
