"""PDF files, drawn here as other programs draw them."""

import random

import pytest
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, SimpleDocTemplate, Table

from symtime_jax import InputError, read_document
from symtime_jax.documents.layout import lay_out
from symtime_jax.syntax.parsed_document import find_sentences
from symtime_jax.timeline.read.citing import Quoter
from tests.documents.reading import headers, quotable

BODY = ParagraphStyle("body", fontName="Times-Roman", fontSize=11, leading=14, spaceAfter=7)


def drawn(tmp_path, *pages, **options):
    """A PDF whose pages each have texts at (x, y), or functions that draw."""
    canvas = Canvas(str(tmp_path / "a.pdf"), **options)
    for page in pages:
        for item in page:
            item(canvas) if callable(item) else canvas.drawString(*item)
        canvas.showPage()
    canvas.save()
    return tmp_path / "a.pdf"


def lines(*texts, x=72, y=700):
    return [(x, y - 15 * number, text) for number, text in enumerate(texts)]


def built(tmp_path, *flowables):
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build(list(flowables))
    return tmp_path / "a.pdf"


def test_a_sentence_crosses_a_page_without_its_number_and_header_and_is_cited_by_its_page(tmp_path):
    head = (72, 810, "Mill inquiry, 30 June 2023")
    first = [head, *lines("The mill opened in 1990. It closed in", y=90), (300, 40, "12")]
    second = [head, *lines("April 2021. Ann sold it in May 2022.", y=760), (300, 40, "13")]
    path = drawn(tmp_path, first, second)
    assert quotable(path) == ["The mill opened in 1990.", "It closed in April 2021.", "Ann sold it in May 2022."]
    text = read_document(path).text
    parsed = find_sentences(lay_out(text)).with_parses()
    quoter = Quoter(parsed, "a.pdf", text)
    assert [quoter.cite(start).page for start, _ in parsed.places] == [1, 1, 2]


def test_a_single_page_loses_its_stamps_and_its_watermark(tmp_path):
    def watermark(canvas):
        canvas.rotate(45)
        canvas.drawString(400, 100, "DRAFT 2019")

    stamps = [
        (72, 810, "Printed 30 June 2023"),
        (460, 770, "FILED"),
        (445, 756, "Sep 13, 2019"),
        (72, 30, "Page 1 of 1"),
    ]
    assert quotable(drawn(tmp_path, [*stamps, *lines("Ann left in 1990."), watermark])) == ["Ann left in 1990."]


def test_a_date_in_a_running_header_is_kept_once(tmp_path):
    pages = [[(72, 810, "Date: 5 May 2021"), *lines(text)] for text in ("Ann left yesterday.", "Bo came today.")]
    assert headers(drawn(tmp_path, *pages)) == ["Date: 5 May 2021"]


@pytest.mark.parametrize("count", [2, 3])
def test_columns_that_are_drawn_row_by_row_are_read_in_order(tmp_path, count):
    left = ["The boiler failed on 3 March 2021.", "An engineer came on 5 March 2021.", "He mended it on 6 March 2021."]
    right = ["The roof leaked on 9 June 2022.", "A roofer came on 11 June 2022.", "She patched it on 12 June 2022."]
    rows = zip(lines(*left[:count]), lines(*right[:count], x=320), strict=True)
    assert quotable(drawn(tmp_path, [item for row in rows for item in row])) == left[:count] + right[:count]


@pytest.mark.parametrize(
    ("columns", "alignment", "leading"), [(1, 0, 14), (1, 4, 26), (2, 4, 14), (2, 0, 14), (3, 0, 13)]
)
def test_any_flow_of_sentences_comes_back_as_it_was_written(tmp_path, columns, alignment, leading):
    rng = random.Random(columns + alignment)
    people, deeds = ["Ann Lee", "The clerk", "Dr. Okoro", "The board of the trust"], ["sold", "visited", "wrote to"]
    things = ["the mill", "Acme Holdings", "the farm that lies north of the river", "Bo Rask and his sister"]
    paragraphs = [
        [
            f"{rng.choice(people)} {rng.choice(deeds)} {rng.choice(things)} on {rng.randint(1, 28)} March "
            f"{rng.randint(1950, 2020)}."
            for _ in range(rng.randint(1, 7))
        ]
        for _ in range(70)
    ]

    def furnish(canvas, document):
        canvas.drawString(50, 800, "Report of 30 June 2023")
        canvas.drawString(290, 35, str(document.page))

    frames = [Frame(50 + 500 / columns * number, 60, 500 / columns - 6, 720) for number in range(columns)]
    document = BaseDocTemplate(str(tmp_path / "a.pdf"), pageTemplates=[PageTemplate("a", frames, onPage=furnish)])
    style = ParagraphStyle("a", BODY, alignment=alignment, leading=leading)
    document.build([Paragraph(" ".join(sentences), style) for sentences in paragraphs])
    assert quotable(tmp_path / "a.pdf") == [sentence for sentences in paragraphs for sentence in sentences]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_table_keeps_its_cells(tmp_path, is_ruled):
    events = ["The boiler in the east wing failed, and the night porter rang the agent at once.", "An engineer came."]
    rows = [["No", "Date", "Event"], ["1", "3 March 2021", events[0]], ["2", "5 March 2021", events[1]]]
    style = [("VALIGN", (0, 0), (-1, -1), "TOP")] + [("GRID", (0, 0), (-1, -1), 0.5, "black")] * is_ruled
    path = built(
        tmp_path, Table([[Paragraph(cell, BODY) for cell in row] for row in rows], [40, 100, 200], style=style)
    )
    assert headers(path) == ["No | Date | Event"]
    assert quotable(path) == [" | ".join(row) for row in rows[1:]]


