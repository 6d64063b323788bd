"""Times each feature through each interface, in new processes, at a small size and a large one. For Linux.

Start-up is the time of the small size with warm caches. Throughput is the further work over the further time. The
floor is the time of the part that cannot be avoided: for a network, its dense products at this machine's best rate.
"""

import argparse
import functools
import importlib.util
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import ceiling
from benchmarks.timing import Usage, run_python
from benchmarks.workloads import FEATURES, Work
from symtime_jax.cli.console import print_table
from symtime_jax.io.files import CACHE_VARIABLE
from symtime_jax.nn.config import SIZES
from symtime_jax.nn.hardware import INT8, choose_answering_dtype, choose_dtype

_NOISE_SECONDS = 0.5
_COLUMNS = {
    "feature": "Feature",
    "interface": "Interface",
    "first_start_seconds": "First start (s)",
    "start_seconds": "Start-up (s)",
    "large": "Large size",
    "large_seconds": "Time (s)",
    "a_second": "A second",
    "peak_gigabytes": "Peak (GB)",
    "share_of_ceiling": "Floor over time",
    "floor": "Floor",
}


@functools.cache
def operations_a_second(trains: bool) -> float:
    architecture = SIZES["flan-t5-base"]
    dtype = choose_dtype("auto") if trains else choose_answering_dtype("auto", architecture)
    return ceiling.int8_operations_a_second(architecture) if dtype == INT8 else ceiling.xla_operations_a_second(dtype)


def run(work: Work, interface: str, folder: Path) -> Usage:
    shutil.rmtree(folder / "out", ignore_errors=True)  # A run that found its own output would only resume.
    return run_python(work.calls[interface])


def measure(name: str, scratch: Path, interfaces: Sequence[str] | None) -> Iterator[dict[str, Any]]:
    """Yields a row for each interface of one feature."""
    feature = FEATURES[name]
    folders = [scratch / f"{name}-{size}" for size in feature.sizes]
    for folder in folders:
        folder.mkdir()
    small, large = map(feature.prepare, feature.sizes, folders)
    for interface in large.calls:
        if (interfaces and interface not in interfaces) or (interface == "t5x" and not importlib.util.find_spec("t5x")):
            continue
        first, start = (run(small, interface, folders[0]) for _ in range(2))
        whole = run(large, interface, folders[1])
        floor = large.floor_seconds or large.products / operations_a_second(large.trains)
        further_work, further_seconds = feature.sizes[1] - feature.sizes[0], whole.seconds - start.seconds
        yield {
            "feature": name,
            "interface": interface,
            "first_start_seconds": round(first.seconds, 1),
            "start_seconds": round(start.seconds, 2),
            "large": f"{feature.sizes[1]:,} {feature.unit}",
            "large_seconds": round(whole.seconds, 1),
            "a_second": round(further_work / further_seconds, 1)
            if further_seconds > _NOISE_SECONDS
            else "too quick to tell",
            "peak_gigabytes": round(whole.peak_gigabytes, 2),
            "share_of_ceiling": round(floor / whole.seconds, 2),
            "floor": feature.floor,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(FEATURES)}; default: all")
    parser.add_argument("--interface", action="append", help="only this interface, such as command or Python")
    parser.add_argument("--cold", action="store_true", help="begin with an empty cache, so that a first start compiles")
    parser.add_argument("--report", type=Path, help="also write the rows to this JSON file")
    options = parser.parse_args()
    if unknown := set(options.features) - FEATURES.keys():
        parser.error(f"there is no feature {min(unknown)}")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # This process shares the card with those it times.

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        if options.cold:
            os.environ[CACHE_VARIABLE] = f"{scratch}/cache"
        for name in options.features or FEATURES:
            for row in measure(name, Path(scratch), options.interface):
                print(json.dumps(row), flush=True)
                rows.append(row)
    cells = [[str(row[column]) for column in _COLUMNS] for row in rows]
    print_table("Every feature", list(_COLUMNS.values()), cells)
    if options.report:
        options.report.write_text(json.dumps(rows, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
