"""A saved model reads new rows as its audit read the table."""

import calendar
import json

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.kernels.model.codings import by_name
from holdsup.kernels.readable.fitting import ReadableFit
from holdsup.kernels.readable.plan import Spec
from holdsup.tasks.model_folder import load_model, model_files
from holdsup.tasks.predicting import score_file

ROWS = 160
AT = np.arange(ROWS)
NUMBERS = ["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.1f} EUR", "({:.1f})", "{:.1f}-", "{:.1f}%", "{:.0f} months"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%d%b%Y", "%Y-%m", "%d/%m/%Y %H:%M"]
DATES += ["%Y-%m-%dT%H:%M:%S+01:00", "%B %d, %Y", "%m/%d/%y"]
MISSING = ["", "NA", "N/A", "NaN", "NULL", "?", ".", "\\N", "#DIV/0!"]


def audited(folder, source, **settings):
    """The saved model of a line in each feature, and its own probability for each row of the table."""
    prepared = prepare(source, Study(target="y", weight="w", **settings))
    train, parts = prepared.train, (prepared.train, prepared.holdout)
    model = ReadableFit.planned(train, [Spec("line", (name,)) for name in train.names]).model()
    for name, content in model_files(model, prepared.recipe).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    fitted = [model.forecast(by_name(part.X, part.features), len(part)).expected for part in parts]
    order = np.argsort(
        np.concatenate([part.weights / np.diff(np.sort(part.weights)).min() for part in parts])
    )
    return load_model(folder), np.concatenate(fitted)[order]


def with_outcome(columns):
    """The weights rise, and so tell which row is which after the split."""
    return pd.DataFrame(columns).assign(y=np.random.default_rng(99).integers(0, 2, ROWS), w=1000 + AT)


def written_table(rng, european):
    def drawn(*cells):
        return rng.choice(cells, ROWS)

    def number(spelling, values):
        cells = [spelling.format(value) for value in values]
        return [cell.translate(str.maketrans(".,", ",.")) for cell in cells] if european else cells

    def gaps(cells, more=()):
        return np.where(rng.random(ROWS) < 0.1, drawn(*MISSING, *more), cells)

    def amounts():
        return rng.uniform(5, 4000, ROWS)

    numbers = {f"n{j}": number(spelling, amounts()) for j, spelling in enumerate(NUMBERS)}
    numbers["thousands"] = number("{:,.0f}", amounts())
    numbers["spaced"] = [cell.replace("_", " ") for cell in number("{:_.1f}", amounts())]
    numbers["lab"] = np.where(drawn(0, 0, 1), number("<{:.1f}", [1]), number("{:.2f}", amounts()))
    days = [pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3000, ROWS), "D") for _ in DATES]
    dates = {f"d{j}": days[j].strftime(spelling) for j, spelling in enumerate(DATES)}
    columns = {
        name: gaps(cells, ["None", "nil", "missing", "-", ".a"]) for name, cells in (numbers | dates).items()
    }
    levels = {
        "term": drawn("36 months", "60 months"),
        "vintage": drawn("2023Q1", "2023Q2", "2024Q1"),
        "zip": drawn("01234", "00501", "90210"),
        "branch": drawn("01", "2", "3"),
        "owner": drawn("Yes", "yes", "YES", " no", "No"),
        "gene": drawn("A/A", "A/a", "a/a"),
        "children": drawn("0", "1", "2", "3+", "3+", "3+"),
        "truth": drawn("TRUE", "FALSE"),
        "month": drawn(*calendar.month_name[1:]),
        "hour": drawn("13:45", "00:10", "7:30"),
    }
    settings = {"categorical": ["term", "vintage", "branch"], "cyclical": {"month": 12, "hour": 24}}
    columns |= {name: gaps(cells) for name, cells in levels.items()}
    return with_outcome(columns), settings | {"keep": list(columns)}


@pytest.mark.parametrize(("seed", "delimiter"), list(enumerate(",;\t|")))
def test_whole_alone_and_through_mlflow_rows_score_as_in_the_audits_own_fit(tmp_path, seed, delimiter):
    import mlflow.pyfunc

    rng = np.random.default_rng(seed)
    table, settings = written_table(rng, european=seed % 2)
    table.to_csv(path := tmp_path / "t.csv", sep=delimiter, index=False)
    saved, fitted = audited(tmp_path, path, **settings)
    assert len(saved.model.features) == table.shape[1] - 2

    def assert_as_fitted(scores, rows):
        np.testing.assert_allclose(scores.probability, fitted[rows], rtol=1e-9)
        assert set(scores["flags"].dropna()) <= {""}

    score_file(tmp_path, path, tmp_path / "scores.csv")
    assert_as_fitted(pd.read_csv(tmp_path / "scores.csv"), AT)
    logged = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    assert_as_fitted(logged.predict(pd.read_csv(path, sep=delimiter, na_values=MISSING)), AT)
    assert_as_fitted(saved.predict(pl.from_pandas(table).lazy()), AT)
    for row in rng.choice(ROWS, 4, replace=False):
        table.iloc[[row]].to_csv(one := tmp_path / "one.csv", sep=delimiter, index=False)
        assert_as_fitted(saved.predict(one), [row])
        assert_as_fitted(logged.predict(pd.read_csv(one, sep=delimiter, dtype={"thousands": str})), [row])


