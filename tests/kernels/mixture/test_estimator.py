import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from mixtures import categories, rmse, worked_example
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

from holdsup.kernels import InputError, SubsetMixtureRegressor

X, y = worked_example(1400, 0)
FRESH = worked_example(20_000, 1)


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "offset"])
def model(request):
    return SubsetMixtureRegressor(offset=request.param).fit(X, y)


@pytest.mark.parametrize("offset", [False, True])
def test_it_passes_the_estimator_checks(offset):
    check_estimator(SubsetMixtureRegressor(offset=offset, max_order=2, max_subsets=16), on_skip=None)


def test_on_the_worked_example_the_error_is_the_noise_and_intervals_cover(model):
    low, high = model.predict_interval(FRESH[0], 0.95)
    covered = np.mean((low <= FRESH[1]) & (FRESH[1] <= high))
    assert rmse(model, *FRESH) == pytest.approx(2.0, abs=0.05)
    assert 0.93 <= covered <= 0.97
    assert model.coverage(*FRESH) == pytest.approx(covered, abs=1e-4)


def test_the_offset_moves_the_weight_from_a_sum_of_effects_to_the_real_combination(model):
    table = model.weight_table()
    assert table.subset[0] == (("season", "tier") if model.offset else ("region", "season", "tier"))
    assert len(table) == 7 + model.offset
    assert table.cumulative_weight.iloc[-1] == pytest.approx(1)
    assert table.cells[0] == (6 if model.offset else 12)
    assert len(model.weight_table(top=3)) == 3


@pytest.mark.parametrize(("shift", "scale"), [(10_000, 1), (0, 1e-9), (1e9, 1e3)])
def test_the_origin_and_units_of_the_target_only_move_the_predictions(model, shift, scale):
    moved = SubsetMixtureRegressor(offset=model.offset).fit(X, shift + scale * y)
    rows = pd.concat([X[:20], X[:5].assign(season=9)])
    assert moved.weights_ == pytest.approx(model.weights_, abs=1e-6)
    assert (moved.predict(rows) - shift) / scale == pytest.approx(model.predict(rows), abs=1e-6)
    before, after = (m.predict_uncertainty(rows)[["aleatoric", "epistemic"]] for m in (model, moved))
    assert after.to_numpy() / scale == pytest.approx(before.to_numpy(), rel=1e-5)


def test_on_additive_data_the_offset_is_as_good_as_ridge():
    X, rng = categories(7000, 6, 5)
    y = sum(rng.standard_normal(5)[X[name]] for name in X) + rng.standard_normal(len(X))
    models = make_pipeline(OneHotEncoder(), RidgeCV()), SubsetMixtureRegressor(offset=True)
    ridge, ours = (rmse(model.fit(X[:2000], y[:2000]), X[2000:], y[2000:]) for model in models)
    assert ours < 1.05 * ridge
    assert models[1].weight_table().subset[0] == ()


def test_a_breakdown_adds_up_and_matches_the_training_rows(model):
    row = FRESH[0].iloc[[3]]
    lines = model.explain(row)
    assert lines.contribution.sum() == pytest.approx(model.predict(row)[0])
    assert lines.masked_weight.sum() == pytest.approx(1)
    values = y - model.predict_offset(X) if model.offset else y
    for line in lines.dropna(subset="rows").itertuples():
        same = (X[list(line.subset)] == row[list(line.subset)].iloc[0]).all(axis=1)
        assert line.cell == tuple(str(row[name].iloc[0]) for name in line.subset)
        assert (line.rows, line.cell_mean) == (same.sum(), pytest.approx(values[same].mean()))
        towards = 0 if model.offset else y.mean()
        assert abs(line.shrunk_mean - towards) <= abs(line.cell_mean - towards) + 1e-12


