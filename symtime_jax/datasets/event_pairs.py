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
        """Returns a mention that covers every word of the same sentence."""
        return Mention(self.sentence, 0, len(self.sentence))


class Place(NamedTuple):
    """The file and the line, counted from 1, that a pair or a problem is from."""

    file: str
    line: int


class EventPair(NamedTuple):
    """Two events, and the corpus's `label` for how the first relates to the second, such as BEFORE."""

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
    """Returns the lines of a report: for each kind of problem, its count and its first `shown` rows."""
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
    """Returns a passage number for each pair. Pairs have the same one if a chain of shared sentences joins them."""
    from scipy.cluster.hierarchy import DisjointSet  # It is slow to import, and most commands never need it.

    joined = DisjointSet(mention.sentence for pair in pairs for mention in (pair.first, pair.second))
    for pair in pairs:
        joined.merge(pair.first.sentence, pair.second.sentence)
    numbers: dict[Words, int] = {}
    return [numbers.setdefault(joined[pair.first.sentence], len(numbers)) for pair in pairs]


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
    """A row of a seven-column file cannot be used."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind
        self.detail = detail


def read_pair_table(file: TextFile) -> Iterator[EventPair | Problem]:
    """Yields a pair or a problem for each line of a seven-column file.

    The columns are two sentences, `s1:INDEX`, the word at that index, `s2:INDEX`, its word, and the relation.
    """
    for number, line in file.lines():
        if NOT_UTF8.search(line):
            raise file.error(number, SAVE_AS_UTF8)
        place = Place(file.name, number)
        try:
            yield _pair(line.lstrip("\ufeff"), place)
        except _BadRow as bad:
            yield Problem(bad.kind, place, bad.detail)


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
    first_sentence, second_sentence, first_index, first_event, second_index, second_event, relation = cells
    first = _mention(first_sentence, first_index, first_event)
    second = _mention(second_sentence, second_index, second_event)
    return EventPair(first, second, relation.upper(), place)


def _mention(sentence: str, index: str, event: str) -> Mention:
    """Finds an event in its sentence, and checks that its words are those at `index`, which is a cell like `s1:4`."""
    match = _INDEX.fullmatch(index)
    if not match:
        raise _BadRow(MALFORMED, f"{index[:40]!r} stands where an index such as s1:4 belongs.")
    start = int(match[1])
    words = _split_at_plain_spaces(sentence)
    event_words = _split_at_plain_spaces(event)
    has_other_spaces = len(sentence.split()) > len(words)
    hint = "Words count from 0" + (", and only plain spaces part them." if has_other_spaces else ".")
    if not 0 <= start < len(words):
        raise _BadRow(OUT_OF_RANGE, f"{index} is not among the sentence's {len(words)} words. {hint}")
    stop = start + len(event_words)
    found = " ".join(words[start:stop])
    if found.casefold() != " ".join(event_words).casefold():
        raise _BadRow(WRONG_WORD, f"{index} is {found[:40]!r}, and not {event[:40]!r}. {hint}")
    return Mention(words, start, stop)


def _split_at_plain_spaces(text: str) -> Words:
    """The authors' indices count a word with a no-break space in it as one, so `str.split()` will not do."""
    return tuple(filter(None, text.split(" ")))


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def read_timeml_pairs(path: Path) -> Iterator[EventPair | Problem]:
    """Yields a pair or a problem for each link of a TimeML or CAT document. Links to times are passed over."""
    root = parse_xml(path)
    if root.find("Markables") is not None:
        cat_events, non_events = _cat_markables(root)
        return _pairs(path, cat_events, non_events, _cat_links(root))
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
    """Each event as words of its sentence, by its span of characters."""
    sentence_starts = [sentence.start for sentence in document.sentences]
    by_sentence = collections.defaultdict(list)
    for span in document.events.values():
        text = document.text[span.start : span.end].lstrip()
        if text:
            first_character = span.end - len(text)
            number = bisect.bisect(sentence_starts, first_character) - 1
            by_sentence[number].append(span)
    mentions: dict[Span, Mention] = {}
    for number, spans in by_sentence.items():
        mentions |= _mentions_in_sentence(document.text, document.sentences[number], spans)
    return mentions


def _mentions_in_sentence(text: str, sentence: Span, events: Sequence[Span]) -> dict[Span, Mention]:
    """Cuts the sentence at its events' edges first, so that they are edges of words even in a script without spaces."""
    edges = {sentence.start, sentence.end}
    for event in events:
        edges.update((event.start, event.end))
    words: list[str] = []
    words_before = {min(edges): 0}
    for start, end in itertools.pairwise(sorted(edges)):
        words += _split_words(text[start:end])
        words_before[end] = len(words)
    return {event: Mention(tuple(words), words_before[event.start], words_before[event.end]) for event in events}


def _split_words(text: str) -> list[str]:
    words: list[str] = []
    for chunk in text.split():
        # Scripts with combining marks, such as Devanagari, would fall apart, since those are not `\w`.
        words += [chunk] if any(map(_is_mark, chunk)) else _WORD.findall(chunk)
    return words


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _cat_markables(root: ElementTree.Element) -> tuple[dict[str, Mention], set[str]]:
    """A CAT document's events by their ids, and the ids of whatever else it marks, such as times."""
    sentences: dict[str | None, list[str]] = collections.defaultdict(list)
    positions = {}  # For each token's id, its sentence and its index there.
    for token in root.iter("token"):
        sentence = token.get("sentence")
        positions[_id_of(token, "t_id")] = sentence, len(sentences[sentence])
        sentences[sentence].append((token.text or "").strip())
    events, non_events = {}, set()
    for markable in root.iterfind("Markables/*"):
        name = _id_of(markable, "m_id")
        if not markable.tag.startswith("EVENT"):
            non_events.add(name)
            continue
        token_ids = [_id_of(anchor, "t_id") for anchor in markable]
        anchors = [positions[token_id] for token_id in token_ids if token_id in positions]
        if anchors:
            # A mention is in one sentence, which is that of its first token.
            sentence, _ = anchors[0]
            indices = [index for where, index in anchors if where == sentence]
            events[name] = Mention(tuple(sentences[sentence]), min(indices), max(indices) + 1)
    return events, non_events


def _cat_links(root: ElementTree.Element) -> list[Link]:
    return [
        Link(
            source=_id_of(link.find("source"), "m_id"),
            relation=link.get("relType") or link.get("reltype", ""),
            target=_id_of(link.find("target"), "m_id"),
            line=int(link.attrib[LINE]),
        )
        for link in root.iter("TLINK")
    ]


def _id_of(element: ElementTree.Element | None, attribute: str) -> str:
    if element is None:
        return ""
    return element.get(attribute) or element.get("id", "")  # Early releases of CAT call every kind of id `id`.
