"""The HTML pages, in a real browser."""

import sqlite3

import pytest
from browser import start_browser
from harness import heapdelta, line_of, released_capture
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

HOSTILE = "t::a[</script><img src=x onerror=alert(1)> \x1b[2J]"
SHOWN = HOSTILE.replace("\x1b", r"\x1b")


@pytest.fixture(scope="module")
def browser():
    with start_browser() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show(command, *arguments):
        result = heapdelta(command, "--format", "html", "-o", tmp_path / "page.html", *arguments)
        assert result.returncode == 0, result.stderr
        browser.open(tmp_path / "page.html")
        return browser

    yield show
    browser.assert_quiet()


def choose(page, first, last):
    Select(page.find("#to")).select_by_value(str(last))
    Select(page.find("#from")).select_by_value(str(first))
    return page.find("#span").text


def test_page_opens_on_the_verdict_and_shows_any_span(show, gate):
    capture = gate("rounds", 100, 100, 100, 7000, 100)
    page = show("report", capture.path)
    leak = f"leak (gate.c:{line_of('gate.c', 'leak')})"
    assert page.find("h1").text == "About 100 bytes stay behind each round."
    assert page.texts("#groups b, #groups code") == ["100", leak]
    assert len(page.texts("canvas")) == 2
    assert choose(page, 3, 5) == "Delta +7,100, kept 7,100, peak 7,100 bytes."
    page.find("#search").send_keys("LEAK (")
    assert page.find("#found").text == "+7,100 bytes under matching frames"
    assert f"{leak}: +7,100 bytes" in page.texts("#flame title")

    chart = page.find(".u-over")
    seventh = chart.size["width"] / 7
    drag = ActionChains(page.driver).move_to_element_with_offset(chart, -2.5 * seventh, 0).click_and_hold()
    drag.move_by_offset(seventh, 0).move_by_offset(seventh, 0).release().perform()
    assert page.find("#span").text.startswith("Delta +200, ")


def test_flame_graph_tells_shrinkage_and_works_by_keyboard(show, tmp_path):
    page = show("report", released_capture(tmp_path, 1).path)
    assert choose(page, 1, 2).startswith("Delta -100, kept 0")
    assert page.find("#flame rect").get_attribute("fill") == "#a5cdfa"
    page.find("#search").send_keys(Keys.TAB)
    keys = Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ENTER
    while page.driver.switch_to.active_element.tag_name != "g":
        ActionChains(page.driver).send_keys(Keys.TAB).perform()
    ActionChains(page.driver).send_keys(*keys).perform()
    assert page.texts("#flame title")[0].startswith("main ")
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    assert page.texts("#flame title")[0] == "all: -100 bytes"


def test_tests_sort_and_open_and_stay_text(show, gate):
    page = show("report", gate("suite", "t::first=0", "t::small=100", f"{HOSTILE}=5000").path)
    assert page.find("h1").text == f"{SHOWN} kept the most: 5,000 bytes."
    page.find("#tests th:nth-child(1) button").click()
    assert page.texts("#tests td:nth-child(1)") == ["5,000,000", "5,000", "100"]
    page.find("#tests tbody tr:nth-child(2) button").send_keys(Keys.ENTER)
    assert page.find("#test").text.startswith(f"{SHOWN} kept 5,000 bytes")
    assert page.texts("#flame title")[0] == "all: +5,000 bytes"
    assert page.texts("img") == []


def test_warnings_handles_and_the_timeline_are_shown(show, tmp_path):
    capture = released_capture(tmp_path, 4)
    with sqlite3.connect(capture.path) as database:
        database.execute("UPDATE capture SET finished = 0, sample_bytes = 4096")
        database.execute("UPDATE frames SET function = ?, module = NULL", ["<img src=x>"])
    page = show("report", capture.path, "--family", "tensor")
    assert page.find("header .incomplete").text.startswith("This report is incomplete: the tracer died")
    assert "These are estimates" in page.texts("header .warning")[1]
    assert page.texts("#handles tbody tr:last-child td") == ["1", "1", "0", "0", "TF_Session"]
    assert ("Timeline of tensor" in page.texts("h2"), "weights [cpu]" in page.texts("td")) == (True, True)
    assert (page.texts("img"), "<img src=x> (model.c:10): +300 bytes" in page.texts("#flame title")) == ([], True)


def test_what_is_pruned_is_summed(show, tmp_path):
    capture = released_capture(tmp_path, 4)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 4 UNION SELECT i + 1 FROM n WHERE i < 100003)"
    with sqlite3.connect(capture.path) as database:
        database.execute(f"{numbers} INSERT INTO frames SELECT i, 0, 'f' || i, 'f.c', 1, 'm', 0, 0, 0, 'native' FROM n")
        database.execute(f"{numbers} INSERT INTO stacks SELECT i, 1, i FROM n")
        database.execute(f"{numbers} INSERT INTO changes SELECT 1, 0, 0, i, 'tensor', i - 3, 1, 0, NULL, NULL FROM n")
    page = show("report", capture.path, "--family", "tensor")
    assert page.texts("#flame title")[0] == f"all: +{100_000 * 100_001 // 2 + 300:,} bytes"
    assert page.texts("#flame title")[2].startswith("[smaller stacks]: +1,")
    assert (tmp_path / "page.html").stat().st_size < 5_000_000


def test_history_has_its_charts(show, gate):
    page = show("history", *(gate("suite", "t::first=0", f"{HOSTILE}={size}").path for size in (1000, 3000)))
    assert f"{SHOWN}: +2,000 bytes" in page.texts("#flame title")
    assert (len(page.texts("canvas")), page.texts("img")) == (1, [])
