"""TimeML 1.2.1: the text with its events marked, their dates, and each one's relation to the next."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from symtime_jax.io.files import atomic
from symtime_jax.io.reports import NOT_XML
from symtime_jax.timeline.events import HAPPENED, Chronology, TimelineEvent
from symtime_jax.times.calendar import Moment

# TimeML's name for each Allen relation of an event to one that starts later. TimeML has none for `overlaps`.
_RELATIONS = {"before": "BEFORE", "meets": "IBEFORE", "contains": "INCLUDES", "finished by": "ENDED_BY"}


def save_timeml(timeline: Chronology, path: Path) -> None:
    """Writes a timeline as TimeML, in which the events are numbered from 1 in the order of their starts."""
    root = Element("TimeML")
    events = dict(enumerate(timeline.events, 1))
    _add_text(root, NOT_XML.sub(" ", timeline.story), events)
    _add_instances_and_links(root, events)
    for element in root:
        element.tail = "\n"
    with atomic(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def _add_text(root: Element, story: str, events: Mapping[int, TimelineEvent]) -> None:
    """Adds the story with each event's main word marked. Events that have no word in it follow the story."""
    starts = {number: event.word_in(story) for number, event in events.items()}
    words = sorted((start, number) for number, start in starts.items() if start is not None)
    text = SubElement(root, "TEXT")
    text.text = story[: words[0][0]] if words else story
    for (start, number), (next_start, _) in itertools.pairwise([*words, (len(story), 0)]):
        end = start + len(events[number].word)
        marked = _add_event(text, number, story[start:end])
        marked.tail = story[end:next_start]
    for number, event in events.items():
        if starts[number] is None:
            _add_event(root, number, NOT_XML.sub(" ", event.text))


def _add_event(parent: Element, number: int, words: str) -> Element:
    element = SubElement(parent, "EVENT", {"eid": f"e{number}", "class": "OCCURRENCE"})
    element.text = words
    return element


def _add_instances_and_links(root: Element, events: Mapping[int, TimelineEvent]) -> None:
    """Adds an instance of each event, with links to its date and to the next event."""
    link_ids = (f"l{number}" for number in itertools.count(1))

    def add_link(number: int, **attributes: str) -> None:
        SubElement(root, "TLINK", {"eventInstanceID": f"ei{number}", "lid": next(link_ids), **attributes})

    for number, event in events.items():
        tense = "FUTURE" if event.planned else "NONE"
        instance = SubElement(
            root, "MAKEINSTANCE", eiid=f"ei{number}", eventID=f"e{number}", tense=tense, aspect="NONE", pos="OTHER"
        )
        if event.status != HAPPENED:
            instance.set("modality", event.status)
        if event.date:
            kind = "TIME" if "T" in event.date else "DATE"
            SubElement(root, "TIMEX3", tid=f"t{number}", type=kind, value=_without_offset(event.date))
            add_link(number, relatedToTime=f"t{number}", relType="BEGUN_BY" if event.until else "IS_INCLUDED")
        if number + 1 in events:
            relation = event.relation_to(events[number + 1])
            if relation in _RELATIONS:
                add_link(number, relatedToEventInstance=f"ei{number + 1}", relType=_RELATIONS[relation])


def _without_offset(date: str) -> str:
    """TimeML's schema knows no zone but `Z`, so a time in any zone is given in UTC."""
    moment = Moment.parse(date)
    if moment.zone is None:
        return date
    in_utc = dataclasses.replace(moment, start=moment.start - moment.zone, named_zone=None)
    return f"{in_utc.value}Z"
