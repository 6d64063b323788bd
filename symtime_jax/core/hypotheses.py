"""A claim about two events in a story, in its one clean form, and a model's answer to it."""

import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

from symtime_jax.core import order_words
from symtime_jax.core.errors import InputError
from symtime_jax.core.units import UNITS

MAX_STORY_CHARACTERS = 100_000
MAX_EVENT_CHARACTERS = 1_000

# Word processors curl quotation marks, and have hyphens of their own, such as one at which no line breaks.
TYPED_MARKS = str.maketrans("‘’“”\u2010\u2011", "''\"\"--")
# Pasted text brings byte-order marks, zero-width spaces and soft hyphens.
_AS_TYPED = TYPED_MARKS | str.maketrans("", "", "\ufeff\u200b\u00ad")
_SURROGATE = re.compile("[\ud800-\udfff]")

COMPARATOR_PHRASE = re.compile(r"(?<![\w'’-])(starts|ends)\s+(before|after)(?![\w-])", re.IGNORECASE)

# Other ways to say it, which are tried only where the four plain phrases are absent.
_ENDING = rf"{order_words.ENDING}|(?:is|was|were|are|be) over"
_STARTING = rf"{order_words.STARTING}|commence[sd]?|{order_words.HAPPENING}"
_ORDER = rf"(?:({order_words.BEFORE})|{order_words.AFTER})(?![\w-])"
_WORDED = re.compile(
    rf"(?<![\w'-])(?:(?:had|has|have|will|did) (?:already |have )?)?(?:({_ENDING})|{_STARTING}) {_ORDER}", re.I
)
_BARE = re.compile(rf"()(?<![\w'-]){_ORDER}", re.IGNORECASE)

_COMPARATORS = {"start": "starts", "starts": "starts", "end": "ends", "ends": "ends"}
_RELATIONS = ("before", "after")
_MAX_CHARACTERS = 2 * MAX_EVENT_CHARACTERS + 100

ENTAILMENT, CONTRADICTION = "entailment", "contradiction"

T = TypeVar("T")


def as_typed(text: str) -> str:
    """Returns `text` with plain quotation marks, hyphens and spaces, and without invisible characters."""
    return " ".join((text if text.isascii() else text.translate(_AS_TYPED)).split())


def clean_text(text: object, what: str, limit: int, trailing: str = "") -> str:
    """Returns `text` as `as_typed` does, or raises `InputError` if it is empty, too long or not text.

    Args:
        text: Whatever the user gave.
        what: What messages call it, such as "the story".
        limit: The most characters that it may have once it is cleaned.
        trailing: Characters to strip from its end.
    """
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}. Give it as one string.")
    cleaned = as_typed(text).rstrip(trailing)
    if len(cleaned) > limit:
        raise InputError(f"{what} has {len(cleaned):,} characters and the limit is {limit:,}. Shorten it.")
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError(f"{what} is not valid Unicode. Encode it as UTF-8.")
    if not cleaned.strip(". "):
        raise InputError(f"{what} is empty. Fill it in.")
    return cleaned


def clean_story(story: object) -> str:
    """Returns a story in its clean form, or raises `InputError` if it is empty, too long or not text."""
    return clean_text(story, "the story", MAX_STORY_CHARACTERS)


def clean_event(event: object, what: str = "the event") -> str:
    """Returns an event in its clean form, with no final full stop, or raises an `InputError` that calls it `what`."""
    return clean_text(event, what, MAX_EVENT_CHARACTERS, trailing=". ")


class Comparison(NamedTuple):
    """Two events of a story. With `with_end`, A's end is wanted too."""

    event_a: str
    event_b: str
    with_end: bool


