import bz2
import gzip
import io
import json
import lzma
import random

import pytest

from symtime_jax.extraction import corpora as readers
from symtime_jax.extraction.corpora import CorpusDocument, Skipped, prose_of, read_corpus
from symtime_jax.syntax.sentences import split_paragraphs


def read(content, name="corpus"):
    return list(read_corpus(io.BytesIO(content if isinstance(content, bytes) else content.encode()), name))


def page(number, text, namespace=0):
    return f"<page><ns>{namespace}</ns><id>{number}</id><revision><id>99</id><text>{text}</text></revision></page>"


@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".BZ2", bz2.compress), (".xz", lzma.compress)]
)
def test_json_lines_as_people_save_them(suffix, pack):
    content = '\ufeff{"id": 7, "text": "One."}\r\n\r\n{"Text": "Two\u2028é."}'.encode()
    name = f"a.jsonl{suffix}"
    assert read(pack(content), name) == [CorpusDocument("7", "One."), CorpusDocument(f"{name}, line 3", "Two\u2028é.")]


def test_a_bad_line_costs_no_other(monkeypatch):
    monkeypatch.setattr(readers, "MAX_DOCUMENT_CHARACTERS", 60_000)
    lines = [b"A title", b'{"text": 3}', b"[1]", b'{"text": "\xe9"}', b'{"text": "\\ud800"}', b"x" * 200_000]
    *skipped, document = read(b"\n".join([*lines, b'{"id": "z", "text": "Fine."}']), "a.jsonl")
    assert [(each.where, each.reason) for each in skipped] == [
        (f"a.jsonl, line {number}", "oversized" if number == 6 else "malformed") for number in range(1, 7)
    ]
    assert document == CorpusDocument("z", "Fine.")


def test_a_dump_gives_its_articles():
    pages = [page(1, "A &amp; B"), page(2, "talk", 1), page(3, "#REDIRECT [[A]]"), page(4, "a < b"), page(5, "Last")]
    first, broken, last, cut = read(f"<mediawiki>{''.join(pages)}<page><title>Cut")
    assert (first, last) == (
        CorpusDocument("1", "A & B", is_wikitext=True),
        CorpusDocument("5", "Last", is_wikitext=True),
    )
    assert (broken.where, cut.where) == ("corpus, page 4", "corpus, page 6")


def test_wikitext_becomes_prose():
    markup = """{{Infobox|born=1900}}[[File:A.jpg|thumb|A [[cat]] in 1990]]
'''Ada''' ({{IPA|a}}) sailed {{convert|5|km}} to [[Port (town)|the port]]<ref>B, 1999</ref> on 4&nbsp;May.<!-- no -->
== Life ==
* A list item
{| class="wikitable"
| cell || in 1991
|}
She read ''[[Emma]]'' at [http://example.org home].
[[Category:Sailors]]"""
    assert prose_of(markup) == "Ada sailed 5 km to the port on 4 May.\n\nShe read Emma at home."


def test_wikiextractor_output():
    content = '<doc id="12" url="u" title="Ada">\nAda\n\nOne &amp; all.\nTwo.\n</doc>\n<doc id="13" title="B">\nB\nCut'
    document, cut = read(content)
    assert (document, cut.reason) == (CorpusDocument("12", "One & all.\n\nTwo."), "malformed")


def test_a_gutenberg_book_loses_its_header_and_licence():
    [book] = read(
        "Title\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\nIt was\nlate.\n\nShe left.\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK X ***\nLicence",
        "x.txt",
    )
    assert (book.id, split_paragraphs(book.text)) == ("x.txt", ["It was late.", "She left."])


def test_a_long_text_comes_in_parts_of_whole_paragraphs():
    paragraphs = [f"Paragraph {number} is\nwrapped." for number in range(50_000)]
    parts = read("\n\n".join(paragraphs), "x.txt")
    assert [part.continues for part in parts] == [False, True, True]
    assert [text for part in parts for text in split_paragraphs(part.text)] == [
        p.replace("\n", " ") for p in paragraphs
    ]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.txt", "empty"),
        ("Text".encode("utf-16"), "a.txt", "not UTF-8"),
        ("Café".encode("latin-1"), "a.txt", "not UTF-8"),
        (json.dumps([{"text": "A"}]), "a.json", "JSON array"),
        ("id,text", "a.csv", ".csv files are not read"),
        ("<?xml version='1.0'?><TimeML/>", "a.tml", "not a MediaWiki dump"),
        (b"plain", "a.txt.gz", "cannot be read"),
        (b"plain", "a.txt.bz2", "cannot be read"),
        (b"plain text", "a.txt.xz", "cannot be read"),
        (gzip.compress(b"text", mtime=0), "a.txt", "gzip data"),
        (b"PK\x03\x04\x14", "a.xlsx", "zip archive"),
        (gzip.compress(b"text " * 1000, mtime=0)[:-20], "a.txt.gz", "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(content, name, cause):
    [skipped] = read(content, name)
    assert isinstance(skipped, Skipped)
    assert cause in skipped.problem


def test_splitting_a_stream_equals_splitting_its_text():
    rng = random.Random(0)
    for _ in range(300):
        pieces = ["".join(rng.choices("ab<>", k=rng.randrange(6))) for _ in range(12)]
        assert list(readers._split(iter(pieces), "<a>")) == "".join(pieces).split("<a>")


@pytest.mark.parametrize(
    ("name", "articles"),
    [
        ("enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2", 106),
        ("enwiki-table-markup.xml.bz2", 5),
        ("wikiextractor_2018/AA/wiki_00", 37),
    ],
)
def test_real_dumps(corpora, name, articles):
    documents = read((corpora / "format_samples" / name).read_bytes(), name)
    assert len(documents) == articles
    for document in documents[:4]:
        text = prose_of(document.text) if document.is_wikitext else document.text
        assert not [mark for mark in ("{{", "[[", "<ref", "||", "==") if mark in text]
