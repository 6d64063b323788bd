"""What Word's and Excel's files share: each is a zip archive of XML, whose size is known before it is parsed."""

import io
import re
import zipfile

from symtime_jax.documents.document import UnreadableError, check_length, check_limit

_MAX_XML_MEGABYTES = 30
_OLD_OR_LOCKED = b"\xd0\xcf\x11"
_TEXT = re.compile(rb"<(?:w:)?t(?: [^<>]*)?>([^<]*)")


def check_archive(data: bytes) -> None:
    """Refuses a file that is locked, of an older format, or too large once it is unpacked."""
    if data.startswith(_OLD_OR_LOCKED):
        raise UnreadableError("has a password, or is an old .doc or .xls file. Save it as .docx or .xlsx, without one.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        check_limit(sum(part.file_size for part in parts) // 10**6, _MAX_XML_MEGABYTES, "MB of unpacked XML")
        texts = (text for part in parts for text in _TEXT.findall(archive.read(part)))
        check_length(sum(len(text.decode(errors="replace")) for text in texts))
