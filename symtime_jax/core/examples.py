"""What models are asked, and what they learn from."""

import dataclasses
from typing import ClassVar, NamedTuple, TypeVar, final

from symtime_jax.core.hypothesis import Hypothesis
from symtime_jax.core.text import clean_story


class Query(NamedTuple):
    story: str
    hypothesis: Hypothesis

    @classmethod
    def of(cls, story: str, hypothesis: str | Hypothesis) -> "Query":
        """Cleans the story and reads the hypothesis, or raises `InputError`."""
        return cls(
            clean_story(story), hypothesis if isinstance(hypothesis, Hypothesis) else Hypothesis.parse(hypothesis)
        )


class Event(NamedTuple):
    """An event whose duration is asked. `verb_index` counts its space-separated words from 0."""

    text: str
    story: str = ""
    verb_index: int | None = None


@dataclasses.dataclass(frozen=True)
class OrderExample:
    """A labelled pair of events. A hypothesis and its opposite give the same example.

    An extracted example of any kind names its `document`, by which it is split.
    """

    story: str
    event_a: str
    comparator: str
    event_b: str
    before: bool
    distance: int | None = None
    document: str = dataclasses.field(default="", compare=False)

    @classmethod
    def of(cls, query: Query, holds: bool, distance: int | None = None) -> "OrderExample":
        story, hypothesis = query
        before = holds == hypothesis.says_before
        return cls(story, hypothesis.event_a, hypothesis.comparator, hypothesis.event_b, before, distance)

    @property
    def query(self) -> Query:
        return Query(self.story, Hypothesis(self.event_a, self.comparator, "before", self.event_b))

    def swapped(self) -> "OrderExample":
        """The same fact told from the other event. A fact about an end has no such twin."""
        if self.comparator == "ends":
            return self
        return dataclasses.replace(self, event_a=self.event_b, event_b=self.event_a, before=not self.before)


@dataclasses.dataclass(frozen=True)
class DurationExample:
    """How long an event lasts. `verb_index` counts the event's space-separated words from 0."""

    story: str
    event: str
    unit: int
    verb_index: int | None = None
    document: str = dataclasses.field(default="", compare=False)


@dataclasses.dataclass(frozen=True)
class ParagraphExample:
    """Text for span corruption. `seed` chooses the spans."""

    story: str
    seed: int = 0
    document: str = dataclasses.field(default="", compare=False)


@final
@dataclasses.dataclass(frozen=True)
class EntailmentExample:
    """A premise and any sentence about it, for an encoder. Examples of one `passage` are never split."""

    document: ClassVar[str] = ""

    story: str
    hypothesis: str
    holds: bool
    passage: str = ""


Example = OrderExample | DurationExample | ParagraphExample
AnyExample = TypeVar("AnyExample", Example, EntailmentExample)


def unit_of(example: Example | EntailmentExample) -> int | None:
    """The example's distance or duration, if it has one."""
    if isinstance(example, OrderExample):
        return example.distance
    return example.unit if isinstance(example, DurationExample) else None
