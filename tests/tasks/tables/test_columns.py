from datetime import date

import numpy as np
import pandas as pd
import pytest

from holdsup.cli.flags import study_from
from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.flows.study_file import load_study, study_text
from holdsup.kernels.errors import InputError
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.tasks.tables import read_table

LOANS = credit_portfolio(400)
AT = np.arange(400)


def column(cells, name="x", **settings):
    return read_table(pd.DataFrame({name: cells}), **settings)[name]


def feature(cells, **settings):
    prepared = prepare(LOANS.assign(x=cells), Study(target="default", **settings))
    return prepared.train.features[-1], prepared.summary


@pytest.mark.parametrize(
    "levels",
    [("A/A", "A/a", "a/a"), ("AaBb", "AABB", "aabb"), ("Aaa", "AAA", "Baa"), ("aB", "Ab"), ("a0Bx", "a0bX")],
)
def test_case_that_carries_meaning_stays_apart(levels):
    assert tuple(column(levels)) == levels


def test_careless_case_is_merged_with_a_note_unless_the_source_or_the_users_model_tells_it_apart():
    cells = np.array(["Yes", "Yes", "yes", "YES", "McLean", "McLean", "MCLEAN", " Yes"])[AT % 8]
    merged, summary = feature(cells)
    assert merged.levels == ("McLean", "Yes")
    assert "differ only in case" in summary.notes[0]
    assert set(feature(pd.Categorical(cells))[0].levels) == set(cells)
    assert set(feature(cells, model="booster.json")[0].levels) == set(cells)
    terms = np.array(["36 months", "60 months"])[AT % 2]
    assert set(feature(terms, model="booster.json", categorical=["x"])[0].levels) == set(terms)


def test_a_declared_level_is_no_missing_value_and_in_text_the_study_decides(tmp_path):
    assert column(pd.Categorical(["NA", "EU", None])).isna().tolist() == [False, False, True]
    (tmp_path / "t.csv").write_text("region,x\nNA,-999.0\nEU,2\nunknown,3\n,4\n")
    assert read_table(tmp_path / "t.csv").region.isna().tolist() == [True, False, False, True]
    table = read_table(tmp_path / "t.csv", missing=["Unknown", "-999"])
    assert table.region.isna().tolist() == [False, False, True, True]
    assert table.x.isna().tolist() == [True, False, False, False]


def test_missing_codes_stay_as_typed_from_the_flag_to_the_study_file(tmp_path):
    study = study_from({"target": "y", "missing": ["NULL, -999", "01"], "model_missing": -1})
    assert (study.missing, study.model_missing) == (["NULL", "-999", "01"], -1)
    for text in (study_text(study), "target: y\nmissing: [NULL, -999, 01]"):
        (tmp_path / "s.yaml").write_text(text)
        assert load_study(tmp_path / "s.yaml").missing == study.missing


def test_a_year_of_two_digits_is_placed_by_the_columns_name_or_refused():
    soon = date.today().year + 20
    for cell in (f"15/03/{soon % 100}", f"15MAR{soon % 100}", f"15-Mar-{soon % 100} 10:30"):
        assert column([cell], "BirthDate").iloc[0].date() == date(soon - 100, 3, 15)
        assert column([cell], "maturity").iloc[0].date() == date(soon, 3, 15)
        with pytest.raises(InputError, match="this century or the last"):
            column([cell])


def test_none_among_counts_is_asked_about():
    with pytest.raises(InputError, match="row 2: 'None' may mean zero"):
        column(["1", "None", "3"])
    np.testing.assert_array_equal(column(["1", "None", "3"], missing=["None"]), [1, np.nan, 3])


def test_statas_missing_codes_are_missing_and_a_detection_limit_is_a_level():
    np.testing.assert_array_equal(column(["1.5", ".a", ".b"]), [1.5, np.nan, np.nan])
    cells = np.where(AT % 3 == 0, "<1.0", np.where(AT % 50 == 1, "> 40", (1 + AT // 2 / 10).astype(str)))
    crp = feature(cells)[0]
    assert [crp.label(code) for code in crp.special] == ["below 1", "above 40"]
    assert crp.on_line(np.array([1.0, 40.0])).all()
    assert column(["<1", "1", "2", ">2"]).dtype == "category"
    with pytest.raises(InputError, match=r"row 1: .* is written as a limit"):
        prepare(LOANS.assign(x=cells), Study(target="x"))


def test_a_value_that_looks_like_a_code_is_proposed_as_special():
    days = np.where(AT < 384, 999, AT % 22)
    assert "--special x=999" in feature(days)[1].roles[-1].reason
    assert "--special" not in feature(days, special={"x": [999]})[1].roles[-1].reason
    assert "--special" not in feature(np.minimum(AT * 3.5, 999))[1].roles[-1].reason


def test_a_number_too_large_for_the_learners_names_its_column():
    with pytest.raises(InputError, match=r"'x', row 2: '9\.99e\+99' is beyond"):
        column([1, 9.99e99])


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"age": np.where(AT == 7, "Jane Roe", LOANS.age)}, {}),
        ({"default": np.array(["Jane Roe", "b", "c"])[AT % 3]}, {}),
        ({"default": np.array(["Jane Roe", "b"])[AT % 2]}, {"positive": "z"}),
        ({"default": np.where(AT == 7, "Jane Roe", "b")}, {}),
        ({"default": np.array(["Jane Roe", "b"])[AT % 2]}, {"target": "tenure", "event": "default"}),
        ({"default": np.array(["Jane Roe", "b", "c"])[AT % 3]}, {"order": ["b", "c"]}),
    ],
)
def test_only_the_terminals_message_quotes_a_cell(tmp_path, columns, settings):
    LOANS.assign(**columns).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="Jane Roe") as refusal:
        prepare(tmp_path / "*.csv", Study(**{"target": "default"} | settings))
    assert "Jane" not in refusal.value.public
    assert repr(*columns) in refusal.value.public
