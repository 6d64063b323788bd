"""Mending the paragraphs that the end of a column or a page, a table or a figure has broken."""

from collections.abc import Iterable, Sequence

from symtime_jax.documents.formats.pdf.passages import PagePassage
from symtime_jax.documents.formats.pdf.pieces import NOTE_OPENING
from symtime_jax.documents.lines import BULLET, STAMP, has_stop, is_unfinished, join_wrapped
from symtime_jax.syntax.sentences import sentence_spans

_SHORTEST_OPEN_PARAGRAPH = 30
_PAGES_OF_TABLES = 4  # The most pages back that a paragraph's start is looked for.


def mended(passages: Sequence[PagePassage], pages: Sequence[Sequence[PagePassage]]) -> list[PagePassage]:
    """Returns a page's passages with their broken paragraphs joined, and with the footnotes last.

    `pages` are those before it. The rest of a sentence that one of them left open is added to it there, in place, so
    that the sentence is cited by the page on which it starts. Where the two parts meet at the turn of the page, they
    stay on their own pages, and the layout joins them.
    """
    earlier = [passage for page in pages[-_PAGES_OF_TABLES:] for passage in page if not passage.is_footnote]
    body: list[PagePassage] = []
    for passage in passages:
        if passage.is_footnote:
            continue
        if not body and earlier and earlier[-1].rows:
            _move_rest_of_row(passage, earlier[-1].rows[-1])
        if not (passage.text or passage.rows):
            continue
        if start := _last_like(passage, body):
            is_next = start is body[-1]
            if _goes_on(start, passage, is_next):
                start.text = join_wrapped([start.text, passage.text])
                continue
        elif (start := _last_like(passage, earlier)) and _goes_on(start, passage, is_next=False):
            meets_start = not body and start is earlier[-1]
            if not meets_start:
                _move_first_sentence(passage, start)
        if passage.text or passage.rows:
            body.append(passage)
    return body + _mended_notes([passage for passage in passages if passage.is_footnote], pages[-1] if pages else ())


def _mended_notes(notes: list[PagePassage], page_before: Sequence[PagePassage]) -> list[PagePassage]:
    last = page_before[-1] if page_before else None
    if notes and last and last.is_footnote and _is_open(last) and not notes[0].text.startswith(NOTE_OPENING):
        _move_first_sentence(notes[0], last)
    return notes


def _last_like(passage: PagePassage, others: Iterable[PagePassage]) -> PagePassage | None:
    alike = [each for each in others if (each.size, each.is_bold) == (passage.size, passage.is_bold) and not each.rows]
    return alike[-1] if alike else None


def _goes_on(start: PagePassage, passage: PagePassage, is_next: bool) -> bool:
    """Whether a passage is the rest of `start`. `is_next` says that nothing stands between the two."""
    if passage.rows or not _is_open(start) or BULLET.match(passage.text):
        return False
    if is_next and start.ends_column and not (STAMP.match(start.text) or start.text.endswith(":")):
        return True
    return (passage.text[0].islower() and (start.ends_column or not is_next)) or (is_next and is_unfinished(start.text))


def _is_open(passage: PagePassage) -> bool:
    return not passage.rows and len(passage.text) >= _SHORTEST_OPEN_PARAGRAPH and not has_stop(passage.text)


def _move_rest_of_row(passage: PagePassage, row: list[str]) -> None:
    """Moves back to a table's last row what the turn of the page cut off it, if a passage opens with that."""
    if not passage.rows:
        if passage.text[0].islower() and row[-1] and not has_stop(row[-1]):
            row[-1], passage.text = join_wrapped([row[-1], passage.text]), ""
    elif len(passage.rows[0]) == len(row) and not passage.rows[0][0] and not has_stop(max(row, key=len)):
        row[:] = map(join_wrapped, zip(row, passage.rows.pop(0), strict=True))
        passage.text = ""


def _move_first_sentence(rest: PagePassage, start: PagePassage) -> None:
    _, end = sentence_spans(rest.text)[0]
    start.text, rest.text = join_wrapped([start.text, rest.text[:end]]), rest.text[end:].strip()
