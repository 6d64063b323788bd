"""Finding the blocks of a plain or Markdown text, and the sentences of each."""

import itertools
import re
from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import Block, Kind, Layout, Span
from symtime_jax.documents.lines import Line, is_date, split_lines
from symtime_jax.documents.markup import MONTH, drop_note_numbers, visible_text
from symtime_jax.documents.pages import flow
from symtime_jax.documents.paragraphs import paragraphs
from symtime_jax.documents.tables import with_rows
from symtime_jax.documents.traced import Traced
from symtime_jax.syntax.sentences import sentence_spans
from symtime_jax.times.calendar import MONTHS
from symtime_jax.times.forms.parts import WEEKDAYS

_BETWEEN_CELLS = " | "
_ESCAPE = re.compile(r"(?<![\\\w]:)\\([][\\`*_{}()<>#+.!|~&=\"'-])|\u00ad")
_LONGEST_SENTENCE = 600  # The parser's time grows faster than the length.
_ENDS_INSIDE_TIME = re.compile(
    rf"\b{MONTH} \d|[ap]\.m\. (?:(?-i:[A-Z]{{2,4}}\b)|{'|'.join(WEEKDAYS + MONTHS)})|^\d\d\.\d\d\. \d\d?:", re.I
)
_TITLE_FIELD = re.compile(r"(?:Subject|Title): (.+)", re.I)
_SECTION_NAME = re.compile(
    r"(?:\w{1,4}\. ?)?(?:(?:the|factual|procedural|executive|relevant|statement|of|and|case|flight|background|facts?"
    r"|history|proceedings?|summary|introduction|overview|abstract|agenda|timeline|presentation|analysis|information)\b\W*)*",
    re.I,
)
_BLOCKS_WITH_A_TITLE = 12


def lay_out(text: str) -> Layout:
    """Splits plain text or Markdown into headings, paragraphs, items and rows, and those into sentences.

    Markup, code and what a printed page adds are dropped, and wrapped lines are joined. The result maps each character
    that is left back to `text`. Blocks keep their order, but a footnote follows the paragraph that it interrupts.
    """
    lines = paragraphs(flow(with_rows(split_lines(visible_text(text)))))
    pieces: list[str] = []
    origins: list[int] = []
    blocks = []
    for line in lines:
        cells = _fill(line)
        if not line.text:
            continue
        if pieces:
            gap = "\n\n" if line.follows_gap else "\n"
            pieces.append(gap)
            origins += [line.origins[0]] * len(gap)
        blocks.append(_block(line, cells, offset=len(origins)))
        pieces.append(line.text)
        origins += line.origins
    story = "".join(pieces)
    return Layout(story, origins, blocks, _title(story, blocks))


def _fill(line: Line) -> list[Span]:
    """Gives a line its final text, and returns the span of each of its cells. An empty cell takes no room."""
    if not line.cells:
        line.replace(_ESCAPE)
        return []
    row = Traced("", [])
    spans = []
    for cell in line.cells:
        drop_note_numbers(cell)
        cell.replace(_ESCAPE)
        if cell.text and row.text:
            row.text += _BETWEEN_CELLS
            row.origins += [row.origins[-1] + 1] * len(_BETWEEN_CELLS)
        spans.append((len(row.text), len(row.text) + len(cell.text)))
        row.text += cell.text
        row.origins += cell.origins
    line.text, line.origins = row.text, row.origins
    return spans


def _block(line: Line, cells: Sequence[Span], offset: int) -> Block:
    """The block of a line that starts at `offset` in the story."""
    sentences = []
    for part_start, part_end in cells or [(0, len(line.text))]:
        if part_start < part_end:
            shift = offset + part_start
            sentences += [(shift + start, shift + end) for start, end in _sentences(line.text[part_start:part_end])]
    placed_cells = tuple((offset + start, offset + end) for start, end in cells)
    end = offset + len(line.text)
    return Block(line.kind, offset, end, tuple(sentences), line.level, placed_cells, line.quote_depth, line.is_footnote)


def _title(story: str, blocks: Sequence[Block]) -> str:
    """A mail's subject, or else the heading that opens a document, unless that only names a section or a day."""
    levels = [block.level for block in blocks]
    opening = [(block, story[block.start : block.end]) for block in blocks[:_BLOCKS_WITH_A_TITLE]]
    for block, text in opening:
        if block.kind == Kind.HEADER and not block.quote_depth and (field := _TITLE_FIELD.match(text)):
            return field[1]
        if block.level == 1 and levels.count(1) == 1 and _may_be_title(text):
            return text
        if block.kind == Kind.PROSE or block.is_marked_heading:
            break
    for block, text in opening:
        if block.kind != Kind.HEADER:
            has_equals = block.level > 1 and block.is_marked_heading and levels.count(block.level) > 1
            is_title = block.kind == Kind.HEADING and not has_equals
            return text if is_title and _may_be_title(text) else ""
    return ""


def _may_be_title(heading: str) -> bool:
    return len(heading) > 1 and not (
        heading.endswith((":", ",")) or _SECTION_NAME.fullmatch(heading) or is_date(heading)
    )


def _sentences(text: str) -> Iterator[Span]:
    """Yields the span of each sentence of a block. One that is too long for the parser is cut into pieces."""
    inside_times: set[int] = set()  # The stop in "Jan. 5" or "5 p.m. EST" ends no sentence.
    for time in _ENDS_INSIDE_TIME.finditer(text):
        inside_times.update(range(time.start() + 1, time.end()))
    starts = [start for start, _ in sentence_spans(text) if start not in inside_times]
    for start, end in itertools.pairwise([*starts, len(text)]):
        while end - start > _LONGEST_SENTENCE:
            cut = _best_cut(text, start)
            yield start, cut
            start = cut + 1 if text[cut] == " " else cut
        yield start, start + len(text[start:end].rstrip())


def _best_cut(text: str, start: int) -> int:
    """Where to end a long sentence's piece that opens at `start`: at the strongest pause that is late enough."""
    earliest, limit = start + _LONGEST_SENTENCE // 3, start + _LONGEST_SENTENCE
    for pause in (". ", "; ", ", ", " "):
        place = text.rfind(pause, earliest, limit)
        if place > 0:
            return text.index(" ", place)
    return limit
