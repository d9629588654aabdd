"""Each score beside a slow twin that follows its definition row by row."""

from itertools import combinations, pairwise

import lightgbm
import numpy as np
import pytest
import xgboost
from regional import slopes, table, truth
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from holdsup.kernels.regions.explained import Called, explained
from holdsup.kernels.regions.find import ALE, PDP, RHALE, ShapDependence, feature_effect
from holdsup.kernels.regions.loops import places
from holdsup.kernels.regions.moments import merged, moments_of
from holdsup.kernels.sample.features import describe, encode

X = table(400)
MASK = (X.c + X.b > -0.4).to_numpy()


def at(name, value):
    return truth(X.assign(**{name: value})).to_numpy()


def bins_of(count):
    edges = np.linspace(X.a.min(), X.a.max(), count + 1)
    return edges, np.minimum(np.digitize(X.a, edges) - 1, count - 1)


def within(values, groups):
    """The root of the mean variance within groups, over the masked rows."""
    return np.sqrt(np.mean([values[MASK & (groups == group)].var() for group in groups[MASK]]))


def test_pdp_is_the_variance_of_centred_curves_at_each_rows_value():
    grid = np.linspace(X.a.min(), X.a.max(), 30)
    ice = np.array([at("a", value) for value in grid])
    variance = (ice - ice.mean(axis=0))[:, MASK].var(axis=1)
    found = feature_effect(truth, X, "a", PDP(spacing="equal")).heterogeneity(MASK)
    assert found == pytest.approx(np.sqrt(np.interp(X.a[MASK], grid, variance).mean()))


@pytest.mark.parametrize("name", ["grade", "kind"])
def test_pdp_of_levels_weighs_them_by_their_shares(name):
    shares = X[name].value_counts(normalize=True)
    ice = np.array([at(name, level) for level in shares.index])
    variance = dict(zip(shares.index, (ice - shares.to_numpy() @ ice)[:, MASK].var(axis=1), strict=True))
    expected = np.sqrt(np.mean([variance[level] for level in X[name][MASK]]))
    assert feature_effect(truth, X, name).heterogeneity(MASK) == pytest.approx(expected)


def test_ale_and_rhale_are_the_spread_of_slopes_within_bins():
    edges, own = bins_of(8)
    secants = (at("a", edges[own + 1]) - at("a", edges[own])) / np.diff(edges)[own]
    ale = feature_effect(truth, X, "a", ALE(8, "equal"))
    rhale = feature_effect(truth, X, "a", RHALE(8, "equal", merge=False, detrend=False), derivative=slopes)
    assert ale.heterogeneity(MASK) == pytest.approx(X.a.std(ddof=0) * within(secants, own))
    assert rhale.heterogeneity(MASK) == pytest.approx(X.a.std(ddof=0) * within(slopes(X)[:, 0], own))


def test_ale_of_levels_takes_steps_for_the_rows_at_either_end():
    def step(name, low, high):
        return (at(name, high) - at(name, low))[MASK & X[name].isin([low, high])].var()

    into = np.array([step("grade", low, low + 1) for low in (0, 0, 1, 2)])[X.grade[MASK]]
    shares = X.kind[MASK].value_counts(normalize=True)
    pairs = sum(shares[a] * shares[b] * step("kind", a, b) for a, b in combinations("pqrs", 2))
    ordinal, nominal = (
        feature_effect(truth, X, name, "ale").heterogeneity(MASK) for name in ("grade", "kind")
    )
    assert ordinal == pytest.approx(X.grade.std(ddof=0) * np.sqrt(np.mean(into)))
    assert nominal == pytest.approx(np.sqrt(pairs))


def test_shap_dependence_is_the_spread_about_each_bins_line():
    edges, own = bins_of(5)
    values, left = truth(X).to_numpy(), np.zeros(len(X))
    for rows in (MASK & (own == k) for k in range(5)):
        left[rows] = values[rows] - np.polyval(np.polyfit(X.a[rows], values[rows], 1), X.a[rows])
    given = {"shap_values": np.tile(values[:, None], 5)}

    def score(name, **settings):
        return feature_effect(
            truth, X, name, ShapDependence(5, "equal", False, **settings), **given
        ).heterogeneity(MASK)

    assert score("a") == pytest.approx(within(left, own))
    assert score("kind") == pytest.approx(within(values, X.kind.cat.codes.to_numpy()))
    heights = [values[MASK & (own == k)].var() for k in range(5)]
    heights = [2 * heights[0] - heights[1], *heights, 2 * heights[-1] - heights[-2]]
    joined = np.interp((X.a[MASK] - edges[0]) / np.diff(edges)[0], np.arange(-0.5, 6), heights)
    assert score("a", detrend=False) == pytest.approx(np.sqrt(joined.mean()))


