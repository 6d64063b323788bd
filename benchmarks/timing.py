"""Timing several systems in turns, so that a drift in the machine's speed falls on all alike."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

PRODUCT = "symtime"


class Usage(NamedTuple):
    """What a process took. The memory is that of the largest process, if it started others."""

    seconds: float
    peak_gigabytes: float


def run_python(arguments: Sequence[str]) -> Usage:
    """Runs Python in a new process, which must succeed. For Linux."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{log.read()[-2000:]}\nThat was `python {shlex.join(arguments)[:200]}`, which failed.")
    return Usage(seconds, usage.ru_maxrss * 1024 / 1e9)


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
