"""Word, HTML, e-mail, RTF and tables, as people save them."""

import datetime
import gzip
import re
from email.message import EmailMessage

import docx
import openpyxl
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.styles import Font

from symtime_jax import InputError, read_document
from symtime_jax.documents.layout import lay_out
from tests.documents.reading import headers, quotable, saved

ROWS = ["3 March 2021 | It broke", "3 March 2021 | Ann rang", "4 March 2021 | Bo came"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "<ul><li>1990: Ann left<li>1991: Bo came</ul><p>It rained.<p>It dried.",
            ["1990: Ann left", "1991: Bo came", "It rained.", "It dried."],
        ),
        ("<div><font>It rained." * 1500, ["It rained."] * 1500),
        ("<ul><li>It rained." * 400, ["It rained."] * 400),
        ("It shut in 2021<sup>3</sup> on the 4<sup>th</sup>.<sup><a>[2]</a></sup>", ["It shut in 2021 on the 4th."]),
        (
            "It shut in <del>2019</del><span style='text-decoration: line-through'>2018</span> 2020.",
            ["It shut in 2020."],
        ),
        (
            "<style>.gone {display: none} @media print {.kept {display: none}}</style><nav>Home.</nav><p hidden>No.</p>"
            "<p class=gone>No.<p class=kept>Yes.<p style='display:none'>No.</p><noscript>No.</noscript><!-- No. -->"
            "<div id=footer>No.</div><footer>No.</footer><div class='cookie-banner'>No.</div>",
            ["Yes."],
        ),
        ("<div class=sidebar><main>Yes.</main></div>", ["Yes."]),
        (b"<meta charset=iso-8859-1>It ran 12\x9615 June.", ["It ran 12–15 June."]),
        ("Zoë ran 12–15 June.", ["Zoë ran 12–15 June."]),
        ("Zoë ran.".encode("utf-16"), ["Zoë ran."]),
        (
            "<table><tr><td>Menu<td><h2>1990</h2><p>Ann left.<h2>1991</h2><p>Bo came.</table>",
            ["Menu", "1990", "Ann left.", "1991", "Bo came."],
        ),
        (
            "<table><tr><th>When<th>What<tr><td rowspan=2>3 March 2021<td>It broke<tr><td>Ann rang"
            "<tr><td>4 March 2021<td>Bo came</table>",
            ROWS,
        ),
        ("<table><tr><th>3 March 2021<th>It broke<tr><td>3 March 2021<td>Ann rang</table>", ROWS[:2]),
        ("<table><tr><td>1990<td rowspan=2>Ann left<tr><td>1991</table>", ["1990 | Ann left", "1991"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_web_pages(tmp_path, page, expected):
    assert quotable(saved(tmp_path / "a.html", page)) == expected


def test_a_packed_page_is_read_as_a_page(tmp_path):
    assert quotable(saved(tmp_path / "a.HTML.gz", gzip.compress(b"<p>Ann <b>left</b>.</p>"))) == ["Ann left."]


def test_word_leaves_out_what_is_struck_hidden_or_deleted_and_keeps_footnotes_apart(tmp_path):
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Acme Ltd\tDate: 5 May 2021\tPage 1"
    word.sections[0].footer.paragraphs[0].text = "Printed 30 June 2023"
    word.add_heading("The mill", 1)
    paragraph = word.add_paragraph("It shut on ")
    paragraph.add_run("1 June ").font.strike = True
    paragraph.add_run("2 July ").font.hidden = True
    for xml in (
        "<w:del {}><w:r><w:delText>8 </w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>3 March</w:t></w:r></w:ins>",
        '<w:r {}><w:footnoteReference w:id="2"/></w:r>',
    ):
        paragraph._p.append(parse_xml(xml.format(nsdecls("w"))))
    paragraph.add_run(" 2021")
    paragraph.add_run("4").font.superscript = True
    paragraph.add_run(".")
    notes = f'<w:footnotes {nsdecls("w")}><w:footnote w:id="2"><w:p><w:r><w:t>Ann said so.</w:t></w:r></w:p>'
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", f"{notes}</w:footnote></w:footnotes>".encode())
    word.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    word.save(tmp_path / "a.docx")
    assert quotable(tmp_path / "a.docx") == ["The mill", "It shut on 3 March 2021.", "Ann said so."]
    assert headers(tmp_path / "a.docx") == ["Date: 5 May 2021"]
    assert [block.is_footnote for block in lay_out(read_document(tmp_path / "a.docx").text).blocks][-2:] == [
        False,
        True,
    ]


def test_a_word_table_has_a_header_and_merged_dates(tmp_path):
    word = docx.Document()
    table = word.add_table(4, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    texts = [("When", "What happened"), ("3 March 2021", "It broke"), (None, "Ann rang"), ("4 March 2021", "Bo came")]
    for row, cells in zip(table.rows, texts, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text or cell.text
    word.save(tmp_path / "a.docx")
    assert (headers(tmp_path / "a.docx"), quotable(tmp_path / "a.docx")) == (["When | What happened"], ROWS)


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("form", ["plain", "html", "both"])
def test_a_mail_has_its_headers_its_quotations_and_a_note_for_each_attachment(tmp_path, encoding, form):
    news = "After a long wait for the slates, Zoë and the other roofers finished on 28 September 2022."
    plain, page = f"> It leaked.\n\n{news}", f"<blockquote>It leaked.</blockquote><p>{news}"
    mail = EmailMessage()
    mail["Date"], mail["Subject"], mail["X-Seen"] = "Mon, 10 Oct 2022 08:30:00 +0000", "Zoë's roof", "1 May 1999"
    mail.set_content(page if form == "html" else plain, "html" if form == "html" else "plain", cte=encoding)
    if form == "both":
        mail.add_alternative(page, "html")
    mail.add_attachment(b"%PDF-", "application", "pdf", filename="bill.pdf")
    path = saved(tmp_path / "a.eml", bytes(mail))
    assert headers(path) == ["Date: Mon, 10 Oct 2022 08:30:00 +0000", "Subject: Zoë's roof"]
    assert quotable(path) == ["It leaked.", news]
    document = read_document(path)
    assert [block.quote_depth for block in lay_out(document.text).blocks] == [0, 0, 1, 0]
    assert len(document.notes) == 1 and '"bill.pdf" was not read' in document.notes[0]


def test_rich_text(tmp_path):
    row = r"\trowd%s\cellx2000\cellx4000\intbl %s\cell %s\cell\row "
    table = row % (r"\clvmgf", "3 March 2021", "It broke") + row % (r"\clvmrg", "", "Ann rang")
    text = (
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}{\header Printed 2023}Zo\'eb left in {\strike 2019 }\v 1800 \v0 "
        rf"2020{{\super 3}}.\par {table}{row % ('', '4 March 2021', 'Bo came')}\pard It ran 12\u8211?15 June.\par}}"
    )
    assert quotable(saved(tmp_path / "a.rtf", text)) == ["Zoë left in 2020.", *ROWS, "It ran 12–15 June."]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("opening", ["", "When | What\r\n", "\ufeffThe log\r\n\r\nWhen | What\r\n | \r\n"])
def test_delimited_tables(tmp_path, delimiter, opening):
    text = opening + "\r\n".join([*ROWS, '5 March 2021 | "Bo left, and\nAnn paid"'])
    rows = quotable(saved(tmp_path / "a.csv", text.replace(" | ", delimiter)))
    assert rows == ["The log"] * ("log" in opening) + [*ROWS, "5 March 2021 | Bo left, and Ann paid"]


def test_a_workbook_shows_dates_as_fine_as_its_sheet_does(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    when = datetime.datetime(2021, 3, 3)
    rows = [
        ("When", "What"),
        (when, "It broke"),
        (None, "Ann rang"),
        (when.replace(hour=9), "Bo came"),
        (when, "It ran"),
    ]
    for row in [*rows, (when, "Struck"), (when, "Hidden")]:
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    sheet["A5"].number_format = "mmm-yy"
    sheet["A6"].font = sheet["B6"].font = Font(strike=True)
    sheet.row_dimensions[7].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    expected = ["2021-03-03 | It broke", "2021-03-03 | Ann rang", "2021-03-03 09:00 | Bo came", "March 2021 | It ran"]
    assert quotable(tmp_path / "a.xlsx") == expected
    assert ["hidden" in note for note in read_document(tmp_path / "a.xlsx").notes] == [True, True]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Ann left.\nZoë came.".encode("cp1252"), "a.txt, line 2: this is not UTF-8"),
        ("a.csv", "1990,Ann left".encode("utf-16-le"), 'Save it as "CSV UTF-8"'),
        ("a.csv", b'1990,Ann left\n1991,"Bo came\n1992,Cy ran\n', "a.csv, line 2: a quotation mark is never closed"),
        ("a.txt", b" \n", "a.txt is empty of text"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "a.doc: this is an .xls or a .doc file"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "a.docx has a password, or is an old"),
        ("a.xlsx", b"Ann left.", "a.xlsx cannot be read"),
        ("a.pdf", b"%PDF-1.4 Ann left.", "a.pdf cannot be read"),
        ("a.rtf", b"Ann left.", "a.rtf is not in Rich Text Format"),
        ("a.txt.gz", b"Ann left.", "a.txt.gz cannot be read"),
        ("a.html", b"<p>Ann left.</p>" * 60_000, "a.html is past the limit of 500,000 characters"),
        ("a.html", b"<i></i>" * 60_000, "a.html is past the limit of 100,000 tags"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_document(saved(tmp_path / name, content))


def test_small_files_that_unpack_to_too_much_are_refused(tmp_path):
    word = docx.Document()
    word.add_paragraph("Ann left. " * 60_000)
    word.save(tmp_path / "a.docx")
    with pytest.raises(InputError, match="limit of 500,000 characters"):
        read_document(tmp_path / "a.docx")
    with pytest.raises(InputError, match="limit of 50 MB"):
        read_document(saved(tmp_path / "a.html.gz", gzip.compress(b" " * 51_000_000, 1)))


def test_dates_that_were_saved_as_serial_numbers_are_named(tmp_path):
    [note] = read_document(saved(tmp_path / "a.csv", "Date,What,Cost\n44258,It broke,45000")).notes
    assert 'The column "Date" has numbers such as 44258' in note
