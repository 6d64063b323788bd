"""The seven units in which distances and durations are told."""

import bisect
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from symtime_jax.core.errors import InputError

Array = Any  # A NumPy array or a JAX array.

UNITS = ("minutes", "hours", "days", "weeks", "months", "years", "decades")

# The hours at which each unit after minutes begins.
BOUNDARIES = {
    "calendar": (1, 24, 7 * 24, 30 * 24, 365 * 24, 3650 * 24),  # The largest unit that a span fills once.
    "authors": (0.5, 12, 84, 336, 4320, 43800),  # As in Zhou et al.'s files.
}

_BEYOND_THE_ENDS = {"instant": 0, "second": 0, "centuries": 6, "century": 6, "forever": 6}
_NUMBERS = {unit.removesuffix("s"): number for number, unit in enumerate(UNITS)} | _BEYOND_THE_ENDS


def unit_number(name: object) -> int:
    """A unit's place in `UNITS`. Anything below minutes or above decades goes to that end."""
    word = str(name).strip().lower()
    number = _NUMBERS.get(word, _NUMBERS.get(word.removesuffix("s")))
    if number is None:
        raise InputError(f"{str(name)[:40]!r} is not a unit. Use one of: {', '.join(UNITS)}.")
    return number


def median_unit(names: Iterable[object]) -> int:
    """The median of several labels; of two middle ones, the shorter."""
    return statistics.median_low(unit_number(name) for name in names)


def typical_units(probabilities: Array) -> Array:
    """The median unit of each estimate in a NumPy or JAX array, whose last axis has the seven probabilities.

    Where an estimate is spread out, its likeliest unit is often at one end of it.
    """
    return (probabilities[..., :-1].cumsum(axis=-1) < 0.5).sum(axis=-1)


def typical_unit(probabilities: Mapping[str, float]) -> int:
    """The median unit of one estimate, which has each unit's probability by its name."""
    import numpy as np  # It would double the time that importing the package takes.

    return int(typical_units(np.array([probabilities[unit] for unit in UNITS])))


def likely_units(probabilities: Mapping[str, float]) -> Sequence[str]:
    """Returns the median unit of an estimate, with as many of its neighbours as make them likelier than not."""
    chances = [probabilities[unit] for unit in UNITS]
    first = last = typical_unit(probabilities)
    while sum(chances[first : last + 1]) < 0.5 and last - first + 1 < len(UNITS):
        if last + 1 == len(UNITS) or (first > 0 and chances[first - 1] >= chances[last + 1]):
            first -= 1
        else:
            last += 1
    return UNITS[first : last + 1]


def unit_of_hours(hours: float, boundaries: str = "calendar") -> int:
    """The unit of a span of time: 90 minutes are hours, and 18 months are years."""
    return bisect.bisect_right(BOUNDARIES[boundaries], hours)
