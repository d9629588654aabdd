import json

import numpy as np
import pandas as pd
import pytest
import typer

from holdsup.cli import recommend
from holdsup.kernels import RecommendedTerms
from holdsup.kernels.errors import InputError

app = typer.Typer()
app.command(cls=recommend.Command)(recommend.command)
CANDIDATES = {"exclusion": ["=noise"], "nonlinear": ["age", "bmi"], "interaction": {"age": ["bmi", "dose"]}}


@pytest.fixture
def folder(tmp_path):
    """The attributions show a curve in bmi and the pair age x dose, and the outcome has neither."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((1200, 4)), rng.permutation(1200), ["age", "bmi", "dose", "=noise"])
    phi = X * [1, 1, 1, 0.001] + rng.normal(0, 0.001, X.shape)
    phi["age"] += 0.5 * X.age**2 + 0.6 * X.age * X.bmi
    y = phi.sum(axis=1) + rng.standard_normal(1200)
    phi["age"] += 0.3 * X.age * X.dose
    phi["bmi"] += 0.3 * X.bmi**2
    for tag, rows in {"low_train": slice(600), "high_train": slice(600, None)}.items():
        phi.iloc[rows].to_csv(tmp_path / f"shap_values_{tag}.tsv", sep="\t")
        X.iloc[rows].sort_index().iloc[:, ::-1].to_csv(tmp_path / f"sel_data_{tag}.tsv", sep="\t")
    y.sort_index().rename("y").to_csv(tmp_path / "y.csv")
    pd.DataFrame({"days": np.exp(-y), "died": X.index % 5 > 0}).to_csv(tmp_path / "survival.csv")
    return tmp_path


def run(folder, *words):
    app(["--res-dir", str(folder), "--out", str(folder / "out"), *map(str, words)], standalone_mode=False)
    return json.loads((folder / "out/recommendations.json").read_text())


def verdicts(folder):
    findings = json.loads((folder / "out/findings.json").read_text())["findings"]
    return {(f["kind"], *f["features"]): f["verdict"] for f in findings}


def edit(path, change):
    change(pd.read_csv(path, sep="\t", index_col=0)).to_csv(path, sep="\t")


def test_without_an_outcome_the_references_files_list_only_candidates(folder, capsys):
    assert run(folder, "--nonlinear-candidates", "age", "bmi", "dose", "--residual-thresh", 0.1) == CANDIDATES
    assert set(verdicts(folder).values()) == {"inconclusive"}
    assert "candidates only" in capsys.readouterr().out
    names = ["exclusion_tests", "exclusion_sensitivity", "nonlinear_tests", "attribution_patterns"]
    tables = {f"{name}_{side}" for name in names for side in ("low", "high")}
    assert {path.stem for path in folder.glob("out/*.tsv")} == tables | {
        "attribution_patterns",
        "interaction_tests",
    }
    assert pd.read_csv(folder / "out/exclusion_tests_low.tsv", sep="\t").feature[0] == "'=noise"


@pytest.mark.parametrize("outcome", [["y.csv"], ["survival.csv", "--target", "days", "--event", "died"]])
def test_with_an_outcome_only_what_it_confirms_is_recommended(folder, outcome):
    found = run(folder, "--outcome", folder / outcome[0], *outcome[1:], "--keep", "=noise")
    assert found == {"exclusion": [], "nonlinear": ["age"], "interaction": {"age": ["bmi"]}}
    assert verdicts(folder)["interaction", "age", "dose"] == "unsupported"
    assert verdicts(folder)["nonlinearity", "bmi"] == "unsupported"


def test_the_recommendations_can_be_applied(folder):
    X = pd.read_csv(folder / "sel_data_low_train.tsv", sep="\t", index_col=0)
    names = RecommendedTerms(run(folder)).fit(X).get_feature_names_out()
    assert not any("noise" in name for name in names)
    assert any("age" in name and "bmi" in name for name in names)


def test_two_flags_each_take_several_words(folder):
    found = run(folder, "--candidates", "age", "dose", "--nonlinear-candidates", "bmi", "dose", "--seed", 3)
    assert (found["nonlinear"], found["interaction"]) == (["bmi"], {"age": ["dose"]})


@pytest.mark.parametrize("limit", ["--top-k", "--budget"])
def test_a_limit_keeps_the_largest_pair(folder, limit):
    assert run(folder, limit, 1)["interaction"] == {"age": ["bmi"]}


def test_a_screen_that_names_no_pair_still_writes_its_tables(folder):
    assert run(folder, "--dispersion-thresh", 50)["interaction"] == {}
    assert run(folder, "--dispersion-thresh", 50, "--outcome", folder / "y.csv")["interaction"] == {
        "age": ["bmi"]
    }
    assert verdicts(folder)["interaction", "age", "bmi"] == "holds"
    assert pd.read_csv(folder / "out/interaction_tests.tsv", sep="\t").empty


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--nonlinear-candidates", "age", "bmo"], "Did you mean 'bmi'"),
        (["--candidates", "dos"], "Did you mean 'dose'"),
        (["--low-tag", "low_trian"], "Did you mean 'low_train'"),
        (["--se-method", "jackknife"], "--se-method is not valid"),
        (["--n-boot-screen", 5], "--n-boot-screen is not valid"),
        (["--cutpoints", "absent.json"], "Cannot read the cut points"),
        (["--target", "y"], "Name that table in --outcome"),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_is_written(folder, words, message):
    with pytest.raises(InputError, match=message):
        run(folder, *words)
    assert not (folder / "out").exists()


def test_cut_points_come_from_a_file(folder):
    (folder / "cuts.json").write_text('{"age": 0.25}')
    run(folder, "--cutpoints", folder / "cuts.json")
    patterns = pd.read_csv(folder / "out/attribution_patterns_low.tsv", sep="\t", index_col="variable")
    assert tuple(patterns.loc["age", ["cut_point", "cut_basis"]]) == (0.25, "pre-specified")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("sel_data_low_train", lambda t: t.iloc[3:], "lacks 3 of the rows"),
        ("sel_data_low_train", lambda t: t.drop(columns="bmi"), "'bmi'"),
        ("sel_data_low_train", lambda t: pd.concat([t, t.head(1)]), "repeats an earlier row's index"),
        ("shap_values_low_train", lambda t: t.assign(age=t.age.shift()), "needs a SHAP value"),
        ("shap_values_low_train", lambda t: t.drop(columns="dose"), "Only one subcohort"),
    ],
)
def test_files_that_do_not_match_are_refused(folder, file, change, message):
    edit(folder / f"{file}.tsv", change)
    with pytest.raises(InputError, match=message):
        run(folder)


def test_outcomes_are_not_matched_to_an_index_that_each_subcohort_restarts(folder):
    for path in folder.glob("*.tsv"):
        edit(path, lambda table: table.sort_index().reset_index(drop=True))
    assert run(folder) == CANDIDATES
    with pytest.raises(InputError, match="same row index for different rows"):
        run(folder, "--outcome", folder / "y.csv")


def test_a_subject_in_both_subcohorts_counts_once(folder):
    run(folder, "--high-tag", "low_train", "--outcome", folder / "y.csv")
    assert pd.read_csv(folder / "out/riley_budget.tsv", sep="\t").n[0] == 600
