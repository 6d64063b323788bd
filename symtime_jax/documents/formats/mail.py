"""E-mails as they are saved in .eml files."""

import email
import email.policy
from email.message import MIMEPart

from symtime_jax.documents.document import Document
from symtime_jax.documents.formats import markdown, web

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read(data: bytes) -> Document:
    """Returns a mail's main headers and its body, with quoted replies behind ">". Attachments are only named."""
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
    headers = [f"{name}: {markdown.one_line(message[name])}" for name in _HEADERS if message[name]]
    notes: list[str] = []
    body = _text(message, notes)
    return Document(markdown.joined(["\n".join(headers), body]), tuple(notes))


def _text(part: MIMEPart, notes: list[str]) -> str:
    """The text that a mail program shows of a part. What it would show as an attachment is added to `notes`."""
    kind = part.get_content_type()
    if kind == "multipart/alternative":
        # The plain form comes first, and marks quotations best. Some senders leave it all but empty.
        texts = [_text(each, notes) for each in part.iter_parts()] or [""]
        return next(text for text in texts if 2 * len(text) >= max(map(len, texts)))
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        return markdown.joined([_text(each, notes) for each in part.iter_parts()])
    if kind in ("text/plain", "text/html") and not part.is_attachment() and not part.get_filename():
        text = part.get_content() if part.get_content_charset() else _undeclared(part)
        return web.as_markdown(text) if kind == "text/html" else text.replace("\r\n", "\n").strip("\n")
    name = f'"{markdown.one_line(part.get_filename() or "")}"' if part.get_filename() else f"of type {kind}"
    notes.append(f"The attachment {name} was not read. Save it, and give it as a source of its own.")
    return ""


def _undeclared(part: MIMEPart) -> str:
    """The text of a part that names no character set. The standard says ASCII, and in practice it is UTF-8."""
    part.set_param("charset", "utf-8")
    return str(part.get_content())
