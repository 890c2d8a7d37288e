"""Drives the page that `plait report` writes in Chromium."""

import json
import os
import subprocess
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium, from PyPI")

PROGRAM = os.environ.get("PLAIT_PROGRAM", Path(__file__).parents[2] / "build" / "plait")
STAGED_UP, STREAM = 100_001, 200_001


def span(number, name, cat, tid, start, end, after=(), size=0):
    args = {"id": number, "after": list(after), "submitted": 0, "bytes": size}
    args |= {"staged": tid == STAGED_UP, "outcome": "succeeded"}
    event = {"ph": "X", "name": name, "cat": cat, "pid": 1, "tid": tid}
    return event | {"ts": start, "dur": end - start, "args": args}


PIPELINE = [
    span(1, "upload", "upload", STAGED_UP, 0, 600, size=13_200_000),
    span(2, "square", "kernel", STREAM, 600, 700, [1]),
    span(3, "cube", "kernel", STREAM + 1, 600, 850, [1]),
    span(4, "add", "kernel", STREAM + 2, 850, 1000, [2, 3]),
]


class Page:
    """Spans are named by id, and found where the page says that it drew them."""

    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def open(self, spans, label="GPU"):
        context = {"pid": 1, "device": label, "pinned_upload_rate": 43e9, "pinned_download_rate": 0}
        row = {"ph": "M", "name": "thread_name", "pid": 1, "tid": STREAM, "args": {"name": label}}
        other = {"plait_trace": 1, "spans_dropped": 0, "contexts": [context]}
        trace, html = self.folder / "trace.json", self.folder / "page.html"
        trace.write_text(json.dumps({"otherData": other, "traceEvents": [*spans, row]}))
        subprocess.run([PROGRAM, "report", trace, html], check=True, capture_output=True)
        self.browser.get(html.as_uri())

    def value(self, expression):
        """Evaluates once the next frame has been drawn."""
        return self.browser.execute_async_script(
            f"requestAnimationFrame(() => arguments[0]({expression}))"
        )

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    def window(self):
        """The times at the two edges, in microseconds."""
        return self.value("[view.from / 1000, view.to / 1000]")

    def place(self, number, along=0.7):
        return self.value(
            f"spans.filter(s => s.id == {number})"
            f".map(s => [xOf(s.start + {along} * (s.end - s.start)), middleOf(s)])[0]"
        )

    def colour_at(self, x, y):
        # Reading the canvas itself more than once makes Chromium log a warning.
        pixel = self.value(
            "[new OffscreenCanvas(1, 1).getContext('2d')].flatMap(copy => {"
            f"copy.drawImage(canvas, {-int(x)}, {-int(y)});"
            "return [...copy.getImageData(0, 0, 1, 1).data]})"
        )
        return "#" + bytes(pixel[:3]).hex()

    def colour_of(self, number):
        return self.colour_at(*self.place(number))

    def colour_named(self, name):
        return self.value(f"getComputedStyle(document.body).getPropertyValue('--{name}')")

    def on_screen(self, number):
        box = self.value("canvas.getBoundingClientRect()")
        x, y = self.place(number)
        return round(box["x"] + x), round(box["y"] + y)

    def pointing_at(self, number):
        actions = webdriver.ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.on_screen(number))
        return actions

    def press(self, key):
        webdriver.ActionChains(self.browser).send_keys(key).perform()


@pytest.fixture
def page(browser, tmp_path):
    """Fails any test during which the page logs a message or asks for anything but itself."""
    browser.get("about:blank")
    browser.get_log("performance")
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    assert [r["request"]["url"] for r in requests] == [(tmp_path / "page.html").as_uri()]


def test_sentence_figures_legend_and_table_give_the_analysis(page):
    page.open(PIPELINE)
    assert page.texts("h1") == [
        "uploads take 60% of the critical path at 22 GB/s; pinned input would give 43"
    ]
    assert "22 GB/s" in page.find("#figures").text
    assert page.texts("#legend li") == ["kernel40%", "upload60%"]
    assert page.texts("#table td:first-child") == ["upload", "cube", "add", "square"]
    assert page.texts("#table tr:nth-child(2) td")[2:7] == ["1", *["250 µs"] * 3, "25%"]


