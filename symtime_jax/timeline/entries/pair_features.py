"""Which pairs of mentions the heads compare, and what they are told of each. A change needs them trained again."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.special import logit
from spacy.tokens import Token

from symtime_jax.matching.wording import root_of
from symtime_jax.syntax import grammar
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.event_graph import Rank
from symtime_jax.times.calendar import Moment

# A mention is compared with the last few before it, the first few of the document, and the last few of its root.
_NEAR, _OPENING, _NAMESAKES = 120, 12, 10
_MOST_NEAR_PAIRS, _LEAST_NEAR = 300_000, 20  # In a very long text, fewer mentions count as near.
_JOINTS = ("conj", "xcomp", "ccomp", "advcl", "relcl", "dobj", "nsubj", "nsubjpass", "pobj", "pcomp")
_PAIRS_AT_ONCE = 20_000


def pairs_to_compare(mentions: Mentions) -> np.ndarray:
    """Returns a row with the numbers of two mentions, the earlier first. Their count grows linearly with the text."""
    namesakes: dict[str, list[int]] = collections.defaultdict(list)
    reach = min(_NEAR, max(_LEAST_NEAR, _MOST_NEAR_PAIRS // len(mentions)))
    partners = []
    for later, root in enumerate(mentions.roots):
        first_near = max(0, later - reach)
        far = {each for each in (*range(_OPENING), *namesakes[root][-_NAMESAKES:]) if each < first_near}
        partners.append(np.concatenate([np.array(sorted(far), int), np.arange(first_near, later)]))
        namesakes[root].append(later)
    laters = np.repeat(np.arange(len(partners)), list(map(len, partners)))
    return np.stack([np.concatenate(partners), laters], axis=-1)


def pair_facts(mentions: Mentions, pairs: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Returns a row of numbers for each pair. `states` is the result of `mention_states`."""
    columns = itertools.chain(
        _of_places(mentions, pairs),
        _of_wording(mentions, pairs),
        _of_meaning(states, pairs),
        _of_syntax(mentions, pairs),
        _of_order(mentions, pairs),
        [are_distinct(mentions, pairs)],
    )
    return np.stack([column.astype(np.float32) for column in columns]).T


def are_distinct(mentions: Mentions, pairs: np.ndarray) -> np.ndarray:
    """Whether names, numbers or stated dates show that each two mentions are different events."""
    distinct = np.zeros(len(pairs), bool)
    for is_mark in (_is_name, _is_number):
        marks = [{root_of(word.text) for word in words if is_mark(word)} for words in mentions.words]
        shared, of_first, of_second = _overlaps(marks, pairs, weighted=False)
        distinct |= (shared < of_first) & (shared < of_second)
    dates = mentions.stated.dates
    sure = [
        dates[n].moment if n in dates and dates[n].statement.rank == Rank.WORDS else None for n in range(len(mentions))
    ]
    is_before, is_after, _ = _compared(sure, pairs, mentions.stated.zone)
    return np.asarray(distinct | is_before | is_after)


def _is_name(word: Token) -> bool:
    return word.tag_.startswith("NNP") and word.text[0].isupper()


def _is_number(word: Token) -> bool:
    return any(map(str.isdigit, root_of(word.text))) and word.lower_ != "one"


def _of_places(mentions: Mentions, pairs: np.ndarray) -> Iterator[np.ndarray]:
    first, second = pairs.T
    for places in (np.arange(len(mentions)), mentions.sentences, mentions.blocks):
        apart = places[second] - places[first]
        yield from (apart == 0, apart == 1, np.log1p(apart) / 3)


