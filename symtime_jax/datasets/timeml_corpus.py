"""TimeML documents as a corpus for the reader. `timeml` parses them."""

from pathlib import Path

from symtime_jax.datasets.event_pairs import Place, Problem
from symtime_jax.datasets.links import NOT_TEMPORAL, LinkedDocument
from symtime_jax.datasets.timeml import LINE, parse_xml, timeml_of


def read_linked_timeml(path: Path) -> LinkedDocument:
    """Reads a TimeML file's events, times and TLINKs, or raises `InputError`. Its other links become problems."""
    root = parse_xml(path)
    document = timeml_of(root, path)
    events = {}
    for name, span in (document.events | document.instances).items():
        words = document.text[span.start : span.end].lstrip()
        if words:
            events[name] = [span.end - len(words)]
    other_links = [
        Problem(NOT_TEMPORAL, Place(str(path), int(link.attrib[LINE])), f"{link.tag} {link.get('relType', '')[:40]}")
        for link in root.iter()
        if link.tag in ("SLINK", "ALINK", "CLINK")
    ]
    return LinkedDocument(
        name=document.name,
        place=Place(str(path), 1),
        text=document.text,
        events=events,
        times={name: time.value for name, time in document.times.items()},
        links=document.links,
        marks_every_event=bool(events),
        problems=other_links,
    )
