"""The links between two events in a TimeML document: inline, or as the CAT tool stores them, as for Italian."""

import bisect
import collections
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

from symtime_jax.core.event_pairs import EventPair, Mention, Place, Problem
from symtime_jax.data.timeml import LINE, Link, Span, TimeMLDocument, parse_xml, timeml_of

BROKEN_LINK = "broken links"

# As in the seven-column files, punctuation stands apart unless it is inside a word or a number.
_WORD = re.compile(
    r"(?:\w\.){2,}"  # U.S.
    r"|\w+?(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b"  # did n't, she 's
    r"|\w+(?:(?:-|(?<=\d)[.,:/])\w+)*"  # well-known, 1,200.50
    r"|\S"
)


def read_timeml_pairs(path: Path) -> Iterator[EventPair | Problem]:
    """A link to a time is not a pair of events, and is passed over."""
    root = parse_xml(path)
    if root.find("Markables") is not None:
        return _pairs(path, *_read_cat(root))
    document = timeml_of(root, path)
    spans = document.events | document.instances
    mentions = _mentions(document)
    events = {name: mentions[span] for name, span in spans.items() if span in mentions}
    return _pairs(path, events, document.times, document.links)


def _pairs(
    path: Path, events: Mapping[str, Mention], times: Collection[str], links: Iterable[Link]
) -> Iterator[EventPair | Problem]:
    for source, relation, target, line in links:
        if source in times or target in times:
            continue
        place = Place(str(path), line)
        if missing := [name for name in (source, target) if name not in events]:
            yield Problem(BROKEN_LINK, place, f"{missing[0][:40]!r} names no event in the document's text.")
        elif not relation.strip():
            yield Problem(BROKEN_LINK, place, "the link has no relType.")
        else:
            yield EventPair(events[source], events[target], relation.strip().upper(), place)


def _mentions(document: TimeMLDocument) -> dict[Span, Mention]:
    """Each event in its sentence. An event's edges are always edges of words, even in a script without spaces."""
    starts = [sentence.start for sentence in document.sentences]
    by_sentence = collections.defaultdict(list)
    for span in document.events.values():
        if (text := document.text[span.start : span.end]).strip():
            by_sentence[bisect.bisect(starts, span.end - len(text.lstrip())) - 1].append(span)
    mentions: dict[Span, Mention] = {}
    for number, spans in by_sentence.items():
        edges = sorted({*document.sentences[number], *(edge for span in spans for edge in span)})
        words: list[str] = []
        words_before = {edges[0]: 0}
        for start, end in itertools.pairwise(edges):
            words += _split_words(document.text[start:end])
            words_before[end] = len(words)
        mentions |= {span: Mention(tuple(words), words_before[span.start], words_before[span.end]) for span in spans}
    return mentions


def _split_words(text: str) -> list[str]:
    words: list[str] = []
    for chunk in text.split():
        # Scripts with combining marks, such as Devanagari, would fall apart, since those are not `\w`.
        words += [chunk] if any(map(_is_mark, chunk)) else _WORD.findall(chunk)
    return words


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _read_cat(root: ElementTree.Element) -> tuple[dict[str, Mention], set[str], list[Link]]:
    sentences: dict[str | None, list[str]] = collections.defaultdict(list)
    positions = {}
    for token in root.iter("token"):
        sentence = token.get("sentence")
        positions[_id_of(token, "t_id")] = sentence, len(sentences[sentence])
        sentences[sentence].append((token.text or "").strip())
    events, others = {}, set()
    for markable in root.iterfind("Markables/*"):
        anchors = [positions[name] for anchor in markable if (name := _id_of(anchor, "t_id")) in positions]
        if not markable.tag.startswith("EVENT"):
            others.add(_id_of(markable, "m_id"))
        elif anchors:
            sentence = anchors[0][0]
            indices = [index for where, index in anchors if where == sentence]
            events[_id_of(markable, "m_id")] = Mention(tuple(sentences[sentence]), min(indices), max(indices) + 1)
    links = [
        Link(
            _id_of(link.find("source"), "m_id"),
            link.get("relType") or link.get("reltype", ""),
            _id_of(link.find("target"), "m_id"),
            int(link.attrib[LINE]),
        )
        for link in root.iter("TLINK")
    ]
    return events, others, links


def _id_of(element: ElementTree.Element | None, attribute: str) -> str:
    """Early releases of CAT call every kind of id `id`."""
    return "" if element is None else element.get(attribute) or element.get("id", "")
