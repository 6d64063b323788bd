"""A claim about two events: `EVENT_A starts|ends before|after EVENT_B`."""

import dataclasses
import re

from symtime_jax.core.errors import InputError
from symtime_jax.core.text import MAX_EVENT_CHARACTERS, clean_event, clean_text

COMPARATOR_PHRASE = re.compile(r"(?<![\w'’-])(starts|ends)\s+(before|after)(?![\w-])", re.IGNORECASE)

_COMPARATORS = {"start": "starts", "starts": "starts", "end": "ends", "ends": "ends"}
_RELATIONS = ("before", "after")
_MAX_CHARACTERS = 2 * MAX_EVENT_CHARACTERS + 100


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
        """Reads a sentence such as "she packed ends before the taxi came"."""
        text = clean_text(text, "the hypothesis", _MAX_CHARACTERS)
        parts = COMPARATOR_PHRASE.split(text)
        if len(parts) == 1:
            raise InputError(
                f"the hypothesis {text[:80]!r} compares nothing. Join its two events with "
                "'starts before', 'starts after', 'ends before' or 'ends after'."
            )
        if len(parts) > 4:
            raise InputError(
                f"the hypothesis {text[:80]!r} is ambiguous: it has more than one phrase like 'starts before'. "
                "Reword it, or give event_a, comparator, relation and event_b as separate fields."
            )
        return cls(*parts)

    @property
    def is_about_end(self) -> bool:
        return self.comparator == "ends"

    @property
    def says_before(self) -> bool:
        return self.relation == "before"

    def __str__(self) -> str:
        return f"{self.event_a} {self.comparator} {self.relation} {self.event_b}"
