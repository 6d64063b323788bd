"""A labelled document, which is what the read-once model learns from and is scored on."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

from symtime_jax.core.examples import DurationExample, Example, OrderExample

NO_EVENT, HAPPENED, PLANNED, NOT_HAPPENED = STATUSES = ("none", "happened", "planned", "not_happened")
MAX_DOCUMENT_CHARACTERS = 500_000


class LabelledEvent(NamedTuple):
    """An event at a word of the text or, if it has a `phrase`, one that is named apart from the text.

    Attributes:
        start: The first character of its word.
        statuses: Those of `STATUSES` that it may have. A corpus that does not tell some apart allows all of them.
        duration: How long it lasts, as a place in `UNITS`, if that is known.
        phrase: The words that name it, if it is not at a word of the text.
    """

    start: int
    statuses: tuple[str, ...] = STATUSES
    duration: int | None = None
    phrase: str = ""


class LabelledPair(NamedTuple):
    """Whether the start of event `first` or, if `is_about_end`, its end is before the start of `second`."""

    first: int
    second: int
    before: bool = True
    is_about_end: bool = False
    distance: int | None = None


@dataclasses.dataclass(frozen=True)
class LabelledDocument:
    """A text with its events, and the order of some pairs of them.

    Attributes:
        story: The text.
        events: The labelled events.
        pairs: The labelled pairs, which name events by their places in `events`.
        unmarked: The statuses that a word may have if no event is at it.
        document: The name of its source. Texts with the same one always go to the same split.
    """

    story: str
    events: tuple[LabelledEvent, ...]
    pairs: tuple[LabelledPair, ...] = ()
    unmarked: tuple[str, ...] = STATUSES
    document: str = dataclasses.field(default="", compare=False)


def as_documents(examples: Iterable[LabelledDocument | Example]) -> list[LabelledDocument]:
    """Returns examples as documents. All the questions about one story become one, in which their events are named."""
    documents, by_story = [], collections.defaultdict(list)
    for example in examples:
        if isinstance(example, LabelledDocument):
            documents.append(example)
        elif isinstance(example, OrderExample | DurationExample):
            by_story[example.story or repr(example)].append(example)
    return documents + list(map(_with_named_events, by_story.values()))


def _with_named_events(examples: list[OrderExample | DurationExample]) -> LabelledDocument:
    orders = [example for example in examples if isinstance(example, OrderExample)]
    units = {example.event: example.unit for example in examples if isinstance(example, DurationExample)}
    named = set(units)
    for order in orders:
        named.update((order.event_a, order.event_b))
    phrases = sorted(named)  # By the alphabet, so that their places tell nothing of the answers.
    number = {phrase: place for place, phrase in enumerate(phrases)}
    pairs = (
        LabelledPair(number[each.event_a], number[each.event_b], each.before, each.comparator == "ends", each.distance)
        for each in orders
    )
    events = (LabelledEvent(0, duration=units.get(phrase), phrase=phrase) for phrase in phrases)
    return LabelledDocument(examples[0].story, tuple(events), tuple(pairs), document=examples[0].document)
