"""Taking out what a printed page adds to its text: page and line numbers, stamps, and running heads and feet."""

import collections
import re
from collections.abc import Iterator, Sequence

from symtime_jax.documents.lines import BULLET, Line, has_stop, is_date, is_only_a_clock
from symtime_jax.documents.markup import MONTH

_PAGE = r"\[?page[ ]?\d{1,4}(?:[ ]?(?:of|/)[ ]?\d{1,4})?\]?"
_FURNITURE = re.compile(
    rf"""[-–—][ ]?(?:\d{{1,3}}|[ivx]{{1,5}})[ ]?[-–—] | {_PAGE} | \d{{1,3}}[ ]of[ ]\d{{1,3}}
    | .{{1,100}}(?:[|•·–—-]|\d{{4}},?)[ ]{_PAGE}
    | .{{1,100}}(?<![ ]on)(?<![ ]at)(?<![ ]see)[ ](?-i:Page)[ ]\d{{1,4}}[ ]of[ ]\d{{1,4}}
    | page[ ]\d{{1,4}}(?:[ ]of[ ]\d{{1,4}}[ ]|[ ][|•·–—-][ ]).{{0,100}}[^.]
    | (?:USCA\d*[ ])?(?:appellate[ ])?(?:case|appeal):?[ ]\#?\d\S+[ ](?=.*\b(?:page|pg))
      (?=.*\b(?:doc|filed|entry)).{{1,140}}
    | (?:page[ ]?ID[ ]?)?\#:[ ]?\d+""",
    re.VERBOSE | re.I,
)
_BESIDE_FURNITURE = re.compile(r"(?:Case )?Nos?\. ?\d[\w:,& -]*|\d{1,3}|(?:Printed|Downloaded)\b.{0,40}\d")
_NUMBER = re.compile(r"\d{1,3}")
_EDGE_NUMBER = re.compile(r"^\d{1,4}\b|\b\d{1,4}$")
_LINE_NUMBER = re.compile(rf"(\d\d?)(?:$|\s+(?!\s|{MONTH}\b))", re.I)
_FEWEST_NUMBERED_LINES = 12
_LINES_AT_AN_EDGE = 3
_LONGEST_RUNNING_LINE = 160
_SHORTEST_LINE_OF_TEXT = 16
CENTRED = 16  # A number that is indented further is a page's, and no footnote's.


def without_line_numbers(lines: Sequence[Line]) -> list[Line]:
    """Returns the lines without the numbers that a pleading or a transcript has in its margin."""
    runs: list[list[tuple[Line, re.Match[str]]]] = []
    for line in lines:
        if number := _LINE_NUMBER.match(line.text):
            if runs and int(number[1]) == int(runs[-1][-1][1][1]) + 1:
                runs[-1].append((line, number))
            elif line.indent < CENTRED:
                runs.append([(line, number)])
    if not any(map(_is_margin, runs)):
        return list(lines)
    for run in runs:
        for line, number in run:
            if len(run) > 2 or number[0].endswith("  "):
                line.indent += number.end()
                line.cut(number.end())
    return _without(lines, {place for place, line in enumerate(lines) if not line.text}, ends_page=False)


def _is_margin(run: Sequence[tuple[Line, re.Match[str]]]) -> bool:
    """Whether numbers count lines, as sentences run on across them, rather than items or pages."""
    running_on = sum(line.text[number.end() :][:1].islower() for line, number in run)
    return len(run) >= _FEWEST_NUMBERED_LINES and running_on >= len(run) / 4


def without_furniture(lines: Sequence[Line], note_numbers: set[int]) -> list[Line]:
    """Returns the lines of text alone. Where furniture was taken out, the next line is marked as opening a page.

    `note_numbers` has the places of the lines that open a footnote, and so are no page's number.
    """
    found = {place for place, line in enumerate(lines) if is_furniture(line.text) and not _is_item(line)}
    found.update(place for place in range(len(lines)) if place not in note_numbers and _is_page_number(lines, place))
    for step in (1, -1):
        for place in range(len(lines))[::step]:
            is_at_edge = place - step in found or lines[place].opens_page
            if is_at_edge and place not in note_numbers and _BESIDE_FURNITURE.fullmatch(lines[place].text):
                found.add(place)
    kept = _without(lines, found)
    return _without(kept, _running_lines(kept))