def test_a_steep_main_effect_is_no_shap_heterogeneity():
    given = {"shap_values": np.tile(50 * X[["a"]], 5)}
    assert feature_effect(truth, X, "a", "shap", **given).heterogeneity() < 1e-4
    assert feature_effect(truth, X, "a", ShapDependence(detrend=False), **given).heterogeneity() > 1


@pytest.mark.parametrize("seed", range(5))
def test_merged_bins_are_the_best_of_all_mergers(seed):
    rng = np.random.default_rng(seed)
    cell = rng.integers(0, 7, 30)
    y = rng.normal(cell // 3, 0.5)
    moments = np.array([moments_of(np.ones(30), y)[cell == k].sum(axis=0) for k in range(7)])

    def cost(ends):
        parts = [(y[(cell >= a) & (cell < b)], b - a) for a, b in pairwise(ends)]
        return sum(v.var() * width * (1 - 0.3 * len(v) / 30) if len(v) > 1 else np.inf for v, width in parts)

    best = min(cost([0, *cuts, 7]) for size in range(7) for cuts in combinations(range(1, 7), size))
    variances, first, end = (part[0] for part in merged(moments[None]))
    assert cost([0, *np.unique(end)]) == pytest.approx(best)
    assert variances == pytest.approx(
        [y[(cell >= a) & (cell < b)].var() for a, b in zip(first, end, strict=True)]
    )


@pytest.mark.parametrize("method", [PDP(spacing="equal"), ALE(5, "equal")])
@pytest.mark.parametrize("name", ["a", "grade", "kind"])
def test_a_weight_of_two_is_the_row_twice(method, name):
    weights = 1 + (X.b > 0).to_numpy()
    twice = feature_effect(truth, X.loc[X.index.repeat(weights)], name, method)
    assert feature_effect(truth, X, name, method, weights=weights).heterogeneity() == pytest.approx(
        twice.heterogeneity()
    )


@pytest.mark.parametrize("method", ["pdp", "ale", "rhale", "shap"])
def test_a_regions_curve_has_its_own_slope(method):
    rows = table(3000)
    given = {
        "derivative": np.tile(3.0 * (rows[["b"]] > 0), 5),
        "shap_values": np.tile((3 * rows.a * (rows.b > 0)).to_frame(), 5),
    }
    effect = feature_effect(lambda X: 3 * X.a * (X.b > 0), rows, "a", method, **given)
    rises = [
        np.diff(effect.curve(leaf.rule).at(np.array([-0.5, 0.5])))[0] for leaf in effect.find_regions().leaves
    ]
    assert rises == pytest.approx([0, 3], abs=0.1)


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_estimators=15, max_depth=5, enable_categorical=True, n_jobs=1),
        lightgbm.LGBMRegressor(n_estimators=15, min_data_per_group=5, verbose=-1, n_jobs=1),
        HistGradientBoostingRegressor(max_iter=15),
        RandomForestRegressor(5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_curves_from_the_flat_trees_are_the_librarys_own(model):
    rows = X.assign(a=X.a.mask(X.c > 0.8).round(1))
    rows = rows.assign(kind=rows.kind.cat.codes) if isinstance(model, RandomForestRegressor) else rows
    model.fit(rows, truth(X))
    encoded = encode(rows, [describe(name, rows[name]) for name in rows])
    for j in (0, 3, 4):
        grid = np.unique(encoded[:, j])
        fast = explained(model, rows.iloc[:, ::-1], encoded[:, ::-1]).curves(4 - j, grid)
        slow = Called(model, encoded, rows).curves(j, grid)
        assert np.ptp(slow - slow[:, :1]) > 0.1
        np.testing.assert_allclose(fast - fast[:, :1], slow - slow[:, :1], atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 33])
def test_places_are_numpys_with_missing_values_last(count):
    x, cuts = np.r_[np.arange(-1, 40, 0.5), np.nan], np.arange(count, dtype=float)
    assert places(x, cuts).tolist() == [*np.searchsorted(cuts, x[:-1], side="right"), count + 1]
