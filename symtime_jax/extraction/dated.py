"""Distant labels for the read-once model: passages whose dates order their verbs."""

import itertools
import logging
import random
from collections.abc import Iterator, Sequence

from symtime_jax.core.examples import Fields
from symtime_jax.core.units import UNITS, unit_of_hours
from symtime_jax.extraction.corpora import Skipped, prose_of
from symtime_jax.extraction.distance import dated_verb, timed_events
from symtime_jax.extraction.inputs import InputFile, read_file
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import Sentence, split_paragraphs, split_sentences, without
from symtime_jax.times.resolving import hours_between

logger = logging.getLogger(__name__)

_SHORTEST, _LONGEST = 200, 900  # Characters in a paragraph.
_FEWEST_DATES = 3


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
    timed = [each for each in timed_events(sentences) if each.moment]
    if len(timed) < _FEWEST_DATES:
        return None
    parses = dict(enumerate(parse(sentence.text for sentence in sentences)))
    dated = {(each.sentence, verb.idx, verb.text): each for each in timed if (verb := dated_verb(each, parses))}
    if len(dated) < _FEWEST_DATES:
        return None
    draw, order = random.Random(sentences[0].text), list(range(len(sentences)))
    is_masked = draw.random() < 0.5
    if not is_masked and draw.random() < 0.5 and all(each.mention.year for each in timed):
        draw.shuffle(order)
    text, events = "", []
    for index in order:
        hidden = [(each.mention.start, each.mention.end) for each in timed if is_masked and each.sentence == index]
        sentence = without(old := sentences[index].text, hidden)
        for number, (_, start, word) in ((n, key) for n, key in enumerate(dated) if key[0] == index):
            # Its place moves with what is cut, so it is found again by its count.
            places = [place for place in range(len(sentence)) if sentence.lower().startswith(word.lower(), place)]
            if len(places) != old.lower().count(word.lower()):
                return None
            events.append({"id": number, "start": len(text) + places[old[:start].lower().count(word.lower())]})
        text += sentence + " "
    relations = [
        {"first": a, "relation": "before", "second": b, "distance": UNITS[unit_of_hours(hours)]}
        for (a, first), (b, second) in itertools.permutations(enumerate(dated.values()), 2)
        if first.moment and second.moment and (hours := hours_between(first.moment, second.moment) or 0) > 0
    ]
    return {"text": text.rstrip(), "events": events, "relations": relations} if relations else None