@pytest.fixture(scope="module")
def european(tmp_path_factory):
    folder = tmp_path_factory.mktemp("european")
    columns = {
        "paid": np.array(["Partial", "Total", "None"])[AT % 3],
        "amount": [f"{n:,}".replace(",", ".") for n in 250 + AT * 37 % 101 * 25],
        "ratio": [f"0,{n}" for n in AT * 13 % 97],
        "opened": [f"{n % 28 + 1:02}/{n % 11 + 1:02}/2024" for n in AT],
    }
    with_outcome(columns).to_csv(folder / "t.csv", sep=";", index=False)
    return audited(folder, folder / "t.csv", keep=["opened"])[0], folder


def scored(european, *lines):
    saved, folder = european
    (folder / "new.csv").write_text("\n".join(["paid;amount;ratio;opened", *lines, ""]))
    return saved.predict(folder / "new.csv")


def test_one_row_is_read_with_the_mark_and_the_date_order_that_the_audit_settled(european):
    typed = pd.DataFrame(
        {"paid": ["Total"], "amount": 1250, "ratio": 1.25, "opened": pd.Timestamp("2024-02-01")}
    )
    expected = european[0].model.predict(typed).probability
    np.testing.assert_allclose(scored(european, "Total;1.250;1,250;01/02/2024").probability, expected)
    with pytest.raises(InputError, match="points between thousands"):
        european[0].predict(typed.assign(amount=1.25))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Total;900;35%;", "'ratio', line 2: '35%' has a percent sign"),
        ("Total;$900;0,5;", "'amount', line 2: .* is not a number"),
        ("Total;9 weeks;0,5;", "'amount', line 2: .* is not a number"),
        ("Total;<900;0,5;", "limit that the audit did not see"),
        ("Total;1,250;0,5;", "'amount', line 2: .* may have a decimal mark"),
        ("Total;1.250;0.5;", "'amount', line 2: .* may have a decimal mark"),
        ("Total;900;0,5;01/31/2024", "another order than the audit's"),
    ],
)
def test_a_cell_that_does_not_fit_the_recipe_is_refused(european, line, message):
    with pytest.raises(InputError, match=message):
        scored(european, line)


def test_every_row_in_gives_a_row_out_and_what_did_not_fit_is_flagged(european):
    rest = ";1;0,5;01/02/2024"
    flags = scored(european, f"Partial{rest}", f"Waived{rest}", ";;;", "", f"Total{rest}")["flags"]
    assert flags.str.split("; ").str[0].tolist() == [
        "",
        "paid: new or rare level 'Waived'",
        "every feature is missing",
        "perhaps totals",
    ]
    with pytest.warns(UserWarning, match="one cell were skipped: 1, from line 3"):
        assert len(scored(european, "Partial;1;;", "Source: our books", "Partial;2;;")) == 2
    lost = pd.DataFrame({"paid": [np.nan, "None"], "amount": 1, "ratio": 0.5, "opened": "01/02/2024"})
    flags = european[0].predict(lost)["flags"]
    assert flags.str.split("; ").str[0].tolist() == ["paid: missing, or the level 'None'", ""]


def test_a_number_that_may_be_either_of_two_codes_is_refused(tmp_path):
    saved = audited(tmp_path, with_outcome({"code": np.array(["1.1", "1.10", "V"])[AT % 3]}))[0]
    assert saved.predict(pd.DataFrame({"code": ["1.1", "1.10"]})).probability.nunique() == 2
    with pytest.raises(InputError, match="either of two"):
        saved.predict(pd.DataFrame({"code": [1.1]}))


def test_labels_codes_and_missing_codes_are_replayed_and_the_recipe_holds_nothing_else(tmp_path):
    table = with_outcome({"arm": AT % 2 + 1, "dose": np.where(AT % 9, AT % 31 / 7, -9), "name": "Jane Roe"})
    labels = {"arm": {1: "Placebo", 2: "Drug", 3: "Withdrawn"}}
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels=labels)
    saved, fitted = audited(tmp_path, tmp_path / "t.sav", missing=["-9"])
    for source in (tmp_path / "t.sav", table, table.assign(arm=table.arm.map(labels["arm"]))):
        np.testing.assert_allclose(saved.predict(source).probability, fitted)
    document = json.loads((tmp_path / "model" / "model.json").read_text())
    assert (document["format"], list(document["recipe"]["columns"])) == (2, ["arm", "dose"])
    assert document["recipe"]["columns"]["arm"]["codes"] == {"1": "Placebo", "2": "Drug"}
