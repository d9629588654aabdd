import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from reports import audit, crowded, listing

from holdsup.kernels.findings import Baseline, Finding, StageResult
from holdsup.report import figures, page, render
from holdsup.report.blocks import Card, Fold, Plot, Section, Table
from holdsup.report.tables import columns_of

REAL = Finding("interaction", ("age", "income"), "holds", "It is real.")
DECOY = Finding(
    "interaction", ("age", "loan"), "unsupported", "It is an echo.", details={"looked_real": True}
)
DULL = Finding("interaction", ("term", "loan"), "unsupported", "It never stood out.")


@pytest.fixture(autouse=True)
def _plain_sections(monkeypatch):
    monkeypatch.setattr(page, "section_of", listing)


def between(html, start, end):
    """The words from one id to another."""
    part = html[html.index(f'id="{start}"') : html.index(f'id="{end}"') if end else None]
    return " ".join(unescape(re.sub("<[^>]*>", "", part)).split())


def test_importing_the_report_loads_no_heavy_library():
    code = "import sys, holdsup.report; print({'matplotlib', 'jinja2', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_first_screen_parts_what_holds_from_what_only_looked_real():
    html = render(audit(StageResult("interactions", [DECOY, REAL, DULL]))).html
    holding, doubted = between(html, "all-holds", "all-real"), between(html, "all-real", "facts")
    assert "1 fact holds. 1 looked real" in between(html, "answer", "all-holds")
    assert [f.reason in holding for f in (REAL, DECOY, DULL)] == [True, False, False]
    assert [f.reason in doubted for f in (REAL, DECOY, DULL)] == [False, True, False]


def test_a_pair_that_four_stages_find_is_one_line_and_one_card():
    stages = [
        StageResult("regions", [Finding("region", ("income", "age"), "holds", "It jumps.")]),
        StageResult("mixture", [Finding("subset", ("age", "income"), "unsupported", "It has no cells.")]),
        StageResult("representations", [Finding("representation", REAL.features, "holds", "A ratio.")]),
        StageResult("interactions", [REAL]),
    ]
    html = render(audit(*stages)).html
    assert between(html, "answer", "facts").count("income") == html.count("<article") == 1
    card = between(html, "holds-1", "about")
    told = [REAL.reason, "A ratio.", "It jumps.", "Descriptions that do not hold", "It has no cells."]
    assert sorted(told, key=card.index) == told


def test_an_audit_in_which_nothing_holds_says_so_and_what_it_could_have_found():
    result = audit(StageResult("interactions", [DULL]))
    result.data.baseline = Baseline(400, None, {"no event": 3600, "event": 400}, [["age", "", "3", "4"]], 0.7)
    html = render(result).html
    assert "No fact was shown to hold." in html
    assert "changed by a factor of about 2.0" in html
    assert "400 events (10%)" in html
    assert "event (400 rows)" in between(html, "data", "about")
    assert 'id="facts"' not in html


def test_the_first_screen_says_when_other_things_hold_but_no_interaction():
    curve = Finding("nonlinearity", ("age",), "holds", "It bends.")
    assert (
        "1 fact holds. No interaction was" in render(audit(StageResult("interactions", [curve, DULL]))).html
    )


def test_a_long_table_folds_its_next_rows_and_leaves_the_rest_to_the_files(monkeypatch):
    table = Table(pd.DataFrame({"name": [f"row{at};" for at in range(1000)]}), "", rows=2)
    monkeypatch.setattr(page, "section_of", lambda result, data: Section("Pairs", [table], ""))
    shown, folded = render(audit(StageResult("interactions"))).html.split("<summary>998 more rows</summary>")
    assert [len(re.findall(r"row\d+;", part)) for part in (shown, folded)] == [2, 300]
    assert "The CSV files hold the rest." in folded


def test_a_crowded_first_screen_accounts_for_every_fact():
    html = render(crowded()).html
    holding = between(html, "all-holds", "all-inconclusive")
    assert "210 facts hold." in html
    assert holding.count("bureau_attribute") / 2 + int(re.findall(r"and (\d+) more", holding)[0]) == 210


def test_a_sections_headline_cards_and_figures_reach_the_page(monkeypatch):
    def section_of(result, data):
        shape, draws = (Plot(name, figures.new(1)[0], "A shape.") for name in ("shape", "draws"))
        cards = [Card(REAL, "All vote for it.", shape, [Fold("Draws", [draws])]), Card(DULL)]
        return Section("Pairs", [], "By magic.", "As good as the box.", cards=cards)

    monkeypatch.setattr(page, "section_of", section_of)
    report = render(audit(StageResult("interactions", [REAL, DULL])))
    assert "As good as the box." in between(report.html, "answer", "all-holds")
    assert "All vote for it." in between(report.html, "facts", "workings")
    assert DULL.reason in between(report.html, "workings", "about")
    assert "By magic." in between(report.html, "about", None)
    assert list(report.figures["interactions"]) == ["shape.svg", "draws.svg"]
    assert set(re.findall('href="#([^"]*)"', report.html)) <= set(re.findall('id="([^"]*)"', report.html))


def test_leaks_and_then_changes_come_before_the_answer():
    gone = Finding("leakage", ("paid",), "holds", "paid tells it.", details={"set_aside": ["paid"]})
    kept = Finding("leakage", ("owed",), "holds", "owed tells it.", details={"set_aside": []})
    change = StageResult(
        "change", notes=["One is new."], tables={"changes": pd.DataFrame({"what": ["lost"]})}
    )
    html = render(
        audit(StageResult("prepare", [gone, kept]), StageResult("interactions", [REAL]), change)
    ).html
    leaks = between(html, "leakage", "change")
    assert "paid tells it. It was set aside. owed tells it. The audit still uses owed" in leaks
    assert "One is new. what lost" in between(html, "change", "answer")
    assert "1 fact holds." in html


def test_the_report_ends_with_what_was_left_out_and_how_to_repeat_it():
    stages = (
        StageResult("bins", skipped="No column is cyclical."),
        StageResult("interactions", notes=["Rows: 9."]),
    )
    end = between(render(audit(*stages)).html, "about", None)
    for words in [
        "Bins Skipped. No column is cyclical.",
        "Interactions Rows: 9.",
        "7 further rows had no target",
        "measured in log-odds",
        "number 2 age, income",
        "holdsup audit loans.csv --target default",
    ]:
        assert words in end


def test_a_table_words_each_column_by_what_it_holds():
    frame = pd.DataFrame(
        {
            "p_value": [1e-9, 0.25, 0],
            "rows": [1200, np.nan, 0],
            "gain": [0.12345, 2, 0],
            "passes": [True, False, True],
            "interval": [(0.1, 0.2), None, None],
        }
    )
    assert {column.heading: column.cells for column in columns_of(frame.head(2))} == {
        "p-value": ["<0.0001", "0.25"],
        "rows": ["1,200", "–"],
        "gain": ["0.123", "2.00"],
        "passes": ["yes", "no"],
        "interval": ["0.100, 0.200", "–"],
    }


def test_a_feature_that_can_be_dropped_has_its_bound_among_the_facts():
    idle = Finding("exclusion", ("term",), "holds", "It adds at most 2%.")
    html = render(audit(StageResult("recommend", [idle]))).html
    assert "term It adds at most 2%." in between(html.replace("</h3>", " "), "can-1", "about")
