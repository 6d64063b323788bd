"""Telling a saved timeline from a document, so that a folder may hold both."""

import re
import zipfile
from pathlib import Path

_OPENING_BYTES = 1000
# How a file that we wrote opens, by its ending.
_OPENINGS = {
    ".html": rb"<!doctype html>.*script-src 'unsafe-inline'\">\s*<title>Timeline</title>",
    ".svg": rb"<\?xml.*https://matplotlib\.org",
    ".png": rb"\x89PNG.*Matplotlib",
    ".csv": rb"\xef\xbb\xbfdate,until,earliest,latest,event,",
    ".md": rb"## Timeline\s+\| date \| until \| earliest \|",
    ".mmd": rb"timeline\r?\n    \S+ : ",
    ".tml": rb"<\?xml version='1.0' encoding='utf-8'\?>\s*<TimeML><TEXT>",
    ".json": rb'\{"format_version": \d+, "story": ',
    ".jsonl": rb'\{"document": "[^\n]*", "text": ',
}


def is_saved_timeline(path: Path) -> bool:
    """Whether a file is one that `symtime timeline` writes."""
    if path.suffix.lower() == ".xlsx":
        return _is_our_workbook(path)
    opening = _OPENINGS.get(path.suffix.lower())
    if opening is None:
        return False
    with path.open("rb") as file:
        return re.match(opening, file.read(_OPENING_BYTES), re.DOTALL) is not None


def _is_our_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as book, book.open("xl/sharedStrings.xml") as strings:
            return b"<t>date</t></si><si><t>until</t></si><si><t>earliest</t>" in strings.read(_OPENING_BYTES)
    except (zipfile.BadZipFile, KeyError):
        return False
