import csv
import html
from xml.etree import ElementTree

import docx
import openpyxl
import pytest

from symtime_jax import Citation, InputError, Timeline, TimelineEvent, build_timeline

TRICKS = ["=SUM(A1)", "{=A1}", "@cmd", "+1|<b>x</b> : %%{init}%% *y*", "-2+3"]


@pytest.fixture(scope="module")
def tricky():
    cited = (Citation("=a.txt", 0, 1, "=quoted"),)
    events = (
        TimelineEvent(text, False, n, n + 1, None, False, 1, (), date="-0145", citations=cited)
        for n, text in enumerate(TRICKS)
    )
    return Timeline("<x> & y", tuple(events), notes=("=note",))


def saved(timeline, path):
    timeline.save(path)
    return path.read_text(encoding="utf-8-sig")


def test_no_cell_of_a_spreadsheet_is_a_formula(tricky, tmp_path):
    rows = list(csv.DictReader(saved(tricky, tmp_path / "out.csv").splitlines()))
    assert [row["event"].removeprefix("'") for row in rows] == TRICKS
    assert not [cell for row in rows for name, cell in row.items() if cell[:1] in list("=+-@") and cell != "-0145"]
    tricky.save(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [cell.value for cell in book["Events"]["B"]] == ["event", *TRICKS]
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}
    assert tricky.to_dataframe()["event"].tolist() == TRICKS


def test_markup_stays_text(tricky, tmp_path):
    assert r"+1\|\<b\>x\</b\> : %%{init}%% \*y\*" in saved(tricky, tmp_path / "out.md")
    _, _, line = saved(tricky, tmp_path / "out.mmd").splitlines()
    assert [html.unescape(part.replace("#", "&#")) for part in line.strip().split(" : ")] == [
        "146 BC (estimated)",
        *TRICKS,
    ]
    assert not set(line) & set("<%{")
    for name in ("out.tml", "out.svg"):
        text = "".join(ElementTree.fromstring(saved(tricky, tmp_path / name).encode()).itertext())
        assert all(trick in text for trick in TRICKS)
    tricky.save(tmp_path / "out.docx")
    assert [cell.text for cell in docx.Document(tmp_path / "out.docx").tables[0].column_cells(1)] == ["Event", *TRICKS]
    assert tricky._repr_html_().count("<") == 2


def test_timeml_marks_the_text_and_links_the_events(model, tmp_path):
    timeline = build_timeline("Ann left in 1999 after she paid the bill.", model=model)
    root = ElementTree.fromstring(saved(timeline, tmp_path / "out.tml").encode())
    assert "".join(root.find("TEXT").itertext()) == timeline.story
    assert [(each.text, each.get("eid")) for each in root.iter("EVENT")] == [("left", "e2"), ("paid", "e1")]
    assert [each.get("relType") for each in root.iter("TLINK")] == ["BEFORE", "IS_INCLUDED"]
    assert root.find("TIMEX3").get("value") == "1999"


def test_json_loads_whole_and_a_damaged_one_is_named(model, tmp_path):
    timeline = build_timeline("Bo paid in 2020. A year later he left in 2010. He never wrote.", ["Bo saved"], model)
    timeline.save(path := tmp_path / "out.json")
    assert timeline.conflicts
    assert Timeline.load(path) == timeline
    misdated = path.read_text().replace('"2020"', '"soon"')
    for text in (
        "{",
        "[]",
        '{"format_version": 2}',
        '{"format_version": 1, "story": "", "events": []}',
        misdated,
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=r"out\.json"):
            Timeline.load(path)


def test_characters_that_the_font_lacks_get_one_plain_warning(tmp_path, caplog, recwarn):
    Timeline("", (TimelineEvent("安娜 left 🙂", False, 0, 1, None, False, 1, ()),)).save(tmp_path / "out.png")
    assert [record.message[:25] for record in caplog.records] == ["The picture's font lacks "]
    assert not [each for each in recwarn if "Glyph" in str(each.message)]
