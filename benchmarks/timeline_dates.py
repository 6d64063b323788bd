"""The values of times on WikiWars, and the dates of events beside those of the nearest date in the text."""

import argparse
import collections
import json
import re
import statistics
from collections.abc import Iterator

from benchmarks.timeline_order import found_events
from symtime_jax import SymTime, Timeline, build_timeline, find_times
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.datasets.rows import read_rows

PLAIN = re.compile(r"(BC)?(\d{4})((?:-\d\d){0,2})")
EVENT_SETS = ("documents", "semeval15_timeline", "eventstoryline")


def plain_times(row: Fields) -> Iterator[tuple[Fields, str, str | None]]:
    """Each labelled year, month or day, its value in our form, and the value that was found."""
    found = find_times(row["text"], row["created"])
    for time in row["times"]:
        if match := PLAIN.fullmatch(time["value"] or ""):
            value = f"-{int(match[2]) - 1:04}{match[3]}" if match[1] else match[0]
            values = [each.value for each in found if each.start < time["end"] and time["start"] < each.end]
            yield time, value, value if value in values else next(iter(values), None)


def date_scores(rows: list[Fields], timelines: list[Timeline]) -> dict[str, float]:
    """In percent of the dated events. `exact` needs the same precision; `agrees` also lets a finer date count."""
    marks = collections.defaultdict(list)
    for row, timeline in zip(rows, timelines, strict=True):
        found = found_events(row, timeline)
        times = [time for time in find_times(row["text"], row.get("created")) if time.value]
        for event in (each for each in row["events"] if each.get("date")):
            ours = (placed := found[event["id"]]) and placed.date
            nearest = min(times, key=lambda time: abs(time.start - event["start"]), default=None)
            marks["dated"].append(bool(ours))
            for name, date in (("", ours), ("nearest_", nearest and nearest.value)):
                marks[f"{name}exact"].append(date == event["date"])
                marks[f"{name}agrees"].append(bool(date and date.startswith(event["date"])))
            marks["agrees_where_dated"] += marks["agrees"][-1:] if ours else []
    return {"events": len(marks["dated"])} | {name: round(100 * statistics.mean(v), 1) for name, v in marks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="symtime-reader")
    model = SymTime.load(parser.parse_args().model, both_ways=False)
    wars = (row.fields for row in read_rows(find_data("wikiwars/dev.jsonl.gz")))
    marks = [value == found for row in wars for _, value, found in plain_times(row)]
    print(json.dumps({"set": "wikiwars", "times": len(marks), "right": round(100 * statistics.mean(marks), 1)}))
    for name in EVENT_SETS:
        rows = DATA_SETS[name].rows("validation")
        timelines = [build_timeline(row["text"], model=model, created=row.get("created")) for row in rows]
        print(json.dumps({"set": name, **date_scores(rows, timelines)}), flush=True)


if __name__ == "__main__":
    main()
