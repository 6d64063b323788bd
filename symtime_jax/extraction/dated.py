"""Distant labels for the read-once model: passages whose dates order their verbs."""

import itertools
import logging
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core.examples import Fields
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.extraction.corpora import Skipped, prose_of
from symtime_jax.extraction.distance import TimedMention, dated_verb, timed_events
from symtime_jax.extraction.inputs import InputFile, read_file
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import Sentence, split_paragraphs, split_sentences, without
from symtime_jax.times.resolving import hours_between

logger = logging.getLogger(__name__)

_SHORTEST, _LONGEST = 200, 900  # Characters in a paragraph.
_FEWEST_DATES = 3


class _DatedWord(NamedTuple):
    """A dated verb: its sentence's index, its first character in that sentence, and its text."""

    sentence: int
    start: int
    text: str


def dated_passages(files: Sequence[InputFile]) -> Iterator[Fields]:
    """A row for each document's first paragraph with several dated verbs.

    Half of them lose their dates, so that the model learns what usually comes first. Half of the others have their
    sentences shuffled, since nearly all dated text is told in order.
    """
    for document in itertools.chain.from_iterable(map(read_file, files)):
        if isinstance(document, Skipped):
            logger.warning("Skipped %s: %s", document.where, document.problem)
            continue
        paragraphs = split_paragraphs(prose_of(document.text) if document.is_wikitext else document.text)
        rows = (_passage(split_sentences([each])) for each in paragraphs if _SHORTEST <= len(each) <= _LONGEST)
        if row := next(filter(None, rows), None):
            yield {"document": document.id, **row}


def _passage(sentences: Sequence[Sentence]) -> Fields | None:
    """A paragraph as a labelled document, or None if its dates order too little."""
    mentions = [each for each in timed_events(sentences) if each.moment]
    if len(mentions) < _FEWEST_DATES:
        return None
    dated = _by_verb(mentions, sentences)
    if len(dated) < _FEWEST_DATES:
        return None

    draw = random.Random(sentences[0].text)
    order = list(range(len(sentences)))
    is_masked = draw.random() < 0.5
    if not is_masked and draw.random() < 0.5 and all(each.mention.year for each in mentions):
        draw.shuffle(order)

    text, events = "", []
    for index in order:
        original = sentences[index].text
        hidden = [(each.mention.start, each.mention.end) for each in mentions if is_masked and each.sentence == index]
        shown = without(original, hidden)
        for number, verb in enumerate(dated):
            if verb.sentence != index:
                continue
            start = _start_after_cuts(verb, original, shown)
            if start is None:
                return None
            events.append({"id": number, "start": len(text) + start})
        text += shown + " "
    relations = list(_relations(list(dated.values())))
    return {"text": text.rstrip(), "events": events, "relations": relations} if relations else None


def _by_verb(mentions: Sequence[TimedMention], sentences: Sequence[Sentence]) -> dict[_DatedWord, TimedMention]:
    """The mentions by the verbs that they date. If several date one verb, the last counts."""
    parses = dict(enumerate(parse(sentence.text for sentence in sentences)))
    dated = {}
    for timed in mentions:
        if verb := dated_verb(timed, parses):
            dated[_DatedWord(timed.sentence, verb.idx, verb.text)] = timed
    return dated


def _start_after_cuts(verb: _DatedWord, original: str, shown: str) -> int | None:
    """Where a verb of the `original` sentence starts in the `shown` one, or None if that cannot be told.

    Its place moves with what is cut, so it is found again by how many occurrences of its word come before it.
    """
    word, lowered = verb.text.lower(), shown.lower()
    occurrences = [place for place in range(len(shown)) if lowered.startswith(word, place)]
    if len(occurrences) != original.lower().count(word):
        return None
    return occurrences[original[: verb.start].lower().count(word)]


def _relations(mentions: Sequence[TimedMention]) -> Iterator[Fields]:
    """A "before" for each pair that the dates order. An event's id is its mention's index."""
    for (first_id, first), (second_id, second) in itertools.permutations(enumerate(mentions), 2):
        hours = hours_between(first.moment, second.moment) if first.moment and second.moment else None
        if hours is not None and hours > 0:
            distance = UNITS[unit_of_hours(hours)]
            yield {"first": first_id, "relation": "before", "second": second_id, "distance": distance}
