"""Documents from MediaWiki dumps, WikiExtractor output, JSON Lines and plain text, streamed."""

import bz2
import gzip
import html
import io
import itertools
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.io.files import other_format

MAX_DOCUMENT_CHARACTERS = 5_000_000

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_OTHER_FORMATS = ("csv", "tsv", "html", "htm", "pdf", "docx", "epub", "zip", "tar", "tgz", "7z", "zst", "parquet")
_FORMATS = "Use a MediaWiki dump, WikiExtractor output, JSON Lines or plain text, as it is or as .gz, .bz2 or .xz."
_HEAD_CHARACTERS = 50_000  # Holds the whole of a Gutenberg header.
_PART_CHARACTERS = 500_000
# UTF-16 shows as NULs, and other encodings as the surrogates that stand for undecodable bytes.
_NOT_UTF8 = re.compile("[\x00\ud800-\udfff]")
_GUTENBERG_START = re.compile(
    r"^(?:\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG|\*END\*THE SMALL PRINT).*", re.I | re.M
)
_GUTENBERG_END = re.compile(r"^(?:\*\*\* ?)?END OF (?:THE |THIS )?PROJECT GUTENBERG", re.I | re.M)

_NOT_PROSE_TAGS = frozenset(
    "ref references table gallery math chem timeline score imagemap syntaxhighlight source pre code graph".split()  # noqa: SIM905
)
_NOT_PROSE_LINK = re.compile(r"\s*(?:(?i:file|image|category|media)|[a-z]{2,3}(?:-[a-z]+)*)\s*:")
# Templates that stand for words of the sentence, and the arguments that hold them. All others are dropped.
_INLINE_TEMPLATES = {"nowrap": (1,), "nobr": (1,), "small": (1,), "lang": (2,), "convert": (1, 2), "cvt": (1, 2)}
_INLINE_TEMPLATES |= {"ill": (1,), "ship": (1, 2), "hms": (1,), "uss": (1,), "sms": (1,), "circa": (1,), "abbr": (1,)}
_CHARACTER_TEMPLATES = {"nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "'": "'", "'s": "'s"}

_LIST_OR_TABLE_LINE = re.compile(r"^[ \t]*[*#:;|!{].*$", re.MULTILINE)
_LEFTOVERS = re.compile(r"'{2,}|__[A-Z]+__| ?\([\s,;]*\)|(?<=\()[,; ]+")


class CorpusDocument(NamedTuple):
    """A text, or a further part of a long one if `continues`."""

    id: str
    text: str
    is_wikitext: bool = False
    continues: bool = False


class Skipped(NamedTuple):
    """A document that cannot be used. `reason` is `malformed` or `oversized`."""

    where: str
    reason: str
    problem: str


def read_corpus(stream: IO[bytes], name: str) -> Iterator[CorpusDocument | Skipped]:
    """The documents of a file, whose first characters tell its format. Damage is reported, not raised.

    A failure of the stream itself is raised, since the documents behind it are still there.
    """
    suffixes = name.lower().rpartition("/")[2].split(".")[1:]
    is_compressed = bool(suffixes) and suffixes[-1] in _DECOMPRESSORS
    if is_compressed:
        stream = _DECOMPRESSORS[suffixes.pop()](stream)
    try:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
        head = text.read(_HEAD_CHARACTERS)
        if problem := other_format(head):
            raise InputError(problem)
        reader = _reader_for(head.lstrip(), suffixes[-1] if suffixes else "")
        later_pieces = iter(lambda: text.read(_HEAD_CHARACTERS), "")
        yield from reader(itertools.chain([head], later_pieces), name)
    except InputError as error:
        yield Skipped(name, "malformed", str(error))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if not (is_compressed and _is_damage(error)):
            raise
        yield Skipped(name, "malformed", f"the rest cannot be read ({first_line(error)}). Copy the file again.")


def _is_damage(error: Exception) -> bool:
    """Whether a decompressor raised the error, and not the stream under it. bz2 has no kind of error of its own."""
    return not isinstance(error, OSError) or isinstance(error, gzip.BadGzipFile) or str(error) == "Invalid data stream"


def _reader_for(head: str, suffix: str) -> Callable[[Iterator[str], str], Iterator[CorpusDocument | Skipped]]:
    if suffix in _OTHER_FORMATS:
        raise InputError(f".{suffix} files are not read. {_FORMATS}")
    if "\x00" in head[:100]:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.")
    if not head:
        raise InputError("the file is empty.")
    if re.match(r'\[\s*\{\s*"', head):
        raise InputError("this is a JSON array. Write JSON Lines: one object a line, with no brackets.")
    if suffix in ("jsonl", "ndjson", "json") or re.match(r'\{\s*"', head):
        return _json_lines
    if re.match(r"<doc\s", head):
        return _wikiextractor
    if re.match(r"(?:<\?xml[^>]*>\s*)?<mediawiki", head):
        return _dump
    if head.startswith(("<?xml", "<!DOCTYPE")) or suffix == "xml":
        raise InputError(f"this markup is not a MediaWiki dump. {_FORMATS}")
    return _plain_text


def _split(pieces: Iterator[str], separator: str) -> Iterator[str | None]:
    """`str.split` on a stream. A block past the size limit is passed over unread, and given as None."""
    held: list[str] = []
    size, tail = 0, ""
    for piece in pieces:
        *ended, tail = (tail + piece).split(separator)
        for last in ended:
            yield "".join(held) + last if size + len(last) <= MAX_DOCUMENT_CHARACTERS else None
            held, size = [], 0
        safe = max(0, len(tail) - len(separator))  # The separator may lie across two pieces.
        size += safe
        if size <= MAX_DOCUMENT_CHARACTERS:
            held.append(tail[:safe])
        tail = tail[safe:]
    yield "".join(held) + tail if size + len(tail) <= MAX_DOCUMENT_CHARACTERS else None


def _checked(
    block: str | None, where: str, parse: Callable[[str, str], CorpusDocument | None]
) -> Iterator[CorpusDocument | Skipped]:
    """Yields the block's document if it has one, or why it is skipped. A block of None was too large to read."""
    if block is None:
        yield _oversized(where)
        return
    try:
        _require_utf8(block)
        if document := parse(block, where):
            _require_utf8(document.id + document.text)  # JSON can spell what UTF-8 cannot.
            yield document
    except InputError as error:
        yield Skipped(where, "malformed", str(error))


def _oversized(where: str) -> Skipped:
    return Skipped(where, "oversized", f"over {MAX_DOCUMENT_CHARACTERS:,} characters. Split it.")


def _require_utf8(text: str) -> None:
    if ("\x00" in text or not text.isascii()) and _NOT_UTF8.search(text):
        raise InputError("this is not UTF-8 text. Save it as UTF-8.")


def _json_lines(pieces: Iterator[str], name: str) -> Iterator[CorpusDocument | Skipped]:
    for number, line in enumerate(_split(pieces, "\n"), 1):
        if line is None or line.strip(" \t\x1a"):
            yield from _checked(line, f"{name}, line {number}", _json_document)


def _json_document(line: str, where: str) -> CorpusDocument:
    try:
        fields = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError("this is not valid JSON. Write one whole object on each line.") from error
    fields = {name.strip().lower(): value for name, value in fields.items()} if isinstance(fields, dict) else {}
    if not isinstance(fields.get("text"), str):
        raise InputError('there is no `text`. Write each line as {"id": "...", "text": "..."}.')
    return CorpusDocument(where if fields.get("id") in (None, "") else str(fields["id"]), fields["text"])


def _elements(
    pieces: Iterator[str], name: str, opening: str, parse: Callable[[str, str], CorpusDocument | None]
) -> Iterator[CorpusDocument | Skipped]:
    """Each element is parsed apart, so that a broken one costs no other."""
    blocks = _split(pieces, opening)
    next(blocks)
    for number, block in enumerate(blocks, 1):
        yield from _checked(block, f"{name}, page {number}", parse)


def _dump(pieces: Iterator[str], name: str) -> Iterator[CorpusDocument | Skipped]:
    return _elements(pieces, name, "<page>", _dump_page)


def _dump_page(block: str, where: str) -> CorpusDocument | None:
    """The latest revision of an article. Redirects, talk pages and the like are no documents."""
    try:
        page = ElementTree.fromstring("<page>" + "".join(block.partition("</page>")[:2]))
    except ElementTree.ParseError as error:
        raise InputError(f"its XML is broken or cut short ({first_line(error)}).") from error
    text = page.findtext("revision[last()]/text") or ""
    if page.findtext("ns", "0") != "0" or page.find("redirect") is not None or text[:9].upper() == "#REDIRECT":
        return None
    return CorpusDocument(page.findtext("id") or where, text, is_wikitext=True)


def _wikiextractor(pieces: Iterator[str], name: str) -> Iterator[CorpusDocument | Skipped]:
    return _elements(pieces, name, "<doc ", _wikiextractor_page)


def _wikiextractor_page(block: str, where: str) -> CorpusDocument:
    attributes, _, body = block.partition("\n")
    text, closed, _ = body.rpartition("</doc>")
    if not closed:
        raise InputError("it has no </doc>, so it was cut short.")
    identifier = re.search(r'\bid="([^"]+)"', attributes)
    paragraphs = html.unescape(text).split("\n")[1:]  # The first line repeats the title.
    return CorpusDocument(identifier[1] if identifier else where, "\n\n".join(filter(None, paragraphs)))


def _plain_text(pieces: Iterator[str], name: str) -> Iterator[CorpusDocument | Skipped]:
    """One document, less any Gutenberg header and licence. A long one comes in parts, to keep memory flat."""
    head = next(pieces)
    start = _GUTENBERG_START.search(head)
    body = start.end() if start else 0
    lines: list[str] = []
    size, continues = 0, False

    def part() -> Iterator[CorpusDocument | Skipped]:
        where = f"{name}, up to line {number}"
        return _checked("\n".join(lines), where, lambda text, _: CorpusDocument(name, text, continues=continues))

    body_lines = _split(itertools.chain([head[body:]], pieces), "\n")
    first_number = head.count("\n", 0, body) + 1
    for number, line in enumerate(body_lines, first_number):
        if line is None:
            yield _oversized(f"{name}, line {number}")
            continue
        if _GUTENBERG_END.match(line):
            break
        lines.append(line)
        size += len(line) + 1
        # A part ends at a blank line, unless none comes before it is twice as long as it should be.
        if size > _PART_CHARACTERS * (2 if line.strip() else 1):
            yield from part()
            lines, size, continues = [], 0, True
    if any(map(str.strip, lines)):
        yield from part()


def prose_of(wikitext: str) -> str:
    """Paragraphs with a blank line between them, and no headings, lists, tables, footnotes or captions."""
    # An unpaired '' would make the parser give up on the markup around it.
    text = _render(mwparserfromhell.parse(wikitext, skip_style_tags=True))
    text = _LEFTOVERS.sub("", _LIST_OR_TABLE_LINE.sub("", text))
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip())


def _render(code: Wikicode | None) -> str:
    return "" if code is None else "".join(map(_words, code.nodes))


def _words(node: nodes.Node) -> str:
    match node:
        case nodes.Text():
            return node.value
        case nodes.HTMLEntity():
            return node.normalize()
        case nodes.Heading():
            return "\n\n"
        case nodes.Wikilink():
            return "" if _NOT_PROSE_LINK.match(str(node.title)) else _render(node.text or node.title)
        case nodes.ExternalLink():
            return _render(node.title)
        case nodes.Tag() if str(node.tag).lower() not in _NOT_PROSE_TAGS:
            # A list's marker is kept, for its line to be dropped.
            return _render(node.contents) or node.wiki_markup or " "
        case nodes.Template():
            name = str(node.name).strip().lower()
            arguments = [_render(node.get(place).value) for place in _INLINE_TEMPLATES.get(name, ()) if node.has(place)]
            return _CHARACTER_TEMPLATES.get(name) or " ".join(arguments)
    return ""