@dataclasses.dataclass(frozen=True)
class Hypothesis:
    """Says that `event_a` starts (or ends) before (or after) the *start* of `event_b`."""

    event_a: str
    comparator: str
    relation: str
    event_b: str

    def __post_init__(self) -> None:
        comparator = _COMPARATORS.get(str(self.comparator).strip().lower())
        if comparator is None:
            raise InputError(f"the comparator is {str(self.comparator)[:40]!r}. Use 'starts' or 'ends'.")
        relation = str(self.relation).strip().lower()
        if relation not in _RELATIONS:
            raise InputError(f"the relation is {str(self.relation)[:40]!r}. Use 'before' or 'after'.")
        object.__setattr__(self, "event_a", clean_event(self.event_a, "the first event"))
        object.__setattr__(self, "comparator", comparator)
        object.__setattr__(self, "relation", relation)
        object.__setattr__(self, "event_b", clean_event(self.event_b, "the second event"))

    @classmethod
    def parse(cls, text: str) -> "Hypothesis":
        """Reads a sentence such as "she packed ends before the taxi came", or "the talks began prior to the strike"."""
        text = clean_text(text, "the hypothesis", _MAX_CHARACTERS)
        parts = COMPARATOR_PHRASE.split(text)
        if len(parts) == 1:
            parts = _reworded(text)
        if len(parts) > 4:
            raise InputError(
                f"the hypothesis {text[:80]!r} is ambiguous: it has more than one phrase like 'starts before'. "
                "Reword it, or give event_a, comparator, relation and event_b as separate fields."
            )
        return cls(*parts)

    @property
    def is_about_end(self) -> bool:
        """Whether it is about the end of A, and not its start."""
        return self.comparator == "ends"

    @property
    def says_before(self) -> bool:
        """Whether it says "before", and not "after"."""
        return self.relation == "before"

    @property
    def comparison(self) -> Comparison:
        """What a model is asked, which is the same for a hypothesis and its opposite."""
        return Comparison(self.event_a, self.event_b, self.is_about_end)

    def __str__(self) -> str:
        return f"{self.event_a} {self.comparator} {self.relation} {self.event_b}"


def _reworded(text: str) -> list[str]:
    """Splits a hypothesis in any tense, or with the usual synonyms, into A, the comparator, the relation and B.

    One with a bare "before" or "after" is about two starts.
    """
    plain = re.sub(r"(?i)^(?:did|does|will|is it true that) (.*?)\??$", r"\1", text).rstrip("?")
    found = list(_WORDED.finditer(plain)) or list(_BARE.finditer(plain))
    if len(found) != 1:
        problem = "is ambiguous: it has more than one word like 'before'" if found else "compares nothing"
        raise InputError(
            f"the hypothesis {text[:80]!r} {problem}. Join its two events with 'starts before', 'starts after', "
            "'ends before' or 'ends after', as in: she packed ends before the taxi came."
        )
    [cue] = found
    if re.search(rf"(?i)\w (?:{_ENDING})\.?$", plain[cue.end() :]):
        raise InputError(f"the hypothesis {text[:80]!r} is about its second event's end. Put that event first.")
    comparator = "ends" if cue[1] else "starts"
    relation = "before" if cue[2] else "after"
    return [plain[: cue.start()], comparator, relation, plain[cue.end() :]]


class Query(NamedTuple):
    """A story and one hypothesis about it. `Query.of` makes one from a user's text."""

    story: str
    hypothesis: Hypothesis

    @classmethod
    def of(cls, story: str, hypothesis: str | Hypothesis) -> "Query":
        """Cleans the story and reads the hypothesis, or raises `InputError`."""
        return cls(
            clean_story(story), hypothesis if isinstance(hypothesis, Hypothesis) else Hypothesis.parse(hypothesis)
        )


def tempered(pair: Sequence[float], temperature: float) -> tuple[float, float]:
    """Two probabilities with their log-odds divided by `temperature`. The likelier one stays the likelier."""
    first, second = (float(probability) ** (1 / temperature) for probability in pair)
    return first / (first + second), second / (first + second)


class Probabilities(NamedTuple, Generic[T]):
    """The network's four distributions.

    Attributes:
        relation: The probabilities of (before, after) once the model's rule is applied.
        order: The probabilities of (before, after) for the order question as it was asked.
        distance: Each unit's probability for the time between the two starts.
        duration: Each unit's probability for how long A lasts.
    """

    relation: T
    order: T
    distance: T
    duration: T