def is_furniture(text: str) -> bool:
    """Whether a line's words alone show that it is a page's number, or a running line or a stamp with one."""
    return bool(_FURNITURE.fullmatch(text))


def split_pages(lines: Sequence[Line]) -> list[list[Line]]:
    """Returns the lines of each page."""
    pages: list[list[Line]] = []
    for line in lines:
        if line.opens_page or not pages:
            pages.append([])
        pages[-1].append(line)
    return pages


def _is_item(line: Line) -> bool:
    """Whether a line is marked as a heading, a table's row or a list's item. "- 3 -" is none."""
    is_marked = line.text.startswith(("|", "# ", "##")) or BULLET.match(line.text)
    return bool(line.cells or (is_marked and not line.text.endswith(("-", "–"))))


def _is_page_number(lines: Sequence[Line], place: int) -> bool:
    """Whether a line is a number alone amid text. Among other short lines it is more likely a cell or a day."""
    if not _NUMBER.fullmatch(lines[place].text):
        return False
    around = lines[max(place - 1, 0) : place + 2]
    is_amid_text = any(len(line.text) >= _SHORTEST_LINE_OF_TEXT or line.opens_page for line in around)
    return is_amid_text or lines[place].indent >= CENTRED


def _running_lines(lines: Sequence[Line]) -> set[int]:
    """The places of the lines that recur at the edges of many pages, and nowhere else."""
    pages = split_pages(lines)
    places_by_form = collections.defaultdict(list)
    inner_texts = set()
    place = 0
    for page_number, page in enumerate(pages):
        for row, line in enumerate(page):
            if min(row, len(page) - 1 - row) >= _LINES_AT_AN_EDGE:
                inner_texts.add(line.text)
            elif len(pages) > 1 and may_run(line.text) and not _is_item(line):
                for form in running_forms(line.text, page_number):
                    places_by_form[form].append((page_number, place))
            place += 1
    running: set[int] = set()
    for (text, _), places in places_by_form.items():
        page_count = len({page_number for page_number, _ in places})
        # A day of a diary may head two pages. A date with a clock time that does so is the time of printing.
        is_a_day = is_date(text) and not is_only_a_clock(text)
        fewest = max(3, len(pages) / 2) if is_a_day else max(2, len(pages) / 3)
        if page_count >= fewest and page_count == len(places) and text not in inner_texts:
            running.update(place for _, place in places)
    return running


def may_run(text: str) -> bool:
    """Whether a line may be a running head or foot, as a whole sentence seldom is."""
    is_sentence = has_stop(text) and not re.search(r"(?:Inc|Ltd|Co|al|reserved|[A-Z])\.$", text)
    return len(text) <= _LONGEST_RUNNING_LINE and not is_sentence


def running_forms(text: str, page_number: int) -> Iterator[tuple[str, int | None]]:
    """Yields what stays the same of a running line: all of it, or all but a number that rises with the pages."""
    yield text, None
    if not is_date(text):
        for number in _EDGE_NUMBER.finditer(text):
            yield text[: number.start()] + text[number.end() :], int(number[0]) - page_number


def _without(lines: Sequence[Line], places: set[int], ends_page: bool = True) -> list[Line]:
    kept = []
    opens_page = follows_gap = False
    for place, line in enumerate(lines):
        opens_page, follows_gap = opens_page or line.opens_page, follows_gap or line.follows_gap
        if place in places:
            opens_page, follows_gap = opens_page or ends_page, True
        else:
            line.opens_page, line.follows_gap = opens_page, follows_gap
            kept.append(line)
            opens_page = follows_gap = False
    return kept
