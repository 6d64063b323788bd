"""TimeML documents (Pustejovsky et al. 2003): text with its events, times and temporal links."""

import dataclasses
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.syntax.sentences import sentence_spans

MAX_BYTES = 10_000_000
LINE = "line number"  # An attribute that every parsed element gets. No file can have one with a space in its name.


class Span(NamedTuple):
    """Characters of a document's text, with the end excluded."""

    start: int
    end: int


class Time(NamedTuple):
    """A TIMEX3. One outside the text, such as the creation time, has no span."""

    value: str
    span: Span | None


class Link(NamedTuple):
    """A TLINK between two event instances or times, by their `eiid` or `tid`."""

    source: str
    relation: str
    target: str
    line: int


@dataclasses.dataclass(frozen=True)
class TimeMLDocument:
    """A document's plain text, and what is marked in it.

    Attributes:
        name: The file's name without its ending.
        text: The text without its tags, in which all spans count.
        sentences: The sentences, in order.
        events: Each event's span by its `eid`.
        instances: The same spans by `eiid`, which is what links and MATRES name.
        times: Each time by its `tid`.
        links: The temporal links.
    """

    name: str
    text: str
    sentences: tuple[Span, ...]
    events: dict[str, Span]
    instances: dict[str, Span]
    times: dict[str, Time]
    links: tuple[Link, ...]


def parse_xml(path: Path) -> ElementTree.Element:
    """Returns an XML file's root, or raises `InputError`. Each element has its line number as the attribute `LINE`."""
    # ElementTree's own parser does not tell an element's line.
    parser, builder = expat.ParserCreate(), ElementTree.TreeBuilder()
    parser.StartElementHandler = lambda tag, fields: builder.start(tag, fields | {LINE: str(parser.CurrentLineNumber)})
    parser.EndElementHandler, parser.CharacterDataHandler = builder.end, builder.data
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes. Split it.")
        parser.Parse(path.read_bytes(), True)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and the file.") from error
    except (expat.ExpatError, LookupError) as error:
        raise InputError(f"{path} is not well-formed XML ({first_line(error)}). Mend it, or copy it again.") from error
    return builder.close()


def read_timeml(path: str | Path) -> TimeMLDocument:
    """Reads a .tml file, or raises `InputError`."""
    return timeml_of(parse_xml(Path(path)), Path(path))


def timeml_of(root: ElementTree.Element, path: Path) -> TimeMLDocument:
    """Reads a document from the root that `parse_xml` gave. `path` names the document, and is not opened."""
    if root.tag != "TimeML":
        raise InputError(f"{path} is not TimeML: its root is <{root.tag}>. Give a .tml document.")
    body = root.find(".//TEXT")
    spans: dict[ElementTree.Element, Span] = {}
    pieces: list[str] = []
    _flatten(root if body is None else body, 0, pieces, spans)
    text = "".join(pieces)
    events = {element.get("eid", ""): span for element, span in spans.items() if element.tag == "EVENT"}
    # Older documents declare an instance apart from its event, and newer ones on the event itself.
    declared = [
        (element.get("eiid"), element.get("eventID") or element.get("eid"))
        for element in root.iter()
        if element.tag in ("MAKEINSTANCE", "EVENT")
    ]
    return TimeMLDocument(
        name=path.stem,
        text=text,
        sentences=_sentences(text),
        events=events,
        instances={eiid: events[eid] for eiid, eid in declared if eiid and eid in events},
        times={time.get("tid", ""): Time(time.get("value", ""), spans.get(time)) for time in root.iter("TIMEX3")},
        links=tuple(
            Link(
                link.get("eventInstanceID") or link.get("eventID") or link.get("timeID", ""),
                link.get("relType", ""),
                link.get("relatedToEventInstance") or link.get("relatedToEvent") or link.get("relatedToTime", ""),
                int(link.attrib[LINE]),
            )
            for link in root.iter("TLINK")
        ),
    )


def find_timeml(folder: str | Path) -> dict[str, Path]:
    """The .tml files at any depth of a folder, by their documents' names."""
    files = sorted(path for path in Path(folder).rglob("[!.]*") if path.suffix.lower() == ".tml")
    if not files:
        raise InputError(f"There is no .tml file under {folder}. Give the folder of the TimeML documents.")
    return {path.stem: path for path in files}


def _flatten(
    element: ElementTree.Element, start: int, pieces: list[str], spans: dict[ElementTree.Element, Span]
) -> int:
    """Adds an element's text to `pieces`, and returns where it ends."""
    pieces.append(element.text or "")
    end = start + len(pieces[-1])
    for child in element:
        end = _flatten(child, end, pieces, spans)
        pieces.append(child.tail or "")
        end += len(pieces[-1])
    spans[element] = Span(start, end)
    return end


def _sentences(text: str) -> tuple[Span, ...]:
    return tuple(
        Span(paragraph.start() + start, paragraph.start() + end)
        for paragraph in re.finditer(r"\S(?:.|\n(?![ \t]*\n))*", text)
        for start, end in sentence_spans(paragraph[0].rstrip())
    )