class Distributions(NamedTuple):
    """What a scorer says of a comparison. What it did not work out is None.

    Attributes:
        start: The probabilities that A starts before B starts, and after.
        end: The probabilities that A ends before B starts, and after.
        distance: Each unit's probability for the time between the two starts.
        duration: Each unit's probability for how long A lasts.
        truncated: Part of the story was left out.
    """

    start: Sequence[float] | None
    end: Sequence[float] | None = None
    distance: Sequence[float] | None = None
    duration: Sequence[float] | None = None
    truncated: bool = False

    @classmethod
    def of(cls, said: Probabilities[Sequence[float]], with_end: bool, derived: bool, truncated: bool) -> Self:
        """Keeps those of the network's outputs that answer what was asked.

        Args:
            said: The network's outputs.
            with_end: A's end was wanted.
            derived: The end comes from the start, the distance and the duration. Otherwise the order question asked
                about the end, and nothing is known of the start.
            truncated: Part of the story was left out.
        """
        if not with_end:
            return cls(said.order, None, said.distance, None, truncated)
        if derived:
            return cls(said.order, said.relation, said.distance, said.duration, truncated)
        return cls(None, said.relation, truncated=truncated)

    def starting(self, start: Sequence[float]) -> Self:
        """Returns a copy with these probabilities for the starts, and an end that agrees with them.

        What ends before B starts also starts before it, so "ends before" is never likelier than "starts before".
        """
        end = self.end if self.end is None or self.end[0] < start[0] else start
        return self._replace(start=start, end=end)

    def judge(self, hypothesis: Hypothesis, estimates: Collection[str], temperature: float) -> "Prediction":
        """Returns the calibrated answer to a hypothesis.

        Args:
            hypothesis: What was asked.
            estimates: Which of "distance" and "duration" the model had labels for. Only those are reported.
            temperature: What the log-odds are divided by.
        """
        relation = self.end if hypothesis.is_about_end else self.start
        assert relation is not None
        before, after = tempered(relation, temperature)
        return Prediction(
            hypothesis,
            holds=(relation[0] > relation[1]) == hypothesis.says_before,
            probability=before if hypothesis.says_before else after,
            starts_before=None if self.start is None else tempered(self.start, temperature)[0],
            distance=by_unit(self.distance) if self.distance is not None and "distance" in estimates else None,
            duration=by_unit(self.duration) if self.duration is not None and "duration" in estimates else None,
            truncated=self.truncated,
        )


@dataclasses.dataclass(frozen=True)
class Prediction:
    """Whether a hypothesis holds in a story.

    Attributes:
        hypothesis: What was asked.
        holds: The answer. Of a hypothesis and its opposite, exactly one holds.
        probability: The probability that it holds.
        starts_before: The probability that A starts before B. None for an end under the direct rule, asked one way.
        distance: Each unit's probability for the time between the two starts. None if the model never learnt it.
        duration: Each unit's probability for how long A lasts. Only end hypotheses under a symbolic rule have it.
        truncated: Part of the story was left out to fit the model's window.
        reason: The story's words, if they settle it and the model was not asked.
    """

    hypothesis: Hypothesis
    holds: bool
    probability: float
    starts_before: float | None
    distance: dict[str, float] | None
    duration: dict[str, float] | None
    truncated: bool
    reason: str | None = None

    @classmethod
    def of(
        cls,
        hypothesis: Hypothesis,
        said: Probabilities[Sequence[float]],
        is_symbolic: bool,
        estimates: Collection[str],
        truncated: bool,
        temperature: float = 1.0,
    ) -> "Prediction":
        """Makes a prediction straight from the network's outputs, by `Distributions.of` and `Distributions.judge`."""
        found = Distributions.of(said, hypothesis.is_about_end, is_symbolic, truncated)
        return found.judge(hypothesis, estimates, temperature)

    @property
    def label(self) -> str:
        """The answer as a word: `entailment` or `contradiction`."""
        return ENTAILMENT if self.holds else CONTRADICTION

    @property
    def confidence(self) -> float:
        """The probability that the answer is right."""
        return self.probability if self.holds else 1 - self.probability

    def as_record(self) -> dict[str, Any]:
        """The fields that `symtime predict` adds to a row."""
        return {
            "label": self.label,
            "probability": self.probability,
            "starts_before": self.starts_before,
            "distance": self.distance,
            "duration": self.duration,
            "truncated": self.truncated,
        } | ({"reason": self.reason} if self.reason else {})


class Duration(dict[str, float]):
    """Each unit's probability for how long an event lasts. `truncated` says that part of its story was left out."""

    def __init__(self, probabilities: Sequence[float], truncated: bool = False) -> None:
        super().__init__(by_unit(probabilities))
        self.truncated = truncated


def by_unit(probabilities: Sequence[float]) -> dict[str, float]:
    """Returns seven probabilities, given in the order of `UNITS`, by their units' names."""
    return dict(zip(UNITS, probabilities, strict=True))
