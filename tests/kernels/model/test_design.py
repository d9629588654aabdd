"""The discretised path against its twin, the plain array."""

import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.inference.score_test import ScoreTest
from holdsup.kernels.model.design import Design, coded, crossed, joined, scaled
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.model.information import drift, information, renewed
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.model.refine import MainEffects, line_columns
from holdsup.kernels.model.smooth import TermFit
from holdsup.kernels.model.term import main_columns, main_term
from holdsup.kernels.pairs.rough import rough_p_values
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.discretised import LARGE, FeatureGrid
from holdsup.kernels.sample.features import Feature
from holdsup.kernels.targets import Binary, Ordinal, Survival, Working

ROWS = LARGE + 2_345
RNG = np.random.default_rng(0)
A, B, NOISE = RNG.standard_normal((3, ROWS))
X = pd.DataFrame(
    {
        "plain": A,
        "skewed": np.exp(2 * B),
        "gaps": np.where(RNG.random(ROWS) < 0.2, np.nan, np.where(RNG.random(ROWS) < 0.3, 0.5, A + B)),
        "count": RNG.poisson(3, ROWS),
        "kind": RNG.choice(list("abcdefg"), ROWS),
    }
)
SAMPLE = Sample.of(X, (A + 0.3 * A * B + 2 * NOISE > 1).astype(int))


def written_out(grid, table):
    along = np.zeros(ROWS) if grid.along is None else grid.along.astype(float)
    upper = np.minimum(grid.codes + 1, len(table) - 1)
    return (1 - along[:, None]) * table[grid.codes] + along[:, None] * table[upper]


@pytest.fixture(scope="module")
def twins():
    """A design with every sort of block, and the same by plain indexing."""
    rng = np.random.default_rng(1)
    tables = [rng.standard_normal((len(SAMPLE.grid(j).points), 7 + j)) for j in range(5)]
    lazy = [coded(SAMPLE.grid(j), own) for j, own in enumerate(tables)]
    plain = [written_out(SAMPLE.grid(j), own) for j, own in enumerate(tables)]
    pairs = [(0, 1), (2, 3), (3, 1), (3, 4)]
    products = [np.einsum("ia,ib->iab", plain[a], plain[b]).reshape(ROWS, -1) for a, b in pairs]
    rest = [NOISE[:, None], scaled(joined(lazy[:2]), B)]
    design = joined([*lazy, *(crossed(lazy[a], lazy[b]) for a, b in pairs), *rest])
    return design, np.column_stack([*plain, *products, NOISE, B[:, None] * np.hstack(plain[:2])])


@pytest.mark.parametrize("shape", [(), (1,), (3,), (19,)])
def test_products_with_a_design_are_those_with_its_array(twins, shape):
    (design, array), rng = twins, np.random.default_rng(2)
    coef, values = rng.standard_normal((array.shape[1], *shape)), rng.standard_normal((ROWS, *shape))
    np.testing.assert_allclose(design @ coef, array @ coef, atol=1e-9)
    np.testing.assert_allclose(design.T @ values, array.T @ values, atol=1e-8)


def test_rows_and_columns_are_taken_as_from_an_array(twins):
    (design, array), rng = twins, np.random.default_rng(3)
    columns = rng.permutation(array.shape[1])[:90]
    for rows in (slice(5, 900), rng.integers(ROWS, size=50), A > 1):
        np.testing.assert_allclose(design[rows][:, columns], array[rows][:, columns], atol=1e-12)
    assert not (design[:, :0] @ np.empty(0)).any()


def test_the_information_from_two_way_tables_is_that_of_the_array(twins):
    design, array = twins
    at, mains = Working(NOISE, np.abs(NOISE)), np.arange(45)
    for own, plain in ((design, array), (scaled(design, A), A[:, None] * array)):
        np.testing.assert_allclose(information(own, at), plain.T @ at.weigh(plain), atol=1e-6)
    columns, gram = design[:, mains].tabled_gram(at.curvature)
    assert len(columns) > 20
    np.testing.assert_allclose(gram, array[:, columns].T @ at.weigh(array[:, columns]), atol=1e-7)


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_a_discretised_fit_and_its_tests_are_those_of_the_array(kind):
    sample = SAMPLE if kind == "binary" else SAMPLE.with_target(Survival(np.exp(NOISE - A), 1.0 * (B > -1)))
    blocks = {j: main_columns(sample, j) for j in range(5)}
    lazy, plain = Fit.of(sample, blocks), Fit.of(sample, {j: np.asarray(own) for j, own in blocks.items()})
    assert isinstance(blocks[0], Design)
    np.testing.assert_allclose(lazy.eta, plain.eta, atol=1e-6)
    np.testing.assert_allclose(
        ScoreTest(lazy).test((A * B)[:, None]), ScoreTest(plain).test((A * B)[:, None]), 1e-5
    )