def test_a_cell_table_is_the_weighted_group_means():
    weights = np.random.default_rng(0).lognormal(size=len(y))
    model = SubsetMixtureRegressor().fit(X, y, weights=weights)
    sums = X.assign(top=weights * y, bottom=weights).groupby(["season", "tier"]).sum()
    table = model.cell_table(["tier", "season"])
    assert table.cell_mean.to_numpy() == pytest.approx((sums.top / sums.bottom).to_numpy())
    assert table.index[3] == ("1", "1")
    rescaled = SubsetMixtureRegressor().fit(X, y, weights=1000 * weights)
    assert rescaled.predict_interval(X[:5])[1] == pytest.approx(model.predict_interval(X[:5])[1])


def test_unseen_cells_are_masked_and_a_row_with_none_takes_the_fallback():
    model = SubsetMixtureRegressor().fit(X, y)
    rows = pd.DataFrame({"region": [1, 7], "season": [7, 7], "tier": [1, 7]})
    partly, nothing = model.predict_weights(rows)
    kept = model.weights_ * ["season" not in subset for subset in model.subsets_]
    assert partly == pytest.approx(kept / kept.sum())
    assert not nothing.any()
    fallback = model.predict_uncertainty(rows).iloc[1]
    assert (fallback["mean"], fallback.sd) == (pytest.approx(y.mean()), pytest.approx(y.std(), rel=0.01))
    assert model.explain(rows.iloc[1]).contribution.tolist() == [pytest.approx(y.mean())]


def test_text_float_and_missing_levels_are_cells_and_a_new_level_is_not_missing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"job": rng.choice(["a", "b", None], 900), "rate": rng.choice([0.25, 0.5], 900)})
    y = 4.0 * frame.job.isna() + 8 * frame.rate + 0.1 * rng.standard_normal(900)
    model = SubsetMixtureRegressor().fit(frame, y)
    rows = pd.DataFrame({"rate": [0.25, 0.5, 0.5, 0.5], "job": ["a", "a", None, "new"]})
    assert model.predict(rows) == pytest.approx([2, 4, 8, 4 + 4 / 3], abs=0.2)


def test_numbers_are_binned_and_the_labels_select_the_cells_rows():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(1000) < 0.6, 0, rng.lognormal(9, 1, 1000))
    table = SubsetMixtureRegressor(bins=4).fit(pd.DataFrame({"x": x}), np.log1p(x)).cell_table("x")
    cuts = [float(label.split()[0]) for label in table.index[1:]]
    assert table.rows.tolist() == np.histogram(x, [-1, *cuts, np.inf])[0].tolist()
    assert len(table) == 4


