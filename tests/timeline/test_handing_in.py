"""What a reader gets in the tables, the Word document, the diagram and the picture."""

import csv
import dataclasses
import html
import random
import zipfile
from xml.etree import ElementTree

import docx
import openpyxl
import pytest
import xlsxwriter

from symtime_jax.timeline.events import Citation, Conflict
from symtime_jax.timeline.export.picture import _draw
from symtime_jax.timeline.export.presentation import Presentation, short_names
from symtime_jax.timeline.export.recognition import is_saved_timeline
from symtime_jax.timeline.export.written_dates import written_date, written_span
from symtime_jax.timeline.result import FORMATS
from tests.timeline.sample import FAILED, REPORT, SAMPLE, TRICK, entry, long_timeline


def saved_text(path):
    SAMPLE.save(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "".join(archive.read(name).decode(errors="ignore") for name in archive.namelist())
    return path.read_text("utf-8")


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".md", ".docx", ".mmd", ".svg"])
def test_a_format_shows_the_entries_with_their_caveats_and_no_local_path(ending, tmp_path):
    text = saved_text(tmp_path / f"out{ending}").lower()
    for words in ("ann signed the lease", "alleged", "the tenant", "planned", "estimated", "derived", "disputed"):
        assert words in text
    assert "report.pdf" in text
    assert "she smiled" not in text and "/home" not in text


def test_the_word_table(tmp_path):
    SAMPLE.save(tmp_path / "out.docx")
    document = docx.Document(tmp_path / "out.docx")
    [table] = document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["Date", "Event", "Source", "Page"],
        ["3 March 2021", "Ann signed the lease", "report.pdf", "1"],
        ["5 April 2021\n(disputed)", "The boiler failed", "report.pdf", "2"],
        ["5 April 2021\n(disputed)", "The boiler failed", "letter.txt", ""],  # Its first two cells are merged.
        ["6 April 2021\n(estimated, 72%; in doubt)", "[Alleged by the tenant] Bo cut the power", "letter.txt", ""],
        ["7 April 2021, 09:30\n(derived)", "An engineer came", "report.pdf", "3"],
        ["1 June 2022", "[Planned] Bo will sell the flat", "letter.txt", ""],
        ["Undated\n(likely 1 June 2022 or later)", TRICK, "letter.txt", ""],
    ]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows[:2]] == [True, False]
    assert (document.paragraphs[0].text, document.paragraphs[-1].text) == (
        SAMPLE.title,
        "report.pdf: page 4 has no text.",
    )
    assert round(document.sections[0].page_height.mm) == 297


def test_the_spreadsheet_opens_with_the_date_and_the_event_and_keeps_its_older_columns(tmp_path):
    SAMPLE.save(tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    header, *cells = sheet.values
    assert header[:3] == ("date", "event", "status")
    older = "date until earliest latest event basis reason confidence planned source quotation"
    assert set(older.split()) < set(header)
    failed = dict(zip(header, cells[1], strict=True))
    assert (failed["source"], failed["page"], failed["doubt"]) == ("report.pdf | letter.txt", "2 | –", "disputed")
    assert [cell.font.italic for cell in sheet["A"][1:5]] == [False, False, True, True]
    assert next(csv.reader(saved_text(tmp_path / "out.csv").lstrip("\ufeff").splitlines())) == list(header)
    assert SAMPLE.to_dataframe().loc[0, ["source", "page", "names"]].tolist() == [REPORT, "1", "Ann"]


def test_the_diagram_has_a_title_and_timeml_keeps_every_mention(tmp_path):
    lines = html.unescape(saved_text(tmp_path / "out.mmd").replace("#", "&#")).splitlines()
    assert lines[1:3] == ["    title Ann & Bo <2021>", "    3 March 2021 : Ann signed the lease (report.pdf, p. 1)"]
    instances = list(ElementTree.fromstring(saved_text(tmp_path / "out.tml").encode()).iter("MAKEINSTANCE"))
    assert [each.get("modality") for each in instances] == [None] * 6 + ["planned", None]


@pytest.mark.parametrize("words", ["it rained", "the engineer checked every one of the valves " * 5, "WWWWW MMM " * 40])
def test_thirty_entries_fit_one_sheet_and_no_words_overprint(words):
    timeline = dataclasses.replace(long_timeline(30, words), title="A long title " * 30)
    figure = _draw(timeline)
    width, height = figure.get_size_inches() * 25.4
    assert width <= 210 and height <= 297
    figure.set_dpi(600)  # At which hinting hardly changes a width.
    [sheet] = figure.axes
    assert sheet.texts[0].get_text().startswith("A long title")
    event_lines = [text for text in sheet.texts if text.get_position()[0] == 122]
    assert sum(text.get_text().startswith("Step") for text in event_lines) == 30
    assert max(text.get_window_extent().x1 for text in event_lines[:12]) * 72 / 600 < 400


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("2025-04", "April 2025"),
        ("19XX", "1900s"),
        ("-0043-03-15", "15 March 44 BC"),
        ("T09:05:07", "09:05:07"),
        ("2025-04-07T09:00+05:30", "7 April 2025, 09:00 UTC+5:30"),
    ],
)
def test_dates_are_written_at_their_own_precision(value, words):
    assert written_date(value) == words