def test_lines_and_levels_lose_nothing_and_curves_next_to_nothing():
    line = np.asarray(line_columns(SAMPLE, 1))[:, 0]
    assert np.corrcoef(line, X.skewed)[0, 1] == pytest.approx(1, abs=1e-12)
    for j in range(5):
        exact = main_term(SAMPLE, j).centred(SAMPLE.values)
        assert np.sqrt(np.square(np.asarray(main_columns(SAMPLE, j)) - exact).mean()) < (
            1e-3 if j < 3 else 1e-12
        )


def test_a_grid_keeps_special_codes_and_point_masses_apart():
    x = np.where(B > 1, -9, X.gaps)
    grid = FeatureGrid.of(Feature("x", special=(-9,)), x)
    assert grid.counts[:2].tolist() == [np.isnan(x).sum(), (x == -9).sum()]
    assert grid.points[2:][grid.massed[2:]].tolist() == [0.5]
    assert grid.counts[grid.points == 0.5] == pytest.approx((x == 0.5).sum())


def test_a_step_between_two_points_of_the_grid_is_found_exactly():
    mains = MainEffects(Sample.of(X[["plain"]], (A > 0.3217) + 0.01 * NOISE))
    mains.fit()
    assert A[A <= 0.3217].max() in mains.cuts[0]


def test_a_costly_fit_reaches_the_mode_without_a_strong_term(monkeypatch):
    monkeypatch.setattr("holdsup.kernels.model.fit._COSTLY_CELLS", 0)
    monkeypatch.setattr("holdsup.kernels.model.newton._COLUMNS_A_STEP", 5)
    model = OutcomeModel(SAMPLE).with_terms([(0, 1), (2, 3), (3, 4), (1, 4)])
    reduced = model.fit.without(0, "line 0", (0, 1), 2, "line 2")
    assert reduced.anchor is model.fit.anchor
    assert reduced.deviance == pytest.approx(reduced.extend({}).deviance, abs=0.1)


def test_little_noise_and_close_features_make_no_pair():
    close = pd.DataFrame({"a": np.exp(A), "b": np.exp(0.99 * A + 0.14 * B)})
    assert (
        not screen(Sample.of(close, 3 * close.a + np.log(close.b) + 0.01 * NOISE), 0.05)[1]
        .table()
        .passes.any()
    )


def test_chords_follow_a_logarithm_across_the_gap_between_two_scales():
    x = np.exp(A + 9 * (B > 0))
    grid = FeatureGrid.of(Feature("x"), x)
    assert np.std(grid.to_rows(np.log(grid.points)[:, None])[:, 0] - np.log(x)) < 0.005


def test_each_of_many_heaps_can_have_a_level():
    amounts = np.random.default_rng(4).uniform(0.5, 60.5, ROWS)
    grid = FeatureGrid.of(Feature("x"), np.where(B > 0, amounts.round(), amounts))
    assert grid.points[grid.massed].tolist() == list(range(1, 61))


def test_huge_outliers_leave_a_spline_its_shape():
    sample = Sample.of(np.r_[1e15, -1e12, A[2:2000]][:, None], np.sin(A[:2000]) + 0.1 * NOISE[:2000])
    assert np.std(TermFit.additive(sample).fit.eta[2:] - np.sin(A[2:2000])) < 0.02


def test_the_rough_score_sees_a_pair_within_large_groups():
    groups = np.arange(ROWS) % 100
    y = 0.06 * A * B + NOISE + 8 * np.random.default_rng(5).standard_normal(100)[groups]
    assert rough_p_values(OutcomeModel(Sample.of(np.column_stack([A, B]), y, groups=groups)))[0, 1] < 1e-5


def test_many_grids_of_both_sorts_pass_in_fours():
    rng = np.random.default_rng(6)
    grids = [FeatureGrid.of(Feature(""), rng.standard_normal(ROWS).round(j % 2 * 8)) for j in range(11)]
    tables = [rng.standard_normal((len(grid.points), 2)) for grid in grids]
    design, array = joined([*map(coded, grids, tables)]), np.hstack([*map(written_out, grids, tables)])
    for width in (1, 9):
        coef, values = rng.standard_normal((22, width)), rng.standard_normal((ROWS, width))
        np.testing.assert_allclose(design @ coef, array @ coef, atol=1e-9)
        np.testing.assert_allclose(design.T @ values, array.T @ values, atol=1e-8)


