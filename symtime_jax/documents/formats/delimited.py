"""Tables in CSV or TSV."""

import csv
import io
import re

from symtime_jax.documents.document import Document, UnreadableError, check_length
from symtime_jax.documents.formats import markdown, plain
from symtime_jax.documents.formats.sheets import unread_dates

_DELIMITERS = "\t;,|"
_NAMED_DELIMITER = re.compile(r"sep=(.)\r?\n")
_SAMPLE_CHARACTERS = 20_000


def read(data: bytes) -> Document:
    """Returns the rows as a table. Their cells may be parted by commas, semicolons, tabs or bars."""
    text = plain.decode(data, 'Save it as "CSV UTF-8".')
    check_length(len(text))
    if named := _NAMED_DELIMITER.match(text):
        text, delimiter = text[named.end() :], named[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text[:_SAMPLE_CHARACTERS], each))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = list(reader)
    if rows and rows[-1] and "\n" in rows[-1][-1].strip() and text.count('"') % 2:
        line = reader.line_num - rows[-1][-1].strip().count("\n")
        raise UnreadableError(f", line {line}: a quotation mark is never closed. Close it, or take it out.")
    return Document(markdown.table(rows), tuple(unread_dates(rows)))


def _fit(sample: str, delimiter: str) -> int:
    """The number of rows that a delimiter splits. Unlike `csv.Sniffer`, this allows a title and ragged rows."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    return sum(len(row) > 1 for row in rows)