def test_spans_of_dates():
    assert written_span("2025-04-07T09:00", "2025-04-07T10:00") == "7 April 2025, 09:00 to 10:00"
    assert written_span("2018-12-30", "2018") == "30 December 2018 to the end of 2018"


def test_a_date_that_is_more_likely_wrong_than_right_is_in_doubt():
    rows = [Presentation(SAMPLE).row(entry(FAILED, basis="estimated", date_probability=each)) for each in (0.4, 0.6)]
    assert [row.date_remarks for row in rows] == ["estimated, 40%; in doubt", "estimated, 60%"]


def test_short_names():
    sources = ["/a/2020/log.txt", "/a/2021/log.txt", r"C:\case\note.docx", "Report 12/2020", ""]
    assert list(short_names(sources).values()) == ["2020/log.txt", "2021/log.txt", "note.docx", "Report 12/2020", ""]


@pytest.mark.parametrize("seed", range(20))
def test_short_names_stay_distinct(seed):
    rng = random.Random(seed)
    sources = {"/".join(rng.choices(["a", "b", ""], k=rng.randrange(4))) + "x.txt" for _ in range(8)}
    assert len(set(short_names(sources).values())) == len(sources)


def test_a_date_that_the_user_has_set_is_not_disputed():
    line = 'date "failed" 2021-04-06'
    conflict = Conflict("It cannot hold.", (Citation("corrections", 0, 1, line), *FAILED.citations))
    entries = (entry(FAILED, corrections=(line,), basis="corrected"),)
    shown = Presentation(dataclasses.replace(SAMPLE, entries=entries, conflicts=(conflict,), corrections=(line,)))
    assert (shown.conflict_rows, shown.rows[0].date_remarks) == ([[0]], "corrected")


def test_every_output_is_known_for_one(tmp_path):
    for ending in FORMATS:
        dataclasses.replace(SAMPLE, title="安娜 * " * 200).save(tmp_path / f"out{ending}")
    assert [path.name for path in tmp_path.iterdir() if not is_saved_timeline(path)] == []


def test_outputs_of_older_releases_are_known_and_documents_are_not(tmp_path):
    older = {
        "a.html": "<!doctype html>\n<meta content=\"script-src 'unsafe-inline'\">\n<title>Timeline</title>",
        "a.csv": "\ufeffdate,until,earliest,latest,event,basis",
        "a.md": "## Timeline\n\n| date | until | earliest | latest | event | basis |",
        "a.mmd": "timeline\n    2021 : It rained",
        "a.txt": '# symtime corrections, version 1\ndrop "it"',
    }
    documents = {
        "b.html": "<!doctype html><title>Timeline</title>",
        "b.csv": "\ufeffdate,event,status\n2021,It rained,done",
        "b.md": "## Timeline\n\n| date | event |",
        "b.txt": "It rained.",
        "c.docx": "damaged",
    }
    for name, text in (older | documents).items():
        (tmp_path / name).write_text(text, "utf-8")
    for name, header in (("a.xlsx", "date until earliest latest event"), ("b.xlsx", "date event status")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            book.add_worksheet().write_row(0, 0, header.split())
    docx.Document().save(tmp_path / "b.docx")
    assert {path.name for path in tmp_path.iterdir() if is_saved_timeline(path)} == {*older, "a.xlsx"}