def _of_wording(mentions: Mentions, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields how far the two share their main words, their subjects, their phrases' words and their sentences'."""
    events = mentions.events
    subjects = [grammar.subject_of(event.verb) if grammar.is_verb(event.verb) else None for event in events]
    phrases = [_roots(words) for words in mentions.words]
    mains = [{root} for root in mentions.roots]
    for sets in (
        mains,
        [{event.verb.lower_} for event in events],
        [set() if subject is None else {subject.lower_} for subject in subjects],
        phrases,
        [mentions.sentence_roots[event.sentence] for event in events],
    ):
        shared, of_first, of_second = _overlaps(sets, pairs)
        yield shared / np.maximum(np.minimum(of_first, of_second), 1e-6)
        yield shared / np.maximum(of_first + of_second - shared, 1e-6)
        yield np.log1p(shared)
    # One's main word may be among the other's words, as in "the pump failed" and "the failure was repaired".
    count = len(mentions)
    for crossed in (pairs + np.array([0, count]), pairs + np.array([count, 0])):
        yield _overlaps([*mains, *phrases], crossed, weighted=False)[0]


def _roots(words: Iterable[Token]) -> set[str]:
    return {root_of(word.text) for word in words}


def _overlaps(sets: Sequence[set[str]], pairs: np.ndarray, weighted: bool = True) -> tuple[np.ndarray, ...]:
    """Returns the size of what each two sets share, and of either set. If `weighted`, rare members count for more."""
    numbers: dict[str, int] = {}
    members = [numbers.setdefault(member, len(numbers)) for each in sets for member in sorted(each)]
    starts = np.cumsum([0, *map(len, sets)])
    holds = sparse.csr_array((np.ones(len(members)), members, starts), (len(sets), max(len(numbers), 1)))
    weights = np.maximum(holds.sum(axis=0), 1) ** (-0.5 if weighted else 0)
    sizes = holds @ weights
    shared = _products(sparse.csr_array(holds * weights), holds, pairs)
    return shared, sizes[pairs[:, 0]], sizes[pairs[:, 1]]


def _products(
    left: np.ndarray | sparse.csr_array, right: np.ndarray | sparse.csr_array, pairs: np.ndarray
) -> np.ndarray:
    """Returns the dot product of each pair's first row in `left` with its second row in `right`.

    Pairs that follow each other share most of their rows, so a few small products of matrices hold them all.
    """
    found = np.zeros(len(pairs), left.dtype)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        firsts, seconds = pairs[start : start + _PAIRS_AT_ONCE].T
        rows, columns = (np.flatnonzero(np.bincount(side)) for side in (firsts, seconds))
        product = left[rows] @ right[columns].T
        dense = product.toarray() if sparse.issparse(product) else product
        found[start : start + _PAIRS_AT_ONCE] = dense[rows.searchsorted(firsts), columns.searchsorted(seconds)]
    return found


def _of_meaning(states: np.ndarray, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the cosine of the two mentions' states: at their main words, over their phrases, and their sentences."""
    for part in np.split(states, 3, axis=1):
        unit = part / np.linalg.norm(part, axis=1, keepdims=True)
        yield 3 * (_products(unit, unit, pairs) - 0.5)


def _of_syntax(mentions: Mentions, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields whether one of the two hangs on the other in the parse, and by which relation."""
    facts = np.zeros((len(pairs), 3 + len(_JOINTS)), bool)
    for row in np.flatnonzero(mentions.sentences[pairs[:, 0]] == mentions.sentences[pairs[:, 1]]):
        first, second = (mentions.events[number].verb for number in pairs[row])
        upper, lower = (first, second) if first.is_ancestor(second) else (second, first)
        if upper.is_ancestor(lower):
            is_close = upper in (lower.head, lower.head.head)
            joints = [is_close and lower.dep_ == joint for joint in _JOINTS]
            facts[row] = upper == first, upper == second, lower.head == upper, *joints
    yield from facts.T


def _of_order(mentions: Mentions, pairs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the reader's own order, that of the two's dates, and that of the times last told before each."""
    count, scores = len(mentions.graph.events), mentions.graph.scores
    odds = logit(scores.starts.clip(1e-3, 1 - 1e-3)) / 2
    by_reader = sparse.csr_array((odds, tuple(scores.pairs.T)), (count, count))[pairs[:, 0], pairs[:, 1]]
    by_reader = by_reader if len(pairs) else np.zeros(0)
    yield from (by_reader, by_reader == 0)

    dates, zone = mentions.stated.dates, mentions.stated.zone
    yield from _compared([dates[n].moment if n in dates else None for n in range(len(mentions))], pairs, zone)

    told = [time for time in mentions.times.mentions if time.moment]
    sentence_starts = [mentions.parsed.places[sentence][0] for sentence in mentions.sentences]
    last = np.searchsorted([time.offset for time in told], sentence_starts, side="right") - 1
    yield from _compared([told[index].moment if index >= 0 else None for index in last], pairs, zone)


def _compared(moments: Sequence[Moment | None], pairs: np.ndarray, zone: int | None) -> tuple[np.ndarray, ...]:
    """Returns whether the first's moment is wholly before the second's, wholly after it, or meets it."""
    numbers: dict[object, int] = {}
    frames = np.array([numbers.setdefault(each.frame, len(numbers)) if each else -1 for each in moments])
    lows, highs = np.array([each.bounds(zone) if each else (0, 0) for each in moments]).T
    first, second = pairs.T
    are_comparable = (frames[first] == frames[second]) & (frames[first] >= 0)
    is_before = are_comparable & (highs[first] < lows[second])
    is_after = are_comparable & (highs[second] < lows[first])
    return is_before, is_after, are_comparable & ~is_before & ~is_after
