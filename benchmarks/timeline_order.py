"""Timelines from the raw text of MATRES's platinum documents, against its before and after pairs."""

import argparse
import collections
import json
import statistics

from symtime_jax import SymTime, Timeline, TimelineEvent, build_timeline
from symtime_jax.datasets.matres import MatresPair, Trigger, read_matres
from symtime_jax.datasets.registry import find_data


def event_of(trigger: Trigger, pair: MatresPair, timeline: Timeline) -> TimelineEvent | None:
    """The event whose words hold the verb. Letters are counted, since the timeline's story is spaced anew."""
    before = "".join(pair.sentences[: trigger.sentence]) + pair.sentences[trigger.sentence][: trigger.offset]
    letters = [place for place, character in enumerate(timeline.story) if character.isalpha()]
    place = letters[sum(map(str.isalpha, before))]
    return next((event for event in timeline.events for start, end in event.spans if start <= place < end), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="symtime-base")
    model = SymTime.load(parser.parse_args().model, both_ways=False)  # As `symtime timeline` does.

    documents = collections.defaultdict(list)
    for pair in read_matres(find_data("matres/platinum.txt").path, find_data("tempeval3/te3-platinum").path).pairs:
        if pair.relation in ("before", "after"):
            documents[pair.document].append(pair)
    outcomes = collections.defaultdict(list)
    for pairs in documents.values():
        timeline = build_timeline(" ".join(pairs[0].sentences), model=model)
        for pair in pairs:
            first, second = (event_of(trigger, pair, timeline) for trigger in (pair.first, pair.second))
            is_placed = first is not None and second is not None and first != second
            # Verbs that the timeline lacks, or joins in one event, stay in narrative order.
            as_told = pair.first < pair.second
            answers = (first.start < second.start if is_placed else as_told), as_told
            for group in ("all", "placed") if is_placed else ("all",):
                outcomes[group].append([answer == (pair.relation == "before") for answer in answers])
    for group, rows in outcomes.items():
        ours, baseline = (round(100 * statistics.mean(column), 1) for column in zip(*rows, strict=True))
        print(json.dumps({"pairs": group, "count": len(rows), "timeline": ours, "narrative_order": baseline}))


if __name__ == "__main__":
    main()
