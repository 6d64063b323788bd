"""The page, in headless Chromium."""

import os
import shutil

import pytest
from selenium import webdriver

from symtime_jax import Timeline, TimelineEvent

TRICK = '</span><img src=x onerror="document.title=1">$rows & <b>'
STORY = f"Ann woke. {TRICK}" + "\n\nTime passed." * 80 + " She slept."
EVENTS = (
    TimelineEvent("Ann woke", False, 0, 1, "minutes", False, 0.93, ((0, 8),)),
    TimelineEvent(TRICK, True, 1, 2, None, False, 0.55, ()),
    TimelineEvent("she slept", False, 2, 4, "hours", True, 1, ((len(STORY) - 10, len(STORY) - 1),)),
)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on the path")
    path = tmp_path_factory.mktemp("page") / "story.html"
    Timeline(STORY, EVENTS).save(path)
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = ["headless", "window-size=1200,700", "disable-gpu", "disable-quic", "disable-dev-shm-usage"]
    flags += ["disable-background-networking", "disable-component-update", "host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.get(path.as_uri())
        yield chromium


def select(page, selector):
    return page.find_elements("css selector", selector)


def point_at(page, element):
    webdriver.ActionChains(page).move_to_element(element).perform()
    return [each.text for each in select(page, "#story .lit, .details") if each.is_displayed()]


def test_pointing_at_a_bar_lights_its_words_and_shows_its_details(page):
    woke, implied, slept = select(page, ".row .bar")
    assert point_at(page, woke) == ["Ann woke", "Likely lasts minutes · 93% sure of its place"]
    assert point_at(page, implied) == ["Implied, not told · 55% sure of its place"]
    assert point_at(page, slept) == ["She slept", "Lasts hours, as told · 99% sure of its place"]
    top = page.execute_script("return document.querySelector('#story .lit').getBoundingClientRect().top")
    assert 0 < top < page.execute_script("return innerHeight")


def test_pointing_at_words_lights_their_bar(page):
    point_at(page, select(page, "#story span")[0])
    assert [name.text for name in select(page, ".row.lit .name")] == ["Ann woke"]


def test_bars_are_to_scale_and_their_kinds_look_different(page):
    woke, implied, slept = select(page, ".row .bar")
    assert slept.rect["width"] == pytest.approx(2 * woke.rect["width"], abs=2)
    assert slept.rect["x"] - woke.rect["x"] == pytest.approx(slept.rect["width"], abs=2)
    for look in ("border-top-color", "background-image"):
        told, other, told_too = (bar.value_of_css_property(look) for bar in (woke, implied, slept))
        assert told == told_too != other


def test_users_text_stays_text_and_nothing_is_fetched(page):
    assert select(page, "#story")[0].get_attribute("textContent") == STORY
    assert select(page, ".implicit .name")[0].text == TRICK
    assert not select(page, "img, b, [src], [href]")
    assert page.get_log("browser") == []