def test_a_merged_date_dates_all_its_rows(tmp_path):
    style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("SPAN", (0, 0), (0, 1)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    path = built(
        tmp_path, Table([["3 March 2021", "It broke"], ["", "Ann rang"], ["4 March 2021", "Bo came"]], style=style)
    )
    assert quotable(path) == ["3 March 2021 | It broke", "3 March 2021 | Ann rang", "4 March 2021 | Bo came"]


def test_raised_marks_and_struck_and_white_text_are_no_text(tmp_path):
    text = "It shut on 3<super>rd</super> May 2021<super>3</super> and was sold in <strike>2019</strike> 2022."
    path = built(tmp_path, Paragraph(text + '<font color="white"> It burned in 1800.</font>', BODY))
    assert quotable(path) == ["It shut on 3rd May 2021 and was sold in 2022."]


def test_a_footnote_does_not_split_a_sentence(tmp_path):
    def footnote(canvas):
        canvas.setFontSize(6)
        canvas.drawString(72, 104, "1")
        canvas.setFontSize(9)
        canvas.drawString(77, 100, "The lease was signed in 1970.")

    path = drawn(tmp_path, [*lines("The mill by the river was closed on", y=140), footnote], lines("9 May 2017."))
    assert quotable(path) == ["The mill by the river was closed on 9 May 2017.", "The lease was signed in 1970."]


def test_a_log_keeps_its_lines_apart(tmp_path):
    log = ["2021-03-03 09:00 The boiler in the east wing failed", "2021-03-03 09:30 The porter rang the agent about it"]
    assert quotable(drawn(tmp_path, lines(*log))) == log


def test_pages_without_text_are_named(tmp_path):
    def scan(canvas):
        canvas.drawInlineImage(Image.new("L", (8, 8)), 0, 0, 595, 800)

    stamp = (72, 820, "Case 1:19-cv-01234 Document 4 Filed 03/02/20 Page 3 of 4")
    [note] = read_document(drawn(tmp_path, lines("Ann left."), [scan], [scan, stamp], lines("Bo came."))).notes
    assert "pages 2-3" in note and "scan" in note
    with pytest.raises(InputError, match=r"a\.pdf is empty of text.*scan"):
        read_document(drawn(tmp_path, [scan]))


def test_a_locked_or_overlong_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="has a password"):
        read_document(drawn(tmp_path, lines("Ann left."), encrypt="secret"))
    with pytest.raises(InputError, match="limit of 500,000 characters"):
        read_document(drawn(tmp_path, *[lines(*[f"Ann left at {n} and came back. " * 3 for n in range(45)])] * 140))


@pytest.mark.parametrize("number", ["1", "¶ 1", "1."])
def test_a_paragraphs_number_in_the_margin_is_neither_a_cell_nor_a_day(tmp_path, number):
    page = [
        (72, 700, number),
        (140, 700, "March 2021 saw the sale of the mill by the river to"),
        (72, 685, "a firm from the next town."),
    ]
    assert quotable(drawn(tmp_path, page)) == [
        "March 2021 saw the sale of the mill by the river to a firm from the next town."
    ]


def test_a_day_and_a_sentence_may_open_two_pages(tmp_path):
    page = [(72, 790, "3 March 2021"), (72, 760, "It rained.")]
    assert quotable(drawn(tmp_path, page, page)) == ["3 March 2021", "It rained."] * 2


def test_a_row_that_the_turn_of_the_page_cuts_is_one_row(tmp_path):
    first = [
        (72, 130, "3 March 2021"),
        (200, 130, "The boiler failed."),
        (72, 105, "4 March 2021"),
        (200, 105, "An engineer came from"),
    ]
    rows = quotable(drawn(tmp_path, first, [(200, 700, "the next town.")]))
    assert rows == ["3 March 2021 | The boiler failed.", "4 March 2021 | An engineer came from the next town."]
