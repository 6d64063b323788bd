"""How often each form in which a story may overrule the model is right, on texts that others wrote.

Every pair of clauses that a form orders is checked against the labels, where those cover both verbs.
`MEASURED` in `symtime_jax/text/stated.py` holds the totals.
"""

import collections
import itertools
import json
from collections.abc import Callable, Iterator

from symtime_jax.core.examples import Fields
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.text.stated import clauses_of, order_of, plain_verb

# Given the places of two verbs: whether the first starts before the second, "same", or None if the labels do not say.
Labels = Callable[[int, int], bool | str | None]

_WITH_RELATIONS = ("matres_events:full_train", "passages:wikipedia", "passages:stories_ccby")
_WITH_ENTRIES = ("chronologies:train", "chronologies:validation")


def by_relations(document: Fields) -> Labels:
    starts = {event["id"]: event["start"] for event in document["events"]}
    pairs = {}
    for relation in document["relations"]:
        first, second = starts[relation["first"]], starts[relation["second"]]
        pairs[first, second], pairs[second, first] = relation["relation"] == "before", relation["relation"] != "before"
    return lambda first, second: pairs.get((first, second))


def by_entries(document: Fields) -> Labels:
    def step_at(place: int) -> int | None:
        mentions = [
            (end - start, n)
            for n, entry in enumerate(entries)
            for start, end in entry["mentions"]
            if start <= place < end
        ]
        return entries[min(mentions)[1]]["step"] if mentions else None

    def label(first: int, second: int) -> bool | str | None:
        steps = step_at(first), step_at(second)
        return None if None in steps else "same" if steps[0] == steps[1] else steps[0] < steps[1]

    entries = document["entries"]
    return label


def checked_pairs(text: str, labels: Labels) -> Iterator[tuple[str, bool]]:
    """Each labelled pair's form, and whether that orders it rightly. Starts that are labelled the same count as wrong."""
    verbs = {clause: plain_verb(clause, text) for clause in clauses_of(text)}
    places = {clause: text.find(verb, *clause.span) for clause, verb in verbs.items() if verb}
    for first, second in itertools.combinations(places, 2):
        order, label = order_of(first, second), labels(places[first], places[second])
        if order and label is not None:
            yield order.form, label == order.is_before


def measure(data_dir: str | None = None) -> dict[str, dict[str, list[int]]]:
    """By form and then by data set, the pairs that are right and all those that are ordered."""
    counts = collections.defaultdict(lambda: collections.defaultdict(lambda: [0, 0]))
    for name in (*_WITH_RELATIONS, *_WITH_ENTRIES):
        data_set, split = name.split(":")
        for document in DATA_SETS[data_set].rows(split, data_dir):
            labels = by_entries(document) if name in _WITH_ENTRIES else by_relations(document)
            for form, is_right in checked_pairs(document["text"], labels):
                for key in (name, "all"):
                    counts[form][key][0] += is_right
                    counts[form][key][1] += 1
    return counts


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
