"""Pairs of events with a temporal relation, from TimeML, the CAT tool's XML, or Caselli et al.'s seven columns."""

import bisect
import collections
import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import NOT_UTF8, SAVE_AS_UTF8, TextFile
from symtime_jax.datasets.timeml import LINE, Link, Span, TimeMLDocument, parse_xml, timeml_of

VAGUE = "VAGUE"

Words = tuple[str, ...]

MAX_ROWS = 25_000
_DOCUMENT_SUFFIXES = (".tml", ".xml")

MALFORMED, OUT_OF_RANGE, WRONG_WORD = "malformed rows", "event indices out of range", "event indices at another word"

_COLUMNS = 7
_INDEX = re.compile(r"(?:s[12]\s*:\s*)?(-?\d{1,9})", re.IGNORECASE)
_OTHER_SEPARATOR = re.compile(r"""([,;|])[ "]*s1:\d+[ "]*\1""", re.IGNORECASE)
# How a spreadsheet saves a cell. A sentence's own quotation marks are words, and so have a space on their inner side.
_QUOTED = re.compile(r'"(?! )((?:[^"]|"")+)(?<! )"')

BROKEN_LINK = "broken links"

# As in the seven-column files, punctuation stands apart unless it is inside a word or a number.
_WORD = re.compile(
    r"(?:\w\.){2,}"  # U.S.
    r"|\w+?(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b"  # did n't, she 's
    r"|\w+(?:(?:-|(?<=\d)[.,:/])\w+)*"  # well-known, 1,200.50
    r"|\S"
)


class Mention(NamedTuple):
    """Words of a sentence, counted from 0, with `stop` excluded."""

    sentence: Words
    start: int
    stop: int

    def whole_sentence(self) -> "Mention":
        return Mention(self.sentence, 0, len(self.sentence))


class Place(NamedTuple):
    file: str
    line: int


class EventPair(NamedTuple):
    first: Mention
    second: Mention
    label: str
    place: Place


class Problem(NamedTuple):
    """Something that the user should know about a row. Problems are counted by their `kind`."""

    kind: str
    place: Place
    detail: str

    def __str__(self) -> str:
        return f"{self.place.file}, line {self.place.line}: {self.detail}"


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The usable pairs of a file or a folder, and what was wrong with the others."""

    name: str
    pairs: tuple[EventPair, ...]
    problems: tuple[Problem, ...] = ()


def describe_problems(problems: Sequence[Problem], shown: int = 5) -> list[str]:
    """For each kind, its count and its first few rows."""
    by_kind = collections.defaultdict(list)
    for problem in problems:
        by_kind[problem.kind].append(problem)
    lines = []
    for kind, alike in by_kind.items():
        lines += [f"{kind.capitalize()}: {len(alike):,}", *(f"  {problem}" for problem in alike[:shown])]
        if len(alike) > shown:
            lines.append(f"  and {len(alike) - shown:,} more")
    return lines


def passages(pairs: Sequence[EventPair]) -> list[int]:
    """A number for each pair, which pairs have in common if a chain of shared sentences joins them."""
    parents: dict[Words, Words] = {}

    def root(sentence: Words) -> Words:
        while (parent := parents.setdefault(sentence, sentence)) != sentence:
            parents[sentence] = parents[parent]
            sentence = parent
        return sentence

    for pair in pairs:
        parents[root(pair.second.sentence)] = root(pair.first.sentence)
    numbers: dict[Words, int] = {}
    return [numbers.setdefault(root(pair.first.sentence), len(numbers)) for pair in pairs]


def read_corpus(name: str | Path, data_dir: str | Path | None = None) -> Corpus:
    """Reads a seven-column file, a TimeML document, or a folder with such documents at any depth."""
    file = find_data(str(name), data_dir)
    rows = list(itertools.islice(_rows(file), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{file.name} has over {MAX_ROWS:,} rows or links, which is the limit. Take a sample.")
    pairs = tuple(row for row in rows if isinstance(row, EventPair))
    problems = tuple(row for row in rows if isinstance(row, Problem))
    if not pairs:
        # A row from the middle is neither a title nor a blank line at the end.
        cause = f"For one, {problems[len(problems) // 2]}" if problems else "Give seven-column rows, or TimeML links."
        raise InputError(f"{file.name} has no usable pair of events. {cause}")
    return Corpus(file.name, pairs, problems)


def _rows(file: TextFile) -> Iterator[EventPair | Problem]:
    if not file.path.is_dir():
        return read_timeml_pairs(file.path) if _is_document(file.path) else read_pair_table(file)
    documents = sorted(filter(_is_document, file.path.rglob("[!.]*")))
    if not documents:
        raise InputError(f"There is no .tml or .xml file under {file.name}. Give TimeML documents, or one file.")
    return itertools.chain.from_iterable(map(read_timeml_pairs, documents))


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENT_SUFFIXES and path.is_file()


class _BadRow(Exception):
    """Its arguments are the kind of problem, and the detail."""


def read_pair_table(file: TextFile) -> Iterator[EventPair | Problem]:
    """Two sentences, `s1:INDEX`, its word, `s2:INDEX`, its word, and the relation."""
    for number, line in file.lines():
        if NOT_UTF8.search(line):
            raise file.error(number, SAVE_AS_UTF8)
        place = Place(file.name, number)
        try:
            yield _pair(line.lstrip("\ufeff"), place)
        except _BadRow as bad:
            kind, detail = bad.args
            yield Problem(kind, place, detail)


def _pair(line: str, place: Place) -> EventPair:
    cells = [_unquoted(cell.strip()) for cell in line.strip().split("\t")]
    if not any(cells):
        raise _BadRow(MALFORMED, "the line is blank.")
    if len(cells) == 1 and (other := _OTHER_SEPARATOR.search(line)):
        raise _BadRow(MALFORMED, f"the columns are separated by {other[1]!r}. Save the file with tabs.")
    if len(cells) != _COLUMNS:
        raise _BadRow(MALFORMED, f"tabs make {len(cells)} columns of it, and not {_COLUMNS}.")
    if not all(cells):
        raise _BadRow(MALFORMED, f"column {cells.index('') + 1} is empty.")
    return EventPair(_mention(cells[0], *cells[2:4]), _mention(cells[1], *cells[4:6]), cells[6].upper(), place)


def _mention(sentence: str, index: str, event: str) -> Mention:
    if not (match := _INDEX.fullmatch(index)):
        raise _BadRow(MALFORMED, f"{index[:40]!r} stands where an index such as s1:4 belongs.")
    # Only plain spaces part words: the authors' indices count a word with a no-break space as one.
    words, named = tuple(filter(None, sentence.split(" "))), list(filter(None, event.split(" ")))
    start = int(match[1])
    hint = "Words count from 0" + (", and only plain spaces part them." if len(sentence.split()) > len(words) else ".")
    if not 0 <= start < len(words):
        raise _BadRow(OUT_OF_RANGE, f"{index} is not among the sentence's {len(words)} words. {hint}")
    found = " ".join(words[start : start + len(named)])
    if found.casefold() != " ".join(named).casefold():
        raise _BadRow(WRONG_WORD, f"{index} is {found[:40]!r}, and not {event[:40]!r}. {hint}")
    return Mention(words, start, start + len(named))


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell)) else cell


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
