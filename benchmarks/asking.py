"""`ask` on the questions of `chronologies`: how often it is right, by kind of question and by probability.

A date must be exact, without zone or seconds, and an amount within a tenth. A list must name at least half of the
labelled entries, in no more than twice as many rows plus two. What the text does not tell must get `unknown`.
"""

import argparse
import collections
import copy
import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from symtime_jax import InputError, Reply, Timeline, build_timeline
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at, with_further_questions
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.timeline.building import load_model
from symtime_jax.timeline.result import DEFAULT_READER
from symtime_jax.times.amounts import hours_of
from symtime_jax.times.calendar import plain_value
from symtime_jax.training.entries.trainer import FOLDS

_ISO_HOURS = {"Y": 8760, "M": 730, "W": 168, "D": 24, "TH": 1, "TM": 1 / 60, "TS": 1 / 3600}
_REFUSED = Reply("refused", 0.0, "")


def is_right(answer: str, question: Fields) -> bool:
    """Whether the answer to a question of any kind but `what_on` is the labelled one."""
    if question["type"] == "when":
        return " " not in answer and plain_value(answer) == plain_value(question["answer"])
    if question["type"] == "how_long":
        hours = hours_in(question["answer"])
        return answer[0].isdigit() and abs(hours_of(answer) - hours) <= hours / 10
    return answer == question["answer"]


def lists_rightly(reply: Reply, question: Fields, document: Fields) -> bool:
    """Whether a reply to `what_on` names enough of the labelled entries, in few enough rows."""
    wanted = {id(document["entries"][number]) for number in question["answer"]}
    told = {id(entry_at(document, row.head[0])) for row in reply.events if row.head}
    is_short = len(reply.events) <= 2 * len(wanted) + 2
    return reply.answer != "unknown" and is_short and 2 * len(wanted & told) >= len(wanted)


def hours_in(duration: str) -> float:
    """Returns the hours of an ISO 8601 duration."""
    days, _, time = duration.removeprefix("P").partition("T")
    hours = 0.0
    for side, text in (("", days), ("T", time)):
        hours += sum(float(count) * _ISO_HOURS[side + unit] for count, unit in re.findall(r"([\d.]+)(\w)", text))
    return hours


def labelled_documents(split: str) -> list[Fields]:
    """Returns the documents of `validation`, of `train`, or of `held_out`, a part of the data set's `train`.

    Those of the last two have their `fold`, which is the number of the reader's heads that did not learn from them.
    """
    if split == "validation":
        return list(DATA_SETS["chronologies"].rows(split))
    documents = with_further_questions(DATA_SETS["chronologies"].rows("train"))
    in_folds = ({**document, "fold": number % FOLDS} for number, document in enumerate(documents))
    return [document for document in in_folds if document["held_out"] == (split == "held_out")]


def half_of(document: Fields) -> int:
    """Returns 0 or 1. What is fitted on one half of the training documents is tried on the other."""
    return document["crc32"] % 2


def timelines_of(documents: Iterable[Fields], folder: Path | None) -> Iterator[Timeline]:
    """Yields each document's timeline. With a `folder`, each is built only once, and kept there as ID.json.

    A training document's is built by the heads that did not learn from it, so that it is as good as a user's would be.
    """
    reader = functools.cache(lambda: load_model(DEFAULT_READER))
    for document in documents:
        saved = folder / f"{document['id']}.json" if folder else None
        if saved and saved.exists():
            yield Timeline.load(saved)
            continue
        model = copy.copy(reader())
        if "fold" in document:
            model.entry_heads = [model.entry_heads[document["fold"]]]
        timeline = build_timeline(document["text"], model=model, created=document["created"])
        if saved:
            timeline.save(saved)
        yield timeline


def figures(replies: Iterable[tuple[Fields, Fields, Reply]]) -> dict[str, object]:
    """Returns the measures, given each question's document, the question and its reply."""
    counts, by_kind, by_probability = (
        collections.Counter(),
        collections.defaultdict(list),
        collections.defaultdict(list),
    )
    for document, question, reply in replies:
        is_list = question["type"] == "what_on"
        right = lists_rightly(reply, question, document) if is_list else is_right(reply.answer, question)
        is_answered = reply.answer not in ("unknown", _REFUSED.answer)
        counts.update(right=int(right), wrong=int(is_answered and not right), refused=int(reply is _REFUSED))
        counts.update(wrong_at_90=int(is_answered and not right and reply.probability >= 0.9))
        by_kind[question["type"]].append(right)
        if is_answered:
            by_probability[int(10 * reply.probability) / 10].append(right)
    total = sum(map(len, by_kind.values()))
    return {
        "questions": total,
        **{name: round(100 * count / total, 1) for name, count in counts.items()},
        "right_by_kind": {kind: f"{sum(marks)}/{len(marks)}" for kind, marks in sorted(by_kind.items())},
        "right_by_probability": {
            level: f"{sum(marks)}/{len(marks)}" for level, marks in sorted(by_probability.items())
        },
    }


def _reply(timeline: Timeline, question: Fields) -> Reply:
    try:
        return timeline.ask(question["question"])
    except InputError:
        return _REFUSED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="validation", choices=("validation", "held_out", "train"))
    parser.add_argument("--every", type=int, default=1, help="Take one document in so many.")
    parser.add_argument("--timelines", type=Path, help="A folder in which to keep the timelines for the next run.")
    arguments = parser.parse_args()
    documents = labelled_documents(arguments.split)[:: arguments.every]
    replies = []
    for document, timeline in zip(documents, timelines_of(documents, arguments.timelines), strict=True):
        replies += [(document, question, _reply(timeline, question)) for question in document["questions"]]
    print(json.dumps(figures(replies)))


if __name__ == "__main__":
    main()
