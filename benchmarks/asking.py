"""`ask` on the questions of `chronologies`: how often it answers, and how often it is right at each probability."""

import argparse
import collections
import json
import re
from collections.abc import Iterator

from symtime_jax import InputError, Reply, SymTime, Timeline, build_timeline
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.times.amounts import hours_of

_ISO_HOURS = {"Y": 8760, "M": 730, "W": 168, "D": 24, "TH": 1, "TM": 1 / 60, "TS": 1 / 3600}
_DATE = re.compile(r"\d{4}(?:-\d\d){0,2}(?:T\d\d:\d\d)?|T\d\d:\d\d")


def is_right(reply: Reply, question: Fields) -> bool:
    """Dates are compared without zone or seconds, and amounts to within a tenth."""
    if question["type"] == "when":
        date = _DATE.match(reply.answer)
        return bool(date) and date[0] == question["answer"] and " " not in reply.answer
    if question["type"] == "how_long":
        hours = hours_in(question["answer"])
        return reply.answer[0].isdigit() and abs(hours_of(reply.answer) - hours) <= hours / 10
    return reply.answer == question["answer"]


def hours_in(duration: str) -> float:
    days, _, time = duration.removeprefix("P").partition("T")
    parts = [
        (count, side + unit)
        for side, text in (("", days), ("T", time))
        for count, unit in re.findall(r"([\d.]+)(\w)", text)
    ]
    return sum(float(count) * _ISO_HOURS[unit] for count, unit in parts)


def checked_dates(timeline: Timeline, document: Fields) -> Iterator[tuple[str, bool]]:
    """For each dated event that tells a dated entry, where its date is from, and whether it agrees with the entry's."""
    for event in timeline.events:
        entry = entry_at(document, event.head[0]) if event.head else None
        if event.date and entry and entry["date"]:
            date = _DATE.match(event.date)
            agrees = bool(date) and (date[0].startswith(entry["date"]) or entry["date"].startswith(date[0]))
            yield "whole" if event.has_whole_date else "inherited", agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--every", type=int, default=1, help="Take one document in so many.")
    arguments, model = parser.parse_args(), SymTime.load("symtime-reader")
    marks, by_probability = collections.Counter(), collections.defaultdict(list)
    for document in DATA_SETS["chronologies"].rows(arguments.split)[:: arguments.every]:
        timeline = build_timeline(document["text"], model=model, created=document["created"])
        for kind, agrees in checked_dates(timeline, document):
            marks.update({f"{kind}_dates": 1, f"{kind}_dates_right": int(agrees)})
        for question in document["questions"]:
            try:
                reply = timeline.ask(question["question"])
            except InputError:
                reply = Reply("unknown", 0.0, "")
            right, is_answered = is_right(reply, question), reply.answer != "unknown"
            marks.update(questions=1, right=int(right), answered=int(is_answered))
            marks.update(wrong_at_90=int(is_answered and not right and reply.probability >= 0.9))
            if is_answered:
                by_probability[round(reply.probability, 1)].append(right)
    levels = {level: [sum(each), len(each)] for level, each in sorted(by_probability.items())}
    print(json.dumps({**marks, "right_and_answered_by_probability": levels}))


if __name__ == "__main__":
    main()
