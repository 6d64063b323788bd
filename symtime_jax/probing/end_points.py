"""What a TimeML relation says of two events' starts and ends, after Vashishtha et al. (2020)."""

import itertools
from typing import NamedTuple

STARTED, ENDED = "started", "ended"

Interval = tuple[int, int]

# A typical start and end for the first event, and for the second.
_PROTOTYPES: dict[str, tuple[Interval, Interval]] = {
    "BEFORE": ((1, 10), (30, 60)),
    "IBEFORE": ((1, 30), (30, 60)),
    "BEGINS": ((1, 30), (1, 70)),
    "ENDS": ((70, 90), (10, 90)),
    "IS_INCLUDED": ((30, 60), (10, 80)),
    "DURING": ((1, 40), (20, 70)),
    "SIMULTANEOUS": ((20, 60), (20, 60)),
    "IDENTITY": ((20, 60), (20, 60)),
}
_INVERSES = {
    "AFTER": "BEFORE",
    "IAFTER": "IBEFORE",
    "BEGUN_BY": "BEGINS",
    "ENDED_BY": "ENDS",
    "INCLUDES": "IS_INCLUDED",
    "DURING_INV": "DURING",
}
_PROTOTYPES |= {inverse: (_PROTOTYPES[name][1], _PROTOTYPES[name][0]) for inverse, name in _INVERSES.items()}
RELATIONS = tuple(_PROTOTYPES)
# TimeBank-Dense's BEFORE and AFTER allow the events to overlap. These are the claims, by number, that turn on it.
_OPEN_IF_DENSE = {"BEFORE": (2, 5), "AFTER": (1, 6)}


class Claim(NamedTuple):
    """One event, the pair's first (0) or second (1), reached `point` before the other reached `other_point`."""

    subject: int
    point: str
    other_point: str
    holds: bool


def claims(relation: str, dense: bool) -> list[Claim]:
    """The eight claims about a pair, less those that the relation leaves open."""
    times = [dict(zip((STARTED, ENDED), interval, strict=True)) for interval in _PROTOTYPES[relation]]
    every = [
        Claim(subject, point, other_point, times[subject][point] < times[1 - subject][other_point])
        for subject, point, other_point in itertools.product((0, 1), (STARTED, ENDED), (STARTED, ENDED))
    ]
    left_open = _OPEN_IF_DENSE.get(relation, ()) if dense else ()
    return [claim for number, claim in enumerate(every) if number not in left_open]
