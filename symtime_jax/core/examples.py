"""What models learn from, and how it is split, balanced and varied under either trainer."""

import dataclasses
import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar, final

from symtime_jax.core.errors import require
from symtime_jax.core.hypotheses import Hypothesis, Query

ORDER, DISTANCE, DURATION, PARAGRAPH = KINDS = ("order", "distance", "duration", "paragraph")

# The networks that learn from an `EntailmentExample`.
DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
TRANSFORMER, BILSTM = ENTAILMENT_NETWORKS = ("transformer", "bilstm")

_SMALL_CORPUS_DEV_FRACTION = 0.1
_FEWEST_DOCUMENTS_TO_SPLIT = 5

Fields = dict[str, Any]  # An example as a row of a file.


class Event(NamedTuple):
    """An event whose duration is asked. `verb_index` counts its space-separated words from 0."""

    text: str
    story: str = ""
    verb_index: int | None = None


@dataclasses.dataclass(frozen=True)
class OrderExample:
    """A labelled pair of events. A hypothesis and its opposite give the same example.

    Attributes:
        story: The text that tells of the events.
        event_a: The first event.
        comparator: `starts` or `ends`: which point of A is compared with the start of B.
        event_b: The second event.
        before: Whether that point of A is before the start of B.
        distance: The time between the two starts, as a place in `UNITS`, if it is known.
        document: The document that an extracted example of any kind is from, which decides its split.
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
        """Returns the fact that a query states, given whether its hypothesis `holds`."""
        story, hypothesis = query
        before = holds == hypothesis.says_before
        return cls(story, hypothesis.event_a, hypothesis.comparator, hypothesis.event_b, before, distance)

    @property
    def query(self) -> Query:
        """The pair as a query that says "before", and so holds exactly if `before` is true."""
        return Query(self.story, Hypothesis(self.event_a, self.comparator, "before", self.event_b))

    def swapped(self) -> "OrderExample":
        """Returns the same fact with A and B exchanged. A fact about an end cannot be, and is returned unchanged."""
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


def is_held_out(document: str, fraction: float) -> bool:
    """Whether a document is among the `fraction` of all documents that is kept out of training.

    The name alone decides, so a document stays in its split whatever else the corpus holds.
    """
    return _draw_for(document) < fraction


def held_out_stories(stories: Collection[str], fraction: float, seed: int = 0) -> set[str]:
    """Chooses the `fraction` of `stories` to keep out of training, and at least one.

    Stories may be few, so an exact number is taken, where `is_held_out` would decide for each by chance.
    """
    shuffled = sorted(stories, key=lambda story: hashlib.sha256(f"{seed} {story}".encode()).digest())
    return set(shuffled[: max(1, round(fraction * len(shuffled)))])


def small_corpus_dev(records: Iterable[tuple[str, str]], fraction: float) -> set[str] | None:
    """Returns what to hold out of a corpus whose documents `is_held_out` puts all on one side, or else None.

    That is a tenth of its documents, or `fraction` if that is more. Of fewer than five documents, such a share of the
    stories is held out, although they may overlap with others. A corpus of one story keeps it for training.

    Args:
        records: Each example's document and story. They are read only until both sides have a document.
        fraction: The share of the documents that was to be held out.
    """
    sides, documents, stories = set(), set(), set()
    for document, story in records:
        sides.add(is_held_out(document, fraction))
        if len(sides) == 2:
            return None
        documents.add(document)
        stories.add(story)
    groups = documents if len(documents) >= _FEWEST_DOCUMENTS_TO_SPLIT else stories
    return held_out_stories(groups, max(fraction, _SMALL_CORPUS_DEV_FRACTION)) if len(groups) > 1 else set()


def check_unit_balance(balance: float) -> None:
    """Raises `ConfigError` unless the `unit_balance` setting is from 0 to 1."""
    require(0 <= balance <= 1, f"unit_balance is {balance}. Use a number from 0 (as they occur) to 1 (all equal).")


def check_swap_rate(rate: float) -> None:
    """Raises `ConfigError` unless the `swap_rate` setting is from 0 to 1."""
    require(0 <= rate <= 1, f"swap_rate is {rate}. Use a share from 0 to 1.")


def unit_shares(counts: Sequence[int], balance: float) -> list[float]:
    """How often each unit is drawn: in proportion to its count to the power of 1 − `balance`."""
    weights = [count ** (1 - balance) if count else 0.0 for count in counts]
    return [weight / sum(weights) for weight in weights]


def for_training(example: AnyExample, draw: float, swap_rate: float) -> AnyExample:
    """Returns the example as one pass of training shows it, given a uniform random `draw` from 0 to 1.

    A paragraph gets a new seed, and a pair is swapped at `swap_rate`. Questions always ask "before", so swapping the
    events makes half of them negative, and hides the order of telling.
    """
    if isinstance(example, ParagraphExample):
        return dataclasses.replace(example, seed=int(draw * 2**31))
    return example.swapped() if isinstance(example, OrderExample) and draw < swap_rate else example


def for_scoring(example: AnyExample) -> AnyExample:
    """Returns the example as it is scored: half of the extracted pairs are swapped, and always the same ones.

    As they are found in text, nearly all pairs with a distance are "before".
    """
    return for_training(example, _draw_for(example.story), 0.5) if example.document else example


def _draw_for(text: str) -> float:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48
