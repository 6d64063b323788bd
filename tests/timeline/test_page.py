"""The page, in headless Chromium."""

import dataclasses
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from symtime_jax import Citation, Timeline, TimelineEvent
from symtime_jax.timeline.correction_lines import parse_corrections

TRICK = '</span><img src=x onerror="document.title=1">$rows & <b>'
STORY = f"Ann woke. {TRICK}" + "\n\nTime passed." * 80 + " She slept."
EVENTS = (
    TimelineEvent(
        "Ann woke", False, 0, 1, "minutes", False, 0.93, ((0, 8),), citations=(Citation(TRICK, 0, 9, "Ann woke."),)
    ),
    TimelineEvent(TRICK, True, 1, 2, None, False, 0.55, ()),
    TimelineEvent(
        "she slept", False, 2, 4, "hours", True, 1, ((len(STORY) - 10, len(STORY) - 1),), basis="stated", reason=TRICK
    ),
)


@pytest.fixture(scope="module")
def chromium():
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on the path")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = ["headless", "window-size=1200,700", "disable-gpu", "disable-quic", "disable-dev-shm-usage"]
    flags += ["disable-background-networking", "disable-component-update", "host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(chromium, tmp_path):
    Timeline(STORY, EVENTS, notes=(TRICK,), corrections=('drop "</textarea>"',)).save(tmp_path / "story.html")
    chromium.get((tmp_path / "story.html").as_uri())
    return chromium


def select(page, selector):
    return page.find_elements("css selector", selector)


def shown(page, selector):
    return [each.text for each in select(page, selector) if each.is_displayed()]


def press(page, *keys):
    webdriver.ActionChains(page).send_keys(*keys).perform()


def test_choosing_an_event_shows_its_reason_and_its_words(page):
    woke, _, slept = select(page, ".row")
    woke.click()
    assert shown(page, "#story .lit, #chosen .details, #chosen q") == [
        *("Likely lasts minutes · 93% sure of its place", "Ann woke.", "Ann woke")
    ]
    slept.click()
    assert shown(page, "#story .lit, #chosen .details") == [f"Stated: {TRICK} · Lasts hours, as told", "She slept"]
    top = page.execute_script("return document.querySelector('#story .lit').getBoundingClientRect().top")
    assert 0 < top < page.execute_script("return innerHeight")
    select(page, "#story span")[0].click()
    assert shown(page, ".row.lit .name") == ["Ann woke"]


def test_search_filter_table_and_zoom(page):
    width = select(page, ".row .bar")[0].rect["width"]
    select(page, "#zoom")[0].send_keys(Keys.RIGHT * 2)
    assert select(page, ".row .bar")[0].rect["width"] > 2 * width
    select(page, "#doubtful")[0].click()
    assert shown(page, ".row .name") == [TRICK]
    select(page, "#doubtful")[0].click()
    select(page, "#search")[0].send_keys("SLEPT")
    select(page, "#table")[0].click()
    assert shown(page, ".row .name, .row .bar, .row .details") == [
        "She slept",
        f"Stated: {TRICK} · Lasts hours, as told",
    ]


def test_corrections_are_made_by_keyboard_and_saved_with_the_earlier_ones(page, tmp_path):
    page.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    press(page, Keys.TAB * 4)
    while "row" not in page.switch_to.active_element.get_attribute("class"):
        press(page, Keys.TAB)
    press(page, Keys.DOWN, Keys.ENTER, Keys.TAB, "2020-05", Keys.ENTER)
    Select(select(page, "#action")[0]).select_by_value("after")
    press(page, Keys.TAB * 2, Keys.ENTER, Keys.TAB * 2, Keys.ENTER)
    WebDriverWait(page, 20).until(lambda _: (tmp_path / "corrections.txt").exists())
    found = parse_corrections((tmp_path / "corrections.txt").read_text())
    assert [(each.event.words, each.value) for each in found] == [
        ("</textarea>", ""),
        (TRICK, "2020-05"),
        (TRICK, "after"),
    ]
    assert found[2].other.words == "Ann woke"


def test_two_thousand_dated_events_at_a_phones_width(page, tmp_path):
    events = (
        dataclasses.replace(EVENTS[0], text=f"Step {n}.", start=n, end=n + 1, spans=(), date=f"{n + 1:04}")
        for n in range(2000)
    )
    Timeline(STORY, tuple(events)).save(tmp_path / "long.html")
    page.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    )
    try:
        page.get((tmp_path / "long.html").as_uri())
        assert page.execute_script("return [document.body.scrollWidth, chart.scrollWidth <= 360]") == [360, True]
        select(page, ".row")[0].click()
        press(page, Keys.END)
        assert shown(page, "#chosen .when") == ["2000"]
        press(page, "/", "step 1234.")
        assert shown(page, "#count, #chosen .name") == ["1 of 2000 events", "Step 1234."]
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_it_works_in_a_notebooks_frame(page, tmp_path):
    (tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + Timeline(STORY, EVENTS)._repr_html_(), "utf-8")
    page.get((tmp_path / "notebook.html").as_uri())
    page.switch_to.frame(0)
    assert shown(page, "#count") == ["3 of 3 events"]


def test_bars_are_to_scale_and_their_kinds_look_different(page):
    woke, implied, slept = select(page, ".row .bar")
    assert slept.rect["width"] == pytest.approx(2 * woke.rect["width"], abs=2)
    assert slept.rect["x"] - woke.rect["x"] == pytest.approx(slept.rect["width"], abs=2)
    looks = {
        tuple(map(bar.value_of_css_property, ("background-color", "background-image")))
        for bar in (woke, implied, slept)
    }
    assert len(looks) == 3


def test_users_text_stays_text_and_nothing_is_fetched(page):
    assert select(page, "#story")[0].get_attribute("textContent") == STORY
    assert select(page, ".row.implicit .name")[0].text == TRICK
    assert not select(page, "img, b, [src], [href]")
    assert page.get_log("browser") == []