def test_each_span_is_drawn_on_its_lane_in_the_colour_of_its_kind(page):
    page.open(PIPELINE)
    assert page.colour_of(1) == page.colour_named("upload")
    assert page.colour_of(3) == page.colour_named("kernel")
    assert page.colour_at(page.place(1)[0], page.place(3)[1]) == page.colour_named("card")
    heights = [page.place(number)[1] for number in (1, 2, 3, 4)]
    assert heights == sorted(set(heights))


def test_spans_off_the_critical_path_are_faded_until_the_toggle_is_cleared(page):
    page.open(PIPELINE)
    assert page.colour_of(2) not in (page.colour_named("kernel"), page.colour_named("card"))
    page.find("#highlight").click()
    assert page.colour_of(2) == page.colour_named("kernel")


def test_buttons_and_keys_zoom_and_dragging_pans(page):
    page.open(PIPELINE)
    page.find("#zoom-in").click()
    assert page.window() == [250, 750]
    before = page.on_screen(2)[0]
    page.pointing_at(2).click_and_hold().move_by_offset(-200, 0).release().perform()
    assert page.on_screen(2)[0] == pytest.approx(before - 200, abs=1)
    assert page.value("view.selected") is None
    page.find("#zoom-out").click()
    assert page.window() == pytest.approx([0, 1000])
    page.press("++")
    assert page.window() == pytest.approx([375, 625])
    page.find("#fit").click()
    assert page.window() == [0, 1000]


def test_wheel_zooms_about_the_pointer(page):
    page.open(PIPELINE)
    x, y = page.on_screen(3)
    actions = webdriver.ActionChains(page.browser)
    actions.w3c_actions.wheel_action.scroll(x=x, y=y, delta_y=-480)
    actions.perform()
    start, end = page.window()
    assert end - start == pytest.approx(250)
    assert page.on_screen(3)[0] == pytest.approx(x, abs=3)


def test_pointing_shows_details_and_clicking_keeps_them(page):
    page.open(PIPELINE)
    page.pointing_at(3).perform()
    assert page.texts("#details h3") == ["cube"]
    assert "250 µs" in page.texts("#details dd")
    page.pointing_at(2).click().perform()
    page.pointing_at(1).perform()
    assert page.texts("#details h3") == ["square"]
    page.press(webdriver.Keys.ESCAPE)
    assert page.texts("#details h3") == []


def test_dependencies_are_listed_drawn_as_arrows_and_can_be_followed(page):
    page.open(PIPELINE)
    x, y = page.place(4, along=0)
    assert page.colour_at(x - 5, y) != page.colour_named("ink")
    page.pointing_at(2).click().perform()
    assert page.colour_at(x - 5, y) == page.colour_named("ink")
    assert page.texts("#details h4") == ["Depends on", "Needed by"]
    assert page.texts("#details .link") == ["upload", "add"]
    page.find("#details div:last-child .link").click()
    assert page.texts("#details .link") == ["square", "cube"]


def test_hostile_names_stay_text(page):
    name = "</script><!--<script><img src=x onerror=alert(1)>\"'`${1}&amp;\\\u2028{{data}}"
    page.open([span(1, name, "kernel", STREAM, 0, 9), span(2, name, "cpu", 1, 9, 10, [1])], name)
    page.pointing_at(1).click().perform()
    assert page.texts("#table td:first-child") == [name, name]
    assert page.texts("#details h3, #details .link") == [name, name]
    assert name in page.texts("#details dd")
    assert name in page.texts("#source")[0]
    assert name[:40] in page.texts("h1")[0]
    assert page.value("[document.scripts.length, document.images.length]") == [2, 0]


def test_an_empty_trace_gives_a_page_that_says_so(page):
    page.open([])
    page.find("#zoom-in").click()
    assert "empty" in page.find("h1").text


def test_one_of_many_spans_on_64_streams_can_be_reached(page):
    spans = [span(i, "step", "kernel", STREAM + i % 64, i, i + 50) for i in range(20_000)]
    spans[9_023] |= {"name": "needle"}
    page.open(spans)
    page.find("#highlight").click()
    kernel = page.colour_named("kernel")
    assert page.colour_of(9_024) == page.colour_of(9_023) == kernel
    page.find("#table tr:last-child .link").click()
    assert page.texts("#details h3") == ["needle"]
    assert page.window() == pytest.approx([8_923, 9_173])
