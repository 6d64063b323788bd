"""Caselli et al.'s seven columns: two sentences, `s1:INDEX`, its word, `s2:INDEX`, its word, and the relation."""

import re
from collections.abc import Iterator

from symtime_jax.core.event_pairs import EventPair, Mention, Place, Problem
from symtime_jax.data.rows import NOT_UTF8, SAVE_AS_UTF8, TextFile

MALFORMED, OUT_OF_RANGE, WRONG_WORD = "malformed rows", "event indices out of range", "event indices at another word"

_COLUMNS = 7
_INDEX = re.compile(r"(?:s[12]\s*:\s*)?(-?\d{1,9})", re.IGNORECASE)
_OTHER_SEPARATOR = re.compile(r"""([,;|])[ "]*s1:\d+[ "]*\1""", re.IGNORECASE)
# How a spreadsheet saves a cell. A sentence's own quotation marks are words, and so have a space on their inner side.
_QUOTED = re.compile(r'"(?! )((?:[^"]|"")+)(?<! )"')


class _BadRow(Exception):
    """Its arguments are the kind of problem, and the detail."""


def read_pair_table(file: TextFile) -> Iterator[EventPair | Problem]:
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
