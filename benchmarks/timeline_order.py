"""Timelines from raw text, against the order of labelled pairs of events."""

import argparse
import collections
import json
import statistics

from symtime_jax import SymTime, Timeline, TimelineEvent, build_timeline
from symtime_jax.core.examples import Fields
from symtime_jax.core.metrics import Reliability
from symtime_jax.datasets.registry import DATA_SETS

DEV_SETS = ("documents", "timeset", "narrativetime")


def rows_of(name: str) -> list[Fields]:
    return DATA_SETS[name].rows("validation" if name in DEV_SETS else "test")


def found_events(row: Fields, timeline: Timeline) -> dict[object, TimelineEvent | None]:
    """For each labelled event, the one whose main word is among its words."""
    told = [(event.head, event) for event in timeline.events if event.head]

    def found(start: int, end: int) -> TimelineEvent | None:
        return next((event for head, event in told if head[0] < end and start < head[1]), None)

    return {each["id"]: found(each["start"], each.get("end", each["start"] + 1)) for each in row["events"]}


def scores(rows: list[Fields], timelines: list[Timeline]) -> dict[str, float]:
    """In percent. In `order`, a pair with a missed event keeps the order of telling; in `strict` it is wrong."""
    marks, reliability = collections.defaultdict(list), Reliability()
    for row, timeline in zip(rows, timelines, strict=True):
        found, starts = found_events(row, timeline), {event["id"]: event["start"] for event in row["events"]}
        marks["events_found"] += [event is not None for event in found.values()]
        for relation in (each for each in row["relations"] if each["relation"] in ("before", "after")):
            ids = (relation["first"], relation["second"])[:: 1 if relation["relation"] == "before" else -1]
            (first, second), as_told = map(found.get, ids), starts[ids[0]] < starts[ids[1]]
            marks["order_of_telling"].append(as_told)
            is_placed = first is not None and second is not None and first is not second
            is_right = bool(first and second and first.start < second.start)
            is_sure = bool(first and second and is_placed and not (first.doubtful or second.doubtful))
            marks["order"].append(is_right if is_placed else as_told)
            marks["strict"].append(is_right)
            marks["share_not_doubtful"].append(is_sure)
            marks["order_not_doubtful"] += [is_right] * is_sure
            if first and second and is_placed:
                reliability.add((first.confidence + second.confidence) / 2, is_right)
    percents = {name: round(100 * statistics.mean(values), 1) for name, values in marks.items() if values}
    return {"pairs": len(marks["order"]), **percents, "calibration_error": round(reliability.error or 0, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", default=DEV_SETS, help=f"Of {', '.join(DEV_SETS)}, and matres_events, a test set."
    )
    parser.add_argument("--model", default="symtime-reader")
    parser.add_argument("--dtype", default="auto")
    options = parser.parse_args()
    model = SymTime.load(options.model, dtype=options.dtype, both_ways=False)
    for name in options.sets:
        rows = rows_of(name)
        timelines = [build_timeline(row["text"], model=model, created=row.get("created")) for row in rows]
        print(json.dumps({"set": name, **scores(rows, timelines)}), flush=True)


if __name__ == "__main__":
    main()
