"""The chronologies of real documents, against their model-made labels: the rows, their dates and their order.

A row tells a labelled entry if its main word lies in one of that entry's mentions. An entry is judged by the first row
that tells it. Dates are compared without zone or seconds.
"""

import argparse
import collections
import itertools
import json
from collections.abc import Iterable, Sequence

from symtime_jax import build_timeline
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.timeline.building import load_model
from symtime_jax.timeline.events import DERIVED, ESTIMATED, HAPPENED, STATED, TimelineEntry
from symtime_jax.times.calendar import plain_value

# Each measure is the share of the second count that the first is.
MEASURES = {
    "key_entries_found": ("key_found", "key"),
    "useful_rows": ("useful", "rows"),
    "right_date": ("key_dated_rightly", "key_dated"),
    "wrong_stated_or_derived": ("firm_wrong", "firm"),
    "pairs_in_order": ("pairs_right", "pairs"),
    "estimates_that_hold": ("estimate_holds", "estimates"),
    "their_mean_probability": ("estimate_probability", "estimates"),
    "undated_given_a_date": ("undated_dated", "undated"),
    "non_facts_marked": ("non_facts_marked", "non_facts"),
    "facts_marked": ("facts_marked", "facts"),
}


def counts_of(document: Fields, rows: Sequence[TimelineEntry]) -> collections.Counter:
    """Counts what `MEASURES` needs for one document."""
    first_rows = {}
    for place, row in enumerate(rows):
        entry = entry_at(document, row.head[0]) if row.head else None
        if entry is not None:
            first_rows.setdefault(id(entry), (place, row, entry))
    keys = [entry for entry in document["entries"] if entry["key"]]
    counts = collections.Counter(documents=1, rows=len(rows), useful=len(first_rows), key=len(keys))
    counts["key_dated"] = sum(bool(entry["date"]) for entry in keys)
    for _, row, entry in first_rows.values():
        counts.update(_counts_of_row(row, entry))

    steps = [entry["step"] for _, _, entry in first_rows.values() if entry["key"] and entry["step"] is not None]
    for earlier, later in itertools.combinations(steps, 2):
        counts.update(pairs=int(earlier != later), pairs_right=int(earlier < later))
    return counts


def _counts_of_row(row: TimelineEntry, entry: Fields) -> dict[str, float]:
    ours, right = plain_value(row.date), entry["date"]
    kind = "facts" if entry["status"] == HAPPENED else "non_facts"
    counts = {"key_found": entry["key"], kind: 1, f"{kind}_marked": row.status != HAPPENED}
    if ours and row.basis == ESTIMATED and row.date_probability is not None:
        holds = right is not None and right.startswith(ours)
        counts |= {"estimates": 1, "estimate_holds": holds, "estimate_probability": row.date_probability}
    if right is None:
        return counts | {"undated": 1, "undated_dated": bool(ours)}
    counts["key_dated_rightly"] = entry["key"] and ours == right
    if ours and row.basis in (STATED, DERIVED):
        counts |= {"firm": 1, "firm_wrong": not (ours.startswith(right) or right.startswith(ours))}
    return counts


def figures(documents: Iterable[Fields], chronologies: Iterable[Sequence[TimelineEntry]]) -> dict[str, float]:
    """Returns the rows of a mean document, and each of `MEASURES` in percent."""
    counts = collections.Counter()
    for document, rows in zip(documents, chronologies, strict=True):
        counts.update({name: float(count) for name, count in counts_of(document, rows).items()})
    shares = {name: round(100 * counts[part] / max(counts[whole], 1), 1) for name, (part, whole) in MEASURES.items()}
    return {"rows_a_document": round(counts["rows"] / counts["documents"], 1), **shares, "firm_dates": counts["firm"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--model", default="symtime-reader")
    parser.add_argument("--dtype", default="auto")
    arguments = parser.parse_args()
    model = load_model(arguments.model, arguments.dtype)
    documents = DATA_SETS["chronologies"].rows(arguments.split)
    timelines = [build_timeline(each["text"], model=model, created=each["created"]) for each in documents]
    for name, shown in (("entries", timelines), ("every mention", [each.with_every_mention() for each in timelines])):
        print(json.dumps({"rows": name, **figures(documents, (timeline.entries for timeline in shown))}))


if __name__ == "__main__":
    main()
