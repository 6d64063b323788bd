"""The page, in headless Chromium and Firefox. Each browser starts once."""

import base64
import io
import itertools
import re

import numpy as np
import pdfplumber
import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.ui import Select, WebDriverWait

from symtime_jax.timeline.correction_lines import parse_corrections
from symtime_jax.timeline.export.written_dates import written_date
from tests.timeline import browsers
from tests.timeline.sample import SAMPLE, STORY, TRICK, long_timeline
from tests.timeline.typed_dates import TYPED_DATES

SIGNED, FAILED, CUT, CAME, SELL, _ = NAMES = [entry.title for entry in SAMPLE.entries]


class Page:
    """What a user can do with the page, and see of it."""

    def __init__(self, browser, folder, downloads):
        self.browser, self.folder, self.downloads = browser, folder, downloads
        self.run = browser.execute_script

    def open(self, timeline=SAMPLE, width=None):
        """A `width` is given by a frame, since no window of Firefox is as narrow as a phone."""
        timeline.save(self.folder / "page.html")
        frame = f'<body style="margin: 0"><iframe src="page.html" width={width} height=640 style="border: 0"></iframe>'
        self.open_framed(frame) if width else self.browser.get((self.folder / "page.html").as_uri())

    def open_framed(self, frame):
        (self.folder / "outer.html").write_text(f"<!doctype html><meta charset=utf-8>{frame}", "utf-8")
        self.browser.get((self.folder / "outer.html").as_uri())
        self.browser.switch_to.frame(0)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.run(script + ".map(e => e.textContent)", selector)

    def boxes(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect().toJSON())"
        return self.run(script, selector)

    def is_in_view(self, selector):
        script = """const element = document.querySelector(arguments[0]), [box] = element.getClientRects();
            return element.contains(document.elementFromPoint(box.left + Math.min(3, box.width / 2), box.top + 6))"""
        return self.run(script, selector)

    @property
    def names(self):
        return self.texts(".row:not(.struck) .name")

    @property
    def lines(self):
        return self.one("textarea").get_property("value").splitlines()[1:]

    def in_row(self, name, selector, number=0):
        script = """const [name, selector, number] = arguments;
            const named = [...document.querySelectorAll('.row .name')].filter(e => e.textContent === name);
            named[number].scrollIntoView({block: 'center'});
            return named[number].closest('.row').querySelector(selector)"""
        return self.run(script, name, selector, number)

    def choose(self, name):
        self.in_row(name, ".name").click()

    def press(self, *keys):
        webdriver.ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def set_date(self, name, typed):
        self.choose(name)
        self.one("#date input").send_keys(typed, Keys.ENTER)

    def download(self):
        path = self.downloads / "corrections.txt"
        self.one("#open-corrections").click()
        self.one("#save").click()
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path.rename(self.folder / path.name)


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox], ids=["chromium", "firefox"])
def started(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as browser:
        yield browser, downloads


@pytest.fixture
def page(started, tmp_path):
    browser, downloads = started
    page = Page(browser, tmp_path, downloads)
    yield page
    # Chromium has one store for all files, and the page writes its view there as it is left.
    (tmp_path / "blank.html").touch()
    browser.get((tmp_path / "blank.html").as_uri())
    page.run("localStorage.clear(); sessionStorage.clear()")


def test_it_opens_on_the_entries_and_the_users_text_stays_text(page):
    page.open()
    assert (page.browser.title, page.texts("h1"), page.names) == (SAMPLE.title, [SAMPLE.title], NAMES)
    assert page.texts(".row .date")[2:] == ["6 April 2021", "7 April 2021, 09:30", "1 June 2022", "Undated"]
    assert page.texts(".row .note") == ["estimated, 72%", "derived", "likely 1 June 2022 or later"]
    assert page.texts(".row .caveat") == ["Alleged by the tenant", "Planned"]
    assert "/home" not in page.browser.page_source

    page.press("xk", Keys.DELETE)  # No entry is chosen.
    assert (page.lines, page.texts("#editor")) == ([], [])
    page.choose(TRICK)
    assert page.texts("#told-in, #story .lit") == ["letter.txt", TRICK] and page.is_in_view("#story .lit")
    assert page.texts("#story") == [STORY]
    assert page.boxes("img, b, [src], [href]") == []


def test_each_change_shows_at_once_survives_a_reload_and_can_be_undone(page):
    page.open()
    webdriver.ActionChains(page.browser, duration=0).double_click(page.in_row(SELL, "[data-act=drop]")).perform()
    page.one("[name=minor]").click()
    page.in_row("She smiled", "[data-act=keep]").click()
    page.one("[name=minor]").click()
    page.set_date(CAME, "2025-04-31")
    assert page.texts("#date-reading") == ["April 2025 has no day 31."]
    page.set_date(CAME, "2020")
    page.set_date(CAME, "1 April 2021 9:00")
    page.choose(CUT)
    page.press("m")
    page.choose(CUT)  # It cannot be merged into itself.
    page.choose(FAILED)

    for _ in range(2):
        assert page.names == [SIGNED, "She smiled", CAME, FAILED, TRICK]
        assert page.texts(".row .yours") == ["Kept by you", "Dated by you", "Merged by you", "Dropped by you"]
        assert page.texts(".row.corrected .date") == ["1 April 2021, 09:00"]
        assert [each.action for each in parse_corrections("\n".join(page.lines))] == ["drop", "keep", "date", "merge"]
        page.browser.refresh()
    for _ in range(4):
        page.one("#undo").click()
    assert (page.names, page.lines) == (NAMES, [])


def test_changes_survive_a_reload_at_which_the_browser_gives_an_empty_store(page):
    page.open()
    page.in_row(SELL, "[data-act=drop]").click()
    page.run("localStorage.clear()")
    page.browser.refresh()
    assert page.texts(".row .yours") == ["Dropped by you"]


def test_filters_search_and_conflicts_lead_to_rows(page):
    page.open()
    choices = {"person": ("Bo", [CUT, SELL]), "source": ("report.pdf", [SIGNED, FAILED, CAME])}
    choices |= {"status": ("alleged", [CUT]), "doubt": ("doubtful", [FAILED, CUT])}
    for name, (value, names) in choices.items():
        Select(page.one(f"[name={name}]")).select_by_value(value)
        assert page.names == names
        page.one("#clear").click()

    page.choose(SIGNED)
    page.press("/", "ENGIN")
    assert (page.texts(".row mark"), page.texts("#facts h2")) == (["engin"], [SIGNED])
    page.press(Keys.ENTER)
    assert page.texts("#facts h2") == [CAME]

    page.one("#conflicts summary").click()
    page.one("#conflicts button").click()
    assert page.texts(".row.lit :is(.disputed, .name)") == ["disputed", FAILED]
    assert page.texts("#facts cite") == ["report.pdf, p. 2", "letter.txt"]
    page.one("#facts blockquote:last-of-type button").click()
    assert page.texts("#told-in") == ["letter.txt"] and page.is_in_view(f"#at{STORY.index('The boiler broke')}")


def test_the_chosen_row_and_the_axis_stay_in_view_also_after_leaving(page):
    page.open(long_timeline(400))
    page.one("[name=search]").send_keys("Step 300:", Keys.DOWN)
    page.one("#clear").click()
    years = page.texts(".tick")
    page.one("[name=zoom]").send_keys(Keys.END)
    for _ in range(2):
        assert page.is_in_view(".row.lit .name") and page.is_in_view(".row.lit .bar") and page.is_in_view(".tick")
        assert "301" in " ".join(page.texts(".tick")) and page.texts(".tick") != years
        page.browser.get("about:blank")
        page.browser.back()


@pytest.mark.parametrize("width", [390, 800])
def test_a_narrow_screen(page, width):
    page.open(width=width)
    page.choose(CAME)
    assert page.run("return [document.body.scrollWidth, sheet.scrollWidth - sheet.clientWidth]") == [width, 0]
    assert page.is_in_view("#facts blockquote") and page.is_in_view(".row.lit .name") and page.is_in_view("#date input")
    [axis], ticks = page.boxes("#axis"), page.boxes(".tick")
    assert len(ticks) > 1 and axis["top"] >= 0 and ticks[-1]["right"] <= axis["right"]
    assert all(tick["right"] <= following["left"] for tick, following in itertools.pairwise(ticks))


def test_it_prints_every_row_on_a4_without_colour(page):
    page.open(long_timeline(151))
    page.choose("Step 99: the pump was checked")
    page.in_row("Step 7: the pump was checked", "[data-act=drop]").click()
    assert page.is_in_view(".struck .name")
    options = PrintOptions()
    options.page_width, options.page_height, options.background = 21, 29.7, True
    sheets = pdfplumber.open(io.BytesIO(base64.b64decode(page.browser.print_page(options)))).pages
    texts = [" ".join(sheet.extract_text(use_text_flow=True).split()) for sheet in sheets]
    assert re.findall(r"Step (\d+): the pump was checked", " ".join(texts)) == [str(n) for n in range(151) if n != 7]
    assert "The pump" in texts[0] and all("Event" in text for text in texts if "Step" in text)
    colours = [mark["non_stroking_color"] for mark in (*sheets[2].chars, *sheets[2].rects, *sheets[2].curves)]
    assert colours and all(len(set(np.ravel(colour))) == 1 for colour in colours)


def test_it_reads_and_writes_dates_as_the_command_does(page):
    page.open()
    script = """return arguments[0].map(typed => {
        try { return [typedDate(typed), writtenDate(typedDate(typed))] } catch (error) { return error.name } })"""
    expected = [[date, written_date(date)] if date else "RangeError" for date in TYPED_DATES.values()]
    assert page.run(script, list(TYPED_DATES)) == expected


def test_it_works_in_a_notebooks_frame_which_has_no_storage(page):
    page.open_framed(SAMPLE._repr_html_())
    page.set_date(SIGNED, "2020")
    assert "cannot keep changes" in page.texts("#message")[0]
    assert [each.value for each in parse_corrections(page.download().read_text("utf-8"))] == ["2020"]


def test_the_round_trip_through_the_command(page, symtime, tiny_run):
    story = "Ann’s dog barked in 2001. Bo knocked. Bo knocked. Eve left in 2005. Al paid the bill. Jo sang."
    (page.folder / "story.txt").write_text(story, "utf-8")

    def run_command(*options):
        output = page.folder / "page.html"
        outcome = symtime("timeline", page.folder / "story.txt", "--model", tiny_run, "--output", output, *options)
        assert outcome.code == 0 and "The correction" not in outcome.err
        page.browser.get(output.as_uri())

    run_command()
    barked, left = (next(name for name in page.names if word in name) for word in ("barked", "left"))
    page.in_row("Bo knocked", "[data-act=drop]", 1).click()
    page.set_date(barked, "7 April 2009")
    page.in_row(left, "[data-act=keep]").click()
    page.choose("Jo sang")
    page.one("#rename input").clear()
    page.one("#rename input").send_keys('Jo sang "Hey"', Keys.ENTER)
    page.one("[data-pick=before]").click()
    page.choose("Al paid the bill")
    lines = page.lines

    run_command("--corrections", page.download())
    assert (page.lines, page.texts("#open-corrections")) == (lines, ["Corrections (5)"])
    assert page.names.count("Bo knocked") == 1 and page.texts("#dropped summary") == ["Dropped by you (1)"]
    assert page.names.index(left) < page.names.index(barked)
    assert page.in_row(barked, ".when").text.split("\n") == ["7 April 2009", "corrected"]
    marks = [page.in_row(name, ".yours").text for name in (left, 'Jo sang "Hey"', "Al paid the bill")]
    assert marks == ["Kept by you", "Renamed, ordered by you", "Ordered by you"]

    page.one("#dropped summary").click()
    page.one("#dropped button").click()
    page.set_date('Jo sang "Hey"', "1999")
    run_command("--corrections", page.download())
    assert page.names.count("Bo knocked") == 2
    assert page.in_row('Jo sang "Hey"', ".date").text == "1999"
