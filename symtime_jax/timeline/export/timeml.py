"""TimeML 1.2.1: the text with its events marked, their dates, and each one's relation to the next."""

import dataclasses
import itertools
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from symtime_jax.io.files import atomic
from symtime_jax.io.reports import NOT_XML
from symtime_jax.timeline.events import Chronology
from symtime_jax.times.calendar import Moment

# By Allen's relation of an event to one that starts later. TimeML has none for `overlaps`.
_RELATIONS = {"before": "BEFORE", "meets": "IBEFORE", "contains": "INCLUDES", "finished by": "ENDED_BY"}


def save_timeml(timeline: Chronology, path: Path) -> None:
    root, story = ElementTree.Element("TimeML"), NOT_XML.sub(" ", timeline.story)
    text, events = SubElement(root, "TEXT"), dict(enumerate(timeline.events, 1))
    words = sorted((place, n) for n, event in events.items() if (place := event.word_in(story)) is not None)
    text.text = story[: words[0][0] if words else None]
    for (start, number), (following, _) in itertools.pairwise([*words, (len(story), 0)]):
        marked, end = (
            SubElement(text, "EVENT", {"eid": f"e{number}", "class": "OCCURRENCE"}),
            start + len(events[number].word),
        )
        marked.text, marked.tail = story[start:end], story[end:following]
    for number in sorted(events.keys() - {number for _, number in words}):
        SubElement(root, "EVENT", {"eid": f"e{number}", "class": "OCCURRENCE"}).text = NOT_XML.sub(
            " ", events[number].text
        )
    links = (f"l{number}" for number in itertools.count(1))
    for number, event in events.items():
        instance = {"eventInstanceID": f"ei{number}"}
        tense = "FUTURE" if event.planned else "NONE"
        SubElement(
            root, "MAKEINSTANCE", eiid=f"ei{number}", eventID=f"e{number}", tense=tense, aspect="NONE", pos="OTHER"
        )
        if event.date:
            kind = "TIME" if "T" in event.date else "DATE"
            SubElement(root, "TIMEX3", tid=f"t{number}", type=kind, value=_without_offset(event.date))
            relation = "BEGUN_BY" if event.until else "IS_INCLUDED"
            SubElement(root, "TLINK", instance, lid=next(links), relatedToTime=f"t{number}", relType=relation)
        if number + 1 in events and (relation := _RELATIONS.get(event.relation_to(events[number + 1]), "")):
            SubElement(
                root, "TLINK", instance, lid=next(links), relatedToEventInstance=f"ei{number + 1}", relType=relation
            )
    for element in root:
        element.tail = "\n"
    with atomic(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def _without_offset(date: str) -> str:
    """TimeML's schema knows no zone but `Z`, so a time in any zone is given in UTC."""
    moment = Moment.parse(date)
    if moment.zone is None:
        return date
    in_utc = dataclasses.replace(moment, start=moment.start - moment.zone, named_zone=None)
    return f"{in_utc.value}Z"
