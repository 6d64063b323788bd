"""An event as a bar on the axis, and Allen's relations between two."""

import dataclasses

DOUBTFUL_BELOW = 0.7
AXIS_NOTE = "The axis shows order. Lengths are only rough: a bar for years is a few times as long as one for minutes."

# By how the two starts compare, and then the two ends: earlier, the same, later.
_INTERSECTING = (
    ("overlaps", "finished by", "contains"),
    ("starts", "equals", "started by"),
    ("during", "finishes", "overlapped by"),
)


@dataclasses.dataclass(frozen=True)
class TimelineEvent:
    """One bar.

    Attributes:
        text: The event as a phrase.
        implicit: The user named it, and it was not found in the story.
        start, end: Its places on the timeline's axis, which has no unit.
        duration: The unit in which it likely lasts. None if neither the text nor the model tells.
        duration_is_stated: The text says how long it lasts.
        confidence: The probability of the less certain of its orderings with the events that start next to it.
        spans: The start and end of each run of its words in the timeline's `story`.
    """

    text: str
    implicit: bool
    start: float
    end: float
    duration: str | None
    duration_is_stated: bool
    confidence: float
    spans: tuple[tuple[int, int], ...]

    @property
    def title(self) -> str:
        return self.text[:1].upper() + self.text[1:]

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    def relation_to(self, other: "TimelineEvent") -> str:
        """One of Allen's thirteen relations, such as `before`, `overlaps` or `during`."""
        if self.end <= other.start:
            return "meets" if self.end == other.start else "before"
        if other.end <= self.start:
            return "met by" if other.end == self.start else "after"
        return _INTERSECTING[_compare(self.start, other.start)][_compare(self.end, other.end)]


def _compare(first: float, second: float) -> int:
    return (first >= second) + (first > second)
