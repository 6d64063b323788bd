"""What the heads are told of each mention. A change here needs them trained again."""

import collections
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from symtime_jax.core.blocks import Kind
from symtime_jax.syntax import grammar
from symtime_jax.timeline.entries.mentions import Mentions, WordStates
from symtime_jax.timeline.event_graph import Rank
from symtime_jax.timeline.events import ALLEGED, DISCUSSED
from symtime_jax.times.calendar import Grain

if TYPE_CHECKING:
    from symtime_jax.inference.reader import ReadText

_RELATIONS = "ROOT conj ccomp advcl relcl xcomp acl pcomp pobj dobj nsubj nsubjpass compound amod appos"
_TAGS = "VBD VBN VBG VB VBZ VBP NN NNS NNP JJ"


def mention_states(mentions: Mentions, states: WordStates) -> np.ndarray:
    """Returns a row for each mention, with the states of its main word, its phrase and its sentence."""
    parsed = mentions.parsed
    of_sentence = {sentence: states.over([parsed.places[sentence]]) for sentence in mentions.in_sentence}
    rows = []
    for told, event in zip(mentions.events, mentions.graph.events, strict=False):  # Implicit events follow.
        phrase = states.over(event.spans or [(told.offset, told.offset + 1)])
        rows.append(np.concatenate([states.at(told.offset), phrase, of_sentence[told.sentence]]))
    return np.array(rows, np.float32)


def mention_facts(mentions: Mentions, read: "ReadText") -> np.ndarray:
    """Returns a row of numbers for each mention: its grammar, its place, its date, and the reader's own verdicts."""
    times_in = collections.Counter(mentions.parsed.place_of(time.offset) for time in mentions.times.mentions)
    sentences_with_times = {place[0] for place in times_in if place}
    of_document = [log(len(mentions)) - 1.5, log(len(mentions.times.mentions)) - 1]
    namesakes = collections.Counter(mentions.roots)
    namesakes_before = collections.Counter[str]()

    rows = []
    for number, event in enumerate(mentions.events):
        root = mentions.roots[number]
        of_wording = [log(namesakes_before[root]), log(namesakes[root] - 1), event.sentence in sentences_with_times]
        namesakes_before[root] += 1
        facts = _of_grammar(mentions, number), _of_place(mentions, number), _of_date(mentions, number)
        rows.append([*of_document, *of_wording, *(fact for some in facts for fact in some)])

    words = [read.text.word_at(event.offset) for event in mentions.events]
    return np.concatenate([np.array(rows), read.statuses()[words], read.durations(words)], axis=1, dtype=np.float32)


def log(count: float) -> float:
    """Returns a count on a scale that suits a network, on which 0 stays 0 and 20 is about 1."""
    return math.log1p(count) / 3


def _of_grammar(mentions: Mentions, number: int) -> Iterator[float]:
    word, standing = mentions.events[number].verb, mentions.standings[number]
    is_verb = grammar.is_verb(word)
    yield from (word.dep_ == relation for relation in _RELATIONS.split())
    yield from (word.tag_ == tag for tag in _TAGS.split())
    for test in (grammar.is_finite, grammar.is_past, grammar.is_past_perfect, grammar.is_modal, grammar.is_passive):
        yield is_verb and test(word)
    yield bool(grammar.children(word, *grammar.SUBJECTS))
    yield bool(grammar.children(word, "ccomp"))
    yield word.dep_ == "conj" and word.head.dep_ == "ROOT"
    yield any(child.lower_ == "the" or child.dep_ == "poss" for child in word.lefts)
    yield log(len(list(word.ancestors)))
    yield log(word.right_edge.i - word.left_edge.i)
    yield from (standing.status == ALLEGED, standing.status == DISCUSSED, bool(standing.attributed_to))


def _of_place(mentions: Mentions, number: int) -> Iterator[float]:
    event = mentions.events[number]
    block = mentions.parsed.layout.blocks[mentions.blocks[number]]
    beside = mentions.in_sentence[event.sentence]
    before = event.verb.doc[: event.verb.i].text
    yield from (block.kind == Kind.ITEM, block.kind == Kind.HEADING, bool(block.cells), block.is_footnote)
    yield from (number == beside[0], number == 0 or mentions.blocks[number - 1] != mentions.blocks[number])
    yield from (log(len(beside) - 1), log(len(event.verb.doc)), log(event.sentence))
    yield event.offset / len(mentions.parsed.story)
    yield mentions.quoter.is_quoted(event.offset)
    yield before.count("(") > before.count(")")


def _of_date(mentions: Mentions, number: int) -> Iterator[float]:
    date = mentions.stated.dates.get(number)
    links = mentions.stated.links_of[number]
    yield date is not None
    yield date is not None and date.statement.rank == Rank.WORDS
    yield date is not None and bool(date.chain)
    yield date is not None and date.moment.frame is None
    yield from (date is not None and date.moment.grain >= grain for grain in (Grain.MONTH, Grain.DAY, Grain.MINUTE))
    yield number in mentions.stated.limited_by
    yield mentions.times.headings[mentions.blocks[number]] is not None
    yield any(link.offset and link.event == number for link in links)
    yield any(link.offset and link.anchor == number for link in links)
    yield any(link.shares_date for link in links)
