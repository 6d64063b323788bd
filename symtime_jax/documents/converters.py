"""Word, HTML and PDF files as text. Their structure is kept as Markdown."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def _html(path: Path) -> Iterator[str]:
    yield _as_markdown(path.read_bytes())


def _word(path: Path) -> Iterator[str]:
    import mammoth

    with path.open("rb") as file:
        yield _as_markdown(mammoth.convert_to_html(file, convert_image=lambda _: []).value)


def pdf_pages(path: Path) -> Iterator[str]:
    """Yields the text of each page of a PDF file, with a line break at its end."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    return (page.extract_text() + "\n" for page in pypdf.PdfReader(path).pages)


def _as_markdown(html: str | bytes) -> str:
    import bs4
    import markdownify

    soup = bs4.BeautifulSoup(html, "html.parser")
    for element in soup(["title", "nav", "script", "style", "template"]):
        element.decompose()
    options: dict[str, Any] = {"heading_style": "atx", "escape_asterisks": False, "escape_underscores": False}
    return str(markdownify.MarkdownConverter(strip=["a", "img"], **options).convert_soup(soup))


CONVERTERS = {".html": _html, ".htm": _html, ".docx": _word, ".pdf": pdf_pages}
