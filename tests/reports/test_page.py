"""The HTML report, in a real browser."""

import shutil

import pytest

import rulehide
from rulehide.reports.html import MOST_COLUMNS, write_report
from rulehide.reports.text import visible
from tests.problems import paper_problem
from tests.reports.cases import (
    HOSTILE,
    crowded_evaluation,
    hostile_result,
    paper_result,
    shop_evaluation,
    skewed_evaluation,
    wide_evaluation,
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an outcome's report, which must fetch nothing and log nothing."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def show(outcome, **options):
        write_report(outcome, tmp_path / "report.html", **options)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert events == []


def fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_tells_the_whole_story(show):
    result = paper_result(scope="supporting")
    page = show(result, command="rulehide solve paper.toml")
    assert page.inner_text(".badge") == "OPTIMAL"
    assert "Proved: no sanitization costs less." in page.inner_text("#verdict")
    for kind in ("hidden", "lost", "ghost"):
        assert page.locator(f"#{kind} .rule > code").all_inner_texts() == [
            c.text for c in getattr(result, kind)
        ]
    assert "too rare: support is below 2" in page.inner_text("#hidden")
    assert "1 row\t12.5%" in page.inner_text("#recipient")
    assert "3 → 1\t30% → 12.5%" in page.inner_text("#classes")
    assert page.inner_text("#reproduce pre") == "rulehide solve paper.toml"


def test_the_recipients_view_follows_the_verdict_and_items_show_their_loss(show):
    page = show(shop_evaluation())
    assert [part.get_attribute("id") for part in page.locator("section").all()[:3]] == [
        "verdict",
        "recipient",
        "items",
    ]
    assert "from 2 transactions" in page.inner_text("#verdict")
    assert "Proxy {nappies}" in page.inner_text("#recipient")
    assert "2\t4 → 2\t50%" in page.inner_text("#items")
    assert page.locator(".move.lost").count() == 2
    assert fits(page, 380)


def test_marks_can_be_switched_off_and_lead_to_their_rules(show):
    page = show(paper_result(scope="supporting"))
    page.uncheck("#show-lost")
    assert not page.locator(".plot .move.lost .mark").first.is_visible()
    page.click(".plot .move.hidden .mark")
    assert "A1=1 & A3=1 -> C=0" in page.inner_text("tr:target")


def test_hostile_values_stay_text(show):
    page = show(hostile_result(), command="rulehide solve '</pre><script>'")
    assert page.locator("script, img, [onmouseover], code b, th i").count() == 0
    for section in ("#hidden", "#recipient", "#classes"):
        assert all(visible(value) in page.inner_text(section) for value in HOSTILE)
    assert page.inner_text("#reproduce pre") == "rulehide solve '</pre><script>'"
    assert fits(page, 1200)
    assert fits(page, 380)


def test_hundreds_of_rules_are_all_there(show):
    evaluation = crowded_evaluation()
    page = show(evaluation)
    assert len(evaluation.lost) + len(evaluation.ghost) > 200
    for kind in ("disclosed", "lost", "ghost"):
        count = len(getattr(evaluation, kind))
        assert page.locator(f"#{kind} tbody tr").count() == page.locator(f".move.{kind}").count() == count
    assert fits(page, 380)


def test_the_worst_column_is_open_and_the_others_open_on_a_click(show):
    page = show(skewed_evaluation())
    assert "15 points" in page.inner_text("#drift")
    assert page.locator(".column summary b").all_inner_texts() == ["job", "y", "town"]
    assert "yes 25% → 50%" in page.locator(".column tbody tr").first.inner_text()
    town = page.locator(".column").last
    assert not town.locator("table").is_visible()
    town.locator("summary").click()
    assert "50 → 40" in town.inner_text()


def test_a_wide_table_fits_the_window(show):
    page = show(wide_evaluation())
    assert page.locator(".column summary b").first.inner_text() == "question 9"
    assert page.locator(".column:not(#classes)").count() in (MOST_COLUMNS - 1, MOST_COLUMNS)
    assert "more columns" in page.inner_text("#columns")
    assert page.locator("#columns").bounding_box()["height"] < 800
    assert fits(page, 1200)
    assert fits(page, 380)


def test_outcomes_without_a_release(show):
    page = show(paper_result(max_removed=1))
    assert page.inner_text(".badge") == "INFEASIBLE"
    assert "max_removed" in page.inner_text(".faults")
    page = show(rulehide.evaluate(paper_problem("A1=0 -> C=1", min_support=0.2), range(1, 11)))
    assert "No row is left." in page.inner_text(".faults")
