import lightgbm
import pytest
from learning import KINDS, outcome, table
from running import run_stages, stage_of

from holdsup.kernels.errors import InputError
from holdsup.report import render

X, ETA = table(900)
FRAME = X.assign(y=outcome("continuous", ETA).y)
LIGHT = {
    "target": "y",
    "learners": [{"family": "lightgbm", "params": {"n_estimators": 20}}],
    "interactions": {"null_draws": 20, "bootstraps": 2, "leading_pairs": 1},
}


def formulas_of(frame, **options):
    result = run_stages(frame, **LIGHT, only=["representations"], representations=options)
    return result, stage_of(result, "representations")


def test_the_product_holds_for_the_true_pair_beside_a_formula_of_ones_own():
    result, stage = formulas_of(FRAME, formulas=[{"formula": "abs(b) * abs(a)", "name": "<sizes>"}])
    verdicts = {finding.details["name"]: finding.verdict for finding in stage.findings}
    assert stage.findings[0].details["formula"] == "a * b"
    assert [verdicts[name] for name in ("product", "difference", "<sizes>")] == [
        "holds",
        *["unsupported"] * 2,
    ]
    assert set(stage.tables["tests"].criterion) == {"ols", "hsic"}
    assert "Additive in this table, with nothing left to test: a - b." in render(result).html


def test_an_engineered_column_is_left_out_of_the_base_model():
    frame = FRAME.assign(**{"a times b": X.a * X.b})
    _, stage = formulas_of(frame, formulas=[{"formula": "a times b", "pair": ["b", "a"]}])
    own = next(finding for finding in stage.findings if finding.details["name"] == "a times b")
    assert own.features == ("a", "b")
    assert own.interval[0] > 0.8


def test_without_a_pair_the_stage_is_skipped():
    assert formulas_of(X.assign(y=outcome("continuous", ETA - X.a * X.b).y))[1].skipped == "No pair holds."


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"representations": {"formulas": [{"formula": "a * gapy"}]}}, "Did you mean 'gappy'"),
        ({"representations": {"formulas": [{"formula": "a * b * gappy"}]}}, "in `pair`"),
        ({"representations": {"formulas": [{"formula": "a * grade"}]}}, "it is a category"),
        ({"representations": {"correction": "best"}}, "no correction"),
        ({"representations": {"placebos": 5}}, "no formula can pass"),
        ({"attribution": {"groups": {"g": ["gapy"]}}}, "Did you mean 'gappy'"),
        ({"model": "absent.json"}, "Cannot read the model"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run_stages(FRAME, **LIGHT, only=["representations", "attribution"], **settings)


@pytest.mark.parametrize("kind", KINDS)
def test_attribution_moves_a_pair_from_across_to_within_when_it_is_grouped(kind):
    target = outcome(kind, ETA + 0.5 * X.a * X.b)
    frame, design = X.assign(y=target.y), {"ordinal": {"order": list("0123")}}.get(kind, {})
    if kind == "survival":
        frame, design = frame.assign(died=target.event), {"event": "died"}
    apart, together = (
        stage_of(
            run_stages(frame, **LIGHT, **design, only=["attribution"], attribution=options), "attribution"
        )
        for options in ({}, {"groups": {"pair": ["a", "b"]}})
    )
    assert apart.metrics["within_share"] < 1e-9
    assert together.metrics["within_share"] > 0.15
    moved = apart.metrics["across_share"] - together.metrics["across_share"]
    assert moved > together.metrics["within_share"] / 2


def test_attribution_explains_the_supplied_model_and_not_a_refit(tmp_path):
    model = lightgbm.LGBMRegressor(n_estimators=10, n_jobs=1, verbose=-1).fit(X[["b", "a"]], FRAME.y)
    model.booster_.save_model(tmp_path / "m.txt")
    result = run_stages(FRAME, target="y", only=["attribution"], model=str(tmp_path / "m.txt"))
    totals = stage_of(result, "attribution").tables["groups"].set_index("group").layer_1
    assert totals["grade"] == totals["gappy"] == 0 < totals["a"]
    assert "the one that was supplied" in render(result).html


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_estimator_that_is_no_tree_votes_and_is_attributed():
    learners = [
        {
            "family": "sklearn.neural_network.MLPRegressor",
            "params": {"hidden_layer_sizes": [8], "solver": "lbfgs", "max_iter": 30},
        }
    ]
    result = run_stages(FRAME, **LIGHT | {"learners": learners}, only=["interactions", "attribution"])
    assert [finding.features for finding in stage_of(result, "interactions").holding()] == [("a", "b")]
    assert "estimated from its predictions" in stage_of(result, "attribution").notes[-1]