def test_cross_fitting_gives_no_weight_to_a_column_that_only_memorises():
    ids = X.assign(id=pd.Categorical(np.arange(len(X)) // 2))
    table = SubsetMixtureRegressor().fit(ids, y).weight_table()
    assert table.used[["id" in subset for subset in table.subset]].sum() < 0.02


def test_a_groups_own_rows_never_score_it():
    rng = np.random.default_rng(0)
    group = np.arange(1200) // 20
    frame = pd.DataFrame({"site": pd.Categorical(group), "arm": rng.integers(0, 2, 1200)})
    y = 3 * rng.standard_normal(60)[group] + frame.arm + rng.standard_normal(1200)
    fits = (
        SubsetMixtureRegressor().fit(frame, y, **given) for given in ({}, {"groups": group}, {"time": group})
    )
    loose, grouped, timed = (fit.weight_table().set_index("subset").used[[("arm",)]].item() for fit in fits)
    assert loose < 0.05
    assert (grouped, timed) == pytest.approx((1, 1))


def test_equal_fits_favour_the_smaller_subset():
    model = SubsetMixtureRegressor().fit(X[["region"]].assign(constant=1), y)
    weights = dict(zip(model.subsets_, model.weights_, strict=True))
    assert weights["region",] == pytest.approx(4 * weights["region", "constant"], rel=0.01)


def test_a_prior_can_ban_and_favour_subsets():
    model = SubsetMixtureRegressor(prior=lambda s: 0 if "tier" in s else 1e6 if s == ("season",) else 1)
    assert model.fit(X, y).subsets_ == [("region",), ("season",), ("region", "season")]
    assert model.weights_[1] > 0.99


def test_the_search_finds_a_pure_triple_among_twenty_features():
    X, rng = categories(1500, 20, 2)
    y = 3.0 * (X.c3 ^ X.c11 ^ X.c17) + rng.standard_normal(len(X))
    model = SubsetMixtureRegressor(max_subsets=100).fit(X, y)
    assert len(model.subsets_) == 100
    assert model.weight_table().subset[0] == ("c3", "c11", "c17")
    assert len(SubsetMixtureRegressor(max_order=2, search=False).fit(X, y).subsets_) == 210


def test_the_parts_of_the_uncertainty_add_up_and_more_rows_shrink_the_epistemic_one(model):
    parts = model.predict_uncertainty(X[:50])
    assert (parts.sd**2).to_numpy() == pytest.approx((parts.aleatoric**2 + parts.epistemic**2).to_numpy())
    assert parts.aleatoric.mean() == pytest.approx(2, abs=0.1)
    few = SubsetMixtureRegressor(offset=model.offset).fit(X[:100], y[:100]).predict_uncertainty(X[:50])
    assert few.epistemic.mean() > parts.epistemic.mean()
    assert few.variance_cell_means.mean() > 4 * parts.variance_cell_means.mean()


def test_the_weights_part_is_the_spread_of_predictions_under_their_covariance(model):
    lines = model.explain(X[:1]).set_index("subset").shrunk_mean.to_dict()
    means = np.array([lines[subset] for subset in model.subsets_])
    expected = means @ model.weight_covariance_ @ means
    assert model.predict_uncertainty(X[:1]).variance_weights[0] == pytest.approx(expected)
    assert expected > 0


def test_the_calibration_table_is_near_the_diagonal_and_is_what_is_plotted(model):
    rows = FRESH[0][:4000], FRESH[1][:4000]
    table = model.calibration_table(*rows)
    assert table.empirical.to_numpy() == pytest.approx([0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99], abs=0.03)
    axes = model.plot_calibration(*rows, ax=Figure().subplots())
    assert (axes.lines[-1].get_xydata() == table.to_numpy()).all()


@pytest.mark.parametrize("outcome", [np.full(len(X), 3.0), 2.0 * X.region], ids=["constant", "exact"])
def test_cells_without_noise_are_kept(model, outcome):
    exact = SubsetMixtureRegressor(offset=model.offset).fit(X, outcome)
    assert exact.predict(X) == pytest.approx(np.asarray(outcome), abs=0.01)
    assert np.isfinite(exact.predict_interval(X[:9])).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": False}, "1,048,575 subsets. Lower max_order"),
        ({"max_subsets": 10**6}, "up to 4,096"),
        ({"max_order": 0}, "max_order must be a whole number"),
        ({"max_order": 1, "prior": lambda names: -1}, "must give 0 or more"),
    ],
)
def test_bad_settings_and_too_many_subsets_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SubsetMixtureRegressor(**settings).fit(categories(30, 20, 2)[0], np.arange(30.0))


def test_skewed_noise_gives_lopsided_intervals_about_the_same_mean():
    skewed = X.region + np.random.default_rng(0).gamma(3, size=len(X))
    model = SubsetMixtureRegressor().fit(X, skewed)
    mean, (low, high) = model.predict(X), model.predict_interval(X)
    assert mean.mean() == pytest.approx(skewed.mean(), abs=0.02)
    assert ((high - mean) > 1.2 * (mean - low)).all()


def test_a_level_in_percent_is_refused(model):
    with pytest.raises(InputError, match="between 0 and 1"):
        model.predict_interval(X, 95)
