"""How often each form in which a story may overrule the model is right, on texts that others wrote.

Every pair of clauses that a form orders is checked against the labels, where those cover both verbs. The forms are
rare in labelled corpora, so `stated_sample.jsonl` adds random pairs from Wikipedia, novels and children's stories, by
document and offset. They are model-labelled, without sight of the form's answer.
`MEASURED` in `symtime_jax/inference/stated_order.py` holds the totals.
"""

import collections
import gzip
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.inference.stated_order import clauses_of, order_of, plain_verb

# Given the places of two verbs: whether the first starts before the second, "same", "unsettled", or None for no label.
Labels = Callable[[int, int], bool | str | None]

_SAMPLE = Path(__file__).with_name("stated_sample.jsonl")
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
    def label(first: int, second: int) -> bool | str | None:
        steps = [entry and entry["step"] for entry in (entry_at(document, first), entry_at(document, second))]
        return None if None in steps else "same" if steps[0] == steps[1] else steps[0] < steps[1]

    return label


def by_sample(pairs: list[Fields]) -> Labels:
    labels = {}
    for pair in pairs:
        is_first = {"first": True, "second": False}.get(pair["earlier"], pair["earlier"])
        labels[pair["first"], pair["second"]] = is_first
        labels[pair["second"], pair["first"]] = not is_first if isinstance(is_first, bool) else is_first
    return lambda first, second: labels.get((first, second))


def labelled_texts() -> Iterator[tuple[str, str, Labels]]:
    """Each text, behind the name of its data set, with its labels."""
    for name in (*_WITH_RELATIONS, *_WITH_ENTRIES):
        data_set, split = name.split(":")
        for document in DATA_SETS[data_set].rows(split):
            yield name, document["text"], by_entries(document) if name in _WITH_ENTRIES else by_relations(document)
    sample = collections.defaultdict(list)
    for pair in map(json.loads, _SAMPLE.read_text(encoding="utf-8").splitlines()):
        sample[pair["corpus"], pair["document"]].append(pair)
    for corpus in sorted({corpus for corpus, _ in sample}):
        for path in sorted(find_data(corpus).path.glob("*.jsonl.gz")):
            for document in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
                if pairs := sample.get((corpus, document["id"])):
                    last = max(max(pair["first"], pair["second"]) for pair in pairs)
                    yield "sample", document["text"][: last + 1000], by_sample(pairs)


def checked_pairs(text: str, labels: Labels) -> Iterator[tuple[str, bool]]:
    """Each labelled pair's form, and whether that orders it rightly. "Same" and "unsettled" count as wrong."""
    verbs = {clause: plain_verb(clause, text) for clause in clauses_of(text)}
    places = {clause: text.find(verb, *clause.span) for clause, verb in verbs.items() if verb}
    for first, second in itertools.combinations(places, 2):
        order, label = order_of(first, second), labels(places[first], places[second])
        if order and label is not None:
            yield order.form, label == order.is_before


def measure() -> dict[str, dict[str, list[int]]]:
    """By form and then by data set, the pairs that are right and all those that are ordered."""
    counts = collections.defaultdict(lambda: collections.defaultdict(lambda: [0, 0]))
    for name, text, labels in labelled_texts():
        for form, is_right in checked_pairs(text, labels):
            for key in ("all", name):
                counts[form][key][0] += is_right
                counts[form][key][1] += 1
    return counts


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
