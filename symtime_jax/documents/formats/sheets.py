"""What the spreadsheets of any format share."""

import itertools
import re
from collections.abc import Iterator, Sequence

_NAME_OF_DATES = re.compile(r"\b(?:date|when|day)\b", re.I)
_SERIAL = re.compile(r"[2-5]\d{4}(?:[.,]\d+)?")  # The days since 1900, for the years from 1954 to 2064.


def unread_dates(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yields a note for each column of dates that holds the numbers by which a spreadsheet counts days."""
    for column in itertools.zip_longest(*rows, fillvalue=""):
        for name, first in itertools.pairwise(cell.strip() for cell in column if cell.strip()):
            if _NAME_OF_DATES.search(name) and _SERIAL.fullmatch(first):
                yield f'The column "{name}" has numbers such as {first}, which date nothing. Format it as dates.'
                break
