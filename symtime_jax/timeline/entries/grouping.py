"""Which mentions are one event, which of them tells it best, and which events deserve a row."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.syntax import grammar
from symtime_jax.timeline.entries.judging import Judgement
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.entries.pair_features import are_distinct

# These were chosen on documents that the heads had not learnt from.
# The mean probability of being one event at which two groups join. Neighbours in a paragraph are mostly separate steps,
# whereas a wrong split between a summary and the account that it sums up repeats a row.
SAME_IN_A_BLOCK, SAME_ELSEWHERE = 0.55, 0.2
MAY_TELL = 0.2  # A mention that is less likely to tell any entry joins no group.
MINOR_WORTH = 0.3  # What a minor event is worth, where a key one is worth 1.
DATE_WORTH = 0.12  # What it adds that the wording dates the event.
WORTH_A_ROW = 0.36
_MOST_MENTIONS = 40  # Of one event. It bounds the work on a text that repeats itself.
FEW_ROWS = 12  # Up to this many rows there is room for any plain step of the story.


class Cluster(NamedTuple):
    """The numbers of the mentions of one event, with the lead first, and what a row for it is likely to be worth."""

    mentions: tuple[int, ...]
    worth: float

    @property
    def lead(self) -> int:
        """The mention that tells the event best."""
        return self.mentions[0]


def find_clusters(mentions: Mentions, judgement: Judgement, merits: np.ndarray) -> list[Cluster]:
    """Groups a source's mentions by the event that they tell, in the order of their leads. See `lead_merits`."""
    has_dates = np.array([mentions.has_own_date(number) for number in range(len(mentions))])
    worths = judgement.key + MINOR_WORTH * judgement.minor + DATE_WORTH * has_dates
    worths[[_is_a_side_cell(mentions, number) for number in range(len(mentions))]] = 0
    clusters = []
    for members in _same_events(mentions, judgement):
        by_merit = sorted(members, key=lambda number: (not worths[number], -merits[number]))
        clusters.append(Cluster((by_merit[0], *sorted(by_merit[1:])), float(worths[members].max())))
    return sorted(clusters)


def lead_merits(mentions: Mentions, judgement: Judgement) -> np.ndarray:
    """Returns how well each mention would stand for its event. A verb with a tense makes the better label."""
    has_tense = [grammar.has_tense(event.verb) for event in mentions.events]
    return np.asarray((judgement.key + judgement.minor) * (judgement.lead + 0.5) * np.where(has_tense, 1, 0.6))


def worth_showing(mentions: Mentions, clusters: Sequence[Cluster]) -> list[Cluster]:
    """Returns the clusters that get a row. A short text shows its slighter steps too, and any text shows something."""
    by_worth = sorted(clusters, key=lambda cluster: -cluster.worth)
    shown = [cluster for cluster in by_worth if cluster.worth >= WORTH_A_ROW]
    steps = (each for each in by_worth[len(shown) :] if any(is_plain_step(mentions, n) for n in each.mentions))
    shown += itertools.islice(steps, max(0, FEW_ROWS - len(shown)))
    return sorted(shown or by_worth[:1])


def is_plain_step(mentions: Mentions, number: int) -> bool:
    """Whether a mention has a date of its own, or is a deed that a main clause tells."""
    if _is_a_side_cell(mentions, number):
        return False
    verb = top = mentions.events[number].verb
    while top.dep_ == "conj":
        top = top.head
    return mentions.has_own_date(number) or (top.dep_ == "ROOT" and grammar.has_tense(verb))


def _is_a_side_cell(mentions: Mentions, number: int) -> bool:
    """Whether a mention is a table's cell that tells no event, such as a name or "Passenger Injuries".

    It has no verb, and either no date or a longer cell beside it.
    """
    block, cell = mentions.blocks[number], mentions.events[number].verb.doc
    if not mentions.parsed.layout.blocks[block].cells or any(map(grammar.is_verb, cell)):
        return False
    in_row = range(*np.searchsorted(mentions.blocks, [block, block + 1]))
    is_longest = all(len(mentions.events[each].verb.doc) <= len(cell) for each in in_row)
    return number not in mentions.stated.dates or not is_longest


def _same_events(mentions: Mentions, judgement: Judgement) -> list[list[int]]:
    """Joins the likeliest pairs first. Two groups join only if their mentions are alike on average, and none differ.

    Pairs within a sentence come last. In "the failure flooded the cellar", the failure is thus first joined to where it
    is told, and does not take the flood there with it.
    """
    tells = judgement.key + judgement.minor
    kept = (tells >= MAY_TELL)[judgement.pairs].all(axis=1)
    pairs, same = judgement.pairs[kept], judgement.same[kept]
    keys = list(map(tuple, pairs.tolist()))
    likeness = dict(zip(keys, same.tolist(), strict=True))
    distinct = set(itertools.compress(keys, are_distinct(mentions, pairs)))

    def are_one(one: list[int], other: list[int]) -> bool:
        across = [(min(pair), max(pair)) for pair in itertools.product(one, other)]
        compared = [pair for pair in across if pair in likeness]
        mean = np.average([likeness[pair] for pair in compared], weights=[tells[a] * tells[b] for a, b in compared])
        share_a_block = not set(mentions.blocks[one]).isdisjoint(mentions.blocks[other])
        return distinct.isdisjoint(across) and bool(mean >= (SAME_IN_A_BLOCK if share_a_block else SAME_ELSEWHERE))

    groups = {number: [number] for number in range(len(mentions))}
    share_a_sentence = mentions.sentences[pairs[:, 0]] == mentions.sentences[pairs[:, 1]]
    in_turn = np.lexsort((-same, share_a_sentence))
    for row in in_turn[same[in_turn] >= SAME_ELSEWHERE]:
        one, other = (groups[number] for number in pairs[row])
        if one is not other and len(one) + len(other) <= _MOST_MENTIONS and are_one(one, other):
            one += other
            groups |= dict.fromkeys(other, one)
    return list({id(group): group for group in groups.values()}.values())
