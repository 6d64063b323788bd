"""Timing several systems in turns, so that a drift in the machine's speed falls on all alike."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping

PRODUCT = "symtime"


def race(systems: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Each system's seconds in each round. Warm the systems up first."""
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    for _ in range(rounds):
        for name, system in systems.items():
            start = time.perf_counter()
            system()
            seconds[name].append(time.perf_counter() - start)
            print(f"{name}: {seconds[name][-1]:.3f} s", file=sys.stderr)
    return seconds


def speedups(seconds: Mapping[str, list[float]], product: str = PRODUCT) -> dict[str, dict[str, float]]:
    """The median and the range over the rounds of each other system's time over the product's."""
    found = {}
    for name in sorted(seconds.keys() - {product}):
        ratios = [theirs / ours for theirs, ours in zip(seconds[name], seconds[product], strict=True)]
        found[name] = {summary.__name__: round(summary(ratios), 2) for summary in (statistics.median, min, max)}
    return found


def report(seconds: Mapping[str, list[float]], **facts: object) -> None:
    medians = {name: round(statistics.median(times), 3) for name, times in seconds.items()}
    print(json.dumps({**facts, "seconds": medians, "speedup_over": speedups(seconds)}, indent=2))
