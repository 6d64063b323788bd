"""Telling a saved timeline of any release from a document, so that a folder may hold both."""

import re
import zipfile
from pathlib import Path

DOCX_IDENTIFIER = "symtime timeline"
_OPENING_BYTES = 4000
# The first columns of our tables. The second list is that of releases up to 0.2.0.
_HEADERS = ((b"date", b"event", b"status", b"attributed_to"), (b"date", b"until", b"earliest", b"latest", b"event"))


def _any_header(separator: bytes) -> bytes:
    return b"(" + b"|".join(separator.join(names) for names in _HEADERS) + b")"


# How a file that we wrote opens, by its ending.
_OPENINGS = {
    ".html": rb"<!doctype html>.*'unsafe-inline'\">\s*(<meta name=\"generator\" content=\"symtime\">|<title>Timeline<)",
    ".svg": rb"<\?xml.*https://matplotlib\.org",
    ".png": rb"\x89PNG.*Matplotlib",
    ".csv": rb"\xef\xbb\xbf" + _any_header(b","),
    ".md": rb"## [^\n]*\s+\| " + _any_header(rb" \| "),
    ".mmd": rb"timeline\r?\n    (title |\S+ : )",
    ".tml": rb"<\?xml version='1.0' encoding='utf-8'\?>\s*<TimeML><TEXT>",
    ".json": rb'\{"format_version": \d+, "story": ',
    ".jsonl": rb'\{"document": "[^\n]*", "text": ',
    ".txt": rb"(\xef\xbb\xbf)?# symtime corrections, version \d",
}
# For the formats that are zip archives: a member, and what its opening holds.
_MEMBERS = {
    ".xlsx": ("xl/sharedStrings.xml", b"<t>" + _any_header(b"</t></si><si><t>")),
    ".docx": ("docProps/core.xml", f"<dc:identifier>{DOCX_IDENTIFIER}<".encode()),
}


def is_saved_timeline(path: Path) -> bool:
    """Whether a file is one that `symtime timeline` writes, or the corrections that its page saves."""
    ending = path.suffix.lower()
    if ending in _MEMBERS:
        return _has_member(path, *_MEMBERS[ending])
    if ending not in _OPENINGS:
        return False
    with path.open("rb") as file:
        return re.match(_OPENINGS[ending], file.read(_OPENING_BYTES), re.DOTALL) is not None


def _has_member(path: Path, name: str, pattern: bytes) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(name) as member:
            return re.search(pattern, member.read(_OPENING_BYTES)) is not None
    except (zipfile.BadZipFile, KeyError):
        return False