@pytest.mark.parametrize("name", ["plain", "skewed", "gaps", "count"])
def test_each_row_is_located_where_numpy_interpolates_it(name):
    grid, x = SAMPLE.grid(SAMPLE.index(name)), X[name].to_numpy(float)
    line = np.arange(grid.off, len(grid.points))
    places = np.nan_to_num(np.interp(x, grid.points[line], line))
    np.testing.assert_allclose(
        grid.codes + (0 if grid.along is None else grid.along.astype(float)), places, atol=1e-6
    )


def test_a_fit_that_starts_from_some_rows_ends_at_the_mode_of_all(monkeypatch):
    blocks = {j: main_columns(SAMPLE, j) for j in range(5)}
    plain = Fit.of(SAMPLE, blocks)
    monkeypatch.setattr("holdsup.kernels.model.fit._STARTING_ROWS", 1000)
    monkeypatch.setattr("holdsup.kernels.model.fit._COSTLY_CELLS", 0)
    thinned = Fit.of(SAMPLE, blocks)
    assert thinned.deviance == pytest.approx(plain.deviance, abs=0.05)
    np.testing.assert_allclose(thinned.information, plain.information, 0.02, 0.02 * plain.information.max())


@pytest.mark.parametrize("lazy", [False, True])
def test_renewing_the_rows_that_moved_gives_the_information_at_the_new_curvatures(lazy):
    design = joined([main_columns(SAMPLE, j) for j in range(5)])
    array, then = np.asarray(design), Working(NOISE, np.ones(ROWS))
    now = Working(NOISE, np.exp(np.where(A > 1, B, B / 50)))
    anchor, known = renewed(design if lazy else array, array.T @ array, then, now, 0.05)
    assert drift(now, anchor) <= 0.05
    assert 0.8 < np.mean(anchor.curvature == 1) < 1
    np.testing.assert_allclose(known, array.T @ anchor.weigh(array), atol=1e-7)


@pytest.mark.parametrize("kind", ["ordinal", "survival", "late entry", "grouped"])
def test_profiled_parameters_take_what_weighing_each_column_takes(kind):
    times, events = np.exp(NOISE - A), 1.0 * (B > -1)
    target = {
        "ordinal": Ordinal(np.digitize(A + NOISE, [-1, 0, 2]), tuple("abcd")),
        "survival": Survival(times, events),
        "late entry": Survival(times, events, entry=times * (B > 0) / 2),
        "grouped": Survival(np.ceil(times).clip(max=6), events, grouped=True),
    }[kind]
    design, at = joined([main_columns(SAMPLE, j) for j in range(5)]), target.working(A / 2, np.ones(ROWS))
    array = np.ascontiguousarray(design)
    for own in (design, array):
        np.testing.assert_allclose(information(own, at), array.T @ at.weigh(array), atol=1e-7)


def test_a_rare_flag_in_a_costly_fit_has_the_error_of_its_own_curvature(monkeypatch):
    monkeypatch.setattr("holdsup.kernels.model.fit._COSTLY_CELLS", 0)
    flag = 1.0 * (np.arange(ROWS) < 12)
    sample = SAMPLE.with_target(Binary(np.where(flag, np.arange(ROWS) < 10, NOISE > 0).astype(float)))
    fit = Fit.of(sample, {"a": A[:, None]}).extend({"flag": flag[:, None]})
    array = np.asarray(fit.design)
    exact = np.linalg.inv(array.T @ fit.working.weigh(array) + np.diag(fit.penalty))
    np.testing.assert_allclose(fit.covariance.diagonal(), exact.diagonal(), 1e-3)


def test_a_large_sample_with_no_event_is_fitted():
    assert not TermFit.additive(SAMPLE.with_target(Survival(np.exp(A), np.zeros(ROWS)))).fit.coef.any()


def test_an_interval_whose_only_row_has_its_event_takes_no_information():
    entry = np.r_[0, 2 + np.arange(2999) % 20]
    for seed in range(12):
        x = np.r_[-3, np.random.default_rng(seed).standard_normal(2999)][:, None]
        target = Survival(
            entry + 1.0 + (B[:3000] > 0) * (entry > 0),
            1.0 * ((NOISE[:3000] > 0) | (entry == 0)),
            entry=entry,
            grouped=True,
        )
        at = target.working(1.5 * x[:, 0], np.ones(3000))
        np.testing.assert_allclose(information(x, at), x.T @ at.weigh(x), 1e-6)
