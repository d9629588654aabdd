import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reports import AWKWARD, audit, awkward, crowded, listing

from holdsup.kernels.findings import StageResult
from holdsup.report import render
from holdsup.report.blocks import Fold, Grid, Section

pytestmark = pytest.mark.service

OPEN = "folds => folds.forEach(fold => fold.open = true)"
LOADED = "images => images.every(image => image.complete && image.naturalWidth > 0)"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1280, "height": 900}, offline=True) as page:
        yield page


@pytest.fixture(scope="module")
def report():
    return render(awkward())


def test_the_file_opens_offline_with_its_figures_and_names_stay_text(page, report, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(report.html, encoding="utf-8")
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert not complaints
    assert page.locator("script").count() == 0
    assert page.locator("img").count() == len(report.figures["interactions"])
    assert page.locator("img").evaluate_all(LOADED)
    expect(page.locator("h1")).to_contain_text(AWKWARD[0])


def test_it_needs_no_script(browser, report):
    with browser.new_page(java_script_enabled=False) as page:
        page.set_content(report.html)
        page.get_by_role("link", name="How this audit was done").click()
        expect(page.locator("#about > h2")).to_be_in_viewport()
        column = page.locator("th", has_text="nearest rival")
        expect(column.first).to_be_hidden()
        page.locator("summary", has_text="Interactions").click()
        expect(column.first).to_be_visible()


def test_it_renders_and_its_links_work_in_a_frame_like_mlflows(page, report):
    page.set_content('<iframe sandbox="allow-scripts" width="900" height="600"></iframe>')
    show = "(frame, html) => { frame.src = URL.createObjectURL(new Blob([html], {type: 'text/html'})) }"
    page.locator("iframe").evaluate(show, report.html)
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="How this audit was done").click()
    expect(frame.locator("#about > h2")).to_be_in_viewport()
    assert frame.locator("img").evaluate_all(LOADED)


@pytest.mark.parametrize("width", [360, 1280])
def test_a_very_long_name_does_not_widen_the_page(page, report, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.set_content(report.html)
    page.locator("details").evaluate_all(OPEN)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_table_is_cut_off_on_paper(page, report):
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.set_content(report.html)
    page.locator("details").evaluate_all(OPEN)
    assert (
        max(page.locator("table").evaluate_all("all => all.map(t => t.getBoundingClientRect().right)")) <= 680
    )


def test_with_hundreds_of_findings_both_lists_start_on_the_first_screen(page, monkeypatch):
    monkeypatch.setattr("holdsup.report.page.section_of", listing)
    page.set_content(render(crowded()).html)
    expect(page.locator("#all-holds")).to_be_in_viewport(ratio=1)
    expect(page.locator("#all-real .kind").first).to_be_in_viewport(ratio=1)


def test_a_link_opens_the_fold_that_it_points_to(page, report):
    page.set_content(report.html)
    expect(page.locator("#interactions")).to_be_hidden()
    page.get_by_role("link", name="Workings").evaluate("link => link.setAttribute('href', '#interactions')")
    page.get_by_role("link", name="Workings").click()
    expect(page.locator("#interactions > p").first).to_be_in_viewport()


def test_on_paper_every_facts_evidence_is_open(page, report):
    page.set_content(report.html)
    shown, figures = "all => all.map(image => image.checkVisibility())", page.locator(".card details img")
    assert set(figures.evaluate_all(shown)) == {False}
    page.emulate_media(media="print")
    assert set(figures.evaluate_all(shown)) == {True}


def test_on_a_phone_no_figure_shrinks_below_two_thirds(page, report):
    page.set_viewport_size({"width": 360, "height": 800})
    page.set_content(report.html)
    page.locator("details").evaluate_all(OPEN)
    assert min(page.locator("img").evaluate_all("all => all.map(i => i.width / i.naturalWidth)")) > 2 / 3


def test_on_paper_the_models_tables_are_open_and_fit(page, monkeypatch):
    heads = [f"2024-01-{day}" for day in range(10, 31)]
    grid = Grid(AWKWARD[-1], heads, [(AWKWARD[0], ["−12.345"] * len(heads))])
    section = Section("The model", [Fold("By hand", [grid], printed=True)], "")
    monkeypatch.setattr("holdsup.report.page.section_of", lambda *_: section)
    page.set_viewport_size({"width": 680, "height": 1000})
    page.set_content(render(audit(StageResult("models"))).html)
    shown, cells = "all => all.filter(cell => cell.checkVisibility()).length", page.locator(".grid td")
    assert cells.evaluate_all(shown) == 0
    page.emulate_media(media="print")
    assert cells.evaluate_all(shown) == len(heads)
    assert page.locator(".grid table").evaluate("table => table.getBoundingClientRect().right") <= 680
