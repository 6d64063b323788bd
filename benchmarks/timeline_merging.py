"""Merging EventStoryLine's reports of one topic. Its labels have no coreference, so their dates stand in for it."""

import argparse
import collections
import itertools
import json
import statistics

from symtime_jax import SymTime, build_timeline
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.matching.lemmas import root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="symtime-reader")
    model, topics = SymTime.load(parser.parse_args().model), collections.defaultdict(list)
    for row in DATA_SETS["eventstoryline"].rows("validation"):
        topics[row["topic"]].append(row)
    marks = collections.defaultdict(list)
    for rows in topics.values():
        timeline = build_timeline({row["id"]: row["text"] for row in rows}, model=model)
        bars = collections.defaultdict(set)  # By a sentence's place, and a main word.
        for number, event in enumerate(timeline.events):
            marks["told_by_several"].append(len({each.source for each in event.citations}) > 1)
            for each in event.citations:
                bars[each.source, root(event.word)].add((each.start, each.end, number))
        labelled = [
            (row["id"], word, event["date"][:10], bar)
            for row in rows
            for event in row["events"]
            if event.get("date") and (word := root(event["text"].split()[0]))
            for start, end, bar in bars[row["id"], word]
            if start <= event["start"] < end
        ]
        twins = collections.defaultdict(list)
        for one, other in itertools.permutations(labelled, 2):
            if one[0] != other[0] and one[1] == other[1]:
                agree, is_merged = one[2].startswith(other[2]) or other[2].startswith(one[2]), one[3] == other[3]
                marks["dates_agree_if_merged" if is_merged else "dates_agree_if_apart"].append(agree)
                twins[one] += [is_merged] * agree
        marks["merged_if_it_has_a_twin"] += [any(each) for each in twins.values() if each]
    print(json.dumps({name: [round(100 * statistics.mean(each), 1), len(each)] for name, each in marks.items()}))


if __name__ == "__main__":
    main()
