import numpy as np
import pandas as pd
import pytest
from planted import KINDS, Scenario, plant
from scipy.stats import binom
from trials.interaction import trials

from holdsup.kernels import InputError, screen_interactions
from holdsup.kernels.portfolio import credit_portfolio


def passing(table):
    return set(zip(table.feature_a[table.passes], table.feature_b[table.passes], strict=True))


def on_portfolio(seed, **settings):
    frame = credit_portfolio(seed=seed)
    return screen_interactions(frame.drop(columns="default"), frame["default"], **settings)


def test_the_portfolios_pair_passes_and_others_pass_no_more_often_than_alpha():
    found = [passing(on_portfolio(seed)) for seed in range(40)]
    assert all(("age", "income") in pairs for pairs in found)
    assert sum(len(pairs) > 1 for pairs in found) <= binom.ppf(0.99, 40, 0.05)


def test_the_decoy_looks_real_alone_and_is_explained_by_the_real_pair():
    decoy = on_portfolio(0).set_index(["feature_a", "feature_b"]).loc["age", "loan_amount"]
    assert decoy.p_alone < 1e-6
    assert (decoy.status, decoy.rival_a, decoy.rival_b) == ("explained", "age", "income")


def test_the_hard_scenarios_together_keep_to_alpha():
    hard = [
        *[(name, "continuous") for name in ("stepped", "wave", "uneven noise", "corner", "twins", "time")],
        *[(name, "binary") for name in ("rare events", "groups", "categorical", "weights")],
        *[("not proportional", kind) for kind in ("ordinal", "survival")],
    ]
    results = [trials(None)[scenario](seed) for scenario in hard for seed in range(8)]
    assert sum(result.false for result in results) <= binom.ppf(0.99, len(results), 0.05)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", ["product", "xor", "by level"])
def test_a_clear_pair_is_found_for_every_kind_of_target(kind, pair):
    sample = plant(Scenario(pair=pair, strength=1.2), kind, 0).sample
    assert ("b", "f") in passing(screen_interactions(sample.frame(), sample.target))


def test_missingness_is_a_level_that_can_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((1500, 3)), columns=["a", "b", "c"])
    X.loc[rng.random(1500) < 0.3, "a"] = np.nan
    first = screen_interactions(X, X["a"].isna() * X["b"] + rng.standard_normal(1500)).iloc[0]
    assert (first.feature_a, first.feature_b, first.passes, first.through) == ("a", "b", True, "missing")


def test_units_of_the_target_the_features_and_the_weights_change_no_p_value():
    sample = plant(Scenario(rows=800, pair="product", twist="weights"), "continuous", 0).sample
    X, y = sample.frame(), sample.target.y
    plain = screen_interactions(X, y, weights=sample.weights)
    rescaled = screen_interactions(X * 1e4 + 7, y * 1e-5 + 3, weights=sample.weights * 1000)
    assert np.log(rescaled.p_value.to_numpy()) == pytest.approx(np.log(plain.p_value.to_numpy()), abs=1e-3)


def test_a_wide_table_is_shortlisted_and_corrected_for_every_pair():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1200, 40))
    table = screen_interactions(X, X[:, 7] * X[:, 31] + 2 * rng.standard_normal(1200))
    assert passing(table) == {("x7", "x31")}
    assert len(table) < 780 <= table.p_adjusted[0] / table.p_value[0]


def test_an_exact_additive_fit_and_degenerate_columns_give_no_pair():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 5, (600, 3)), columns=["a", "b", "c"])
    X = X.assign(constant=1.0, empty=np.nan, one_level="x", nearly=np.arange(600) == 3)
    assert not screen_interactions(X, X["a"] ** 2 + X["b"]).passes.any()


def test_bad_input_is_named():
    with pytest.raises(InputError, match="X has 4 rows, but y has 3"):
        screen_interactions(np.eye(4), [0, 1, 0])
    with pytest.raises(InputError, match="constant"):
        screen_interactions(np.eye(4), [1, 1, 1, 1])


def test_a_pair_holds_although_two_others_together_restate_it():
    rng = np.random.default_rng(0)
    day, holiday, x = rng.integers(7, size=3000), rng.random(3000) < 0.15, rng.standard_normal(3000)
    working = (day < 5) & ~holiday
    X = pd.DataFrame({"x": x, "working": working, "holiday": holiday, "weekend": day >= 5}).astype(float)
    X["holiday"] *= 1 - X.weekend
    table = screen_interactions(X, x * (2 * working + 0.5 * X.weekend) + rng.standard_normal(3000))
    assert table.entered.count() == 2
    assert table.loc[0, ["feature_a", "feature_b", "passes"]].tolist() == ["x", "working", True]
