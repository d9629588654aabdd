import numpy as np
import pandas as pd
import pytest
from optbinning import OptimalBinning, OptimalBinning2D

from holdsup.kernels import InputError
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.uplift.screen import iv_uplift


def test_in_sample_figures_and_the_table_are_those_of_optbinning():
    loans = credit_portfolio(1500)
    age, income, y = (loans[name].to_numpy() for name in ("age", "income", "default"))
    found = iv_uplift(loans, y, [("tenure", "month"), ("age", "income")])
    joint = OptimalBinning2D().fit(age, income, y).binning_table.build()
    own = [OptimalBinning().fit(x, y).binning_table.build().IV.max() for x in (age, income)]
    real, noise = found.pairs.itertuples()
    assert (real.iv_a, real.iv_b, real.uplift) == pytest.approx((*own, joint.IV.max() - sum(own)))
    assert found.binning_table("income", "age").rows.tolist() == joint.Count.tolist()[:-3]
    assert real.held_out_uplift > 0.15 > abs(noise.held_out_uplift)


def test_noise_has_an_uplift_in_sample_and_none_held_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 6, (600, 6))).add_prefix("c").astype("category")
    pairs = [(a, b) for a in X for b in X if a < b]
    found = iv_uplift(X, rng.random(600) < 0.3, pairs).pairs
    assert found.uplift.mean() > 0.1
    assert abs(found.held_out_uplift.mean()) < 0.05


def test_categories_and_missing_values_can_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"region": rng.choice(["north", "south", "west"], 2000), "score": rng.integers(0, 3, 2000)}
    )
    X["score"] = X.score.mask(rng.random(2000) < 0.5)
    y = rng.random(2000) < np.where(X.score.isna() & (X.region == "south"), 0.7, 0.1)
    found = iv_uplift(X, y, [("region", "score")])
    riskiest = found.bins.loc[found.bins.woe.idxmin()]
    assert (riskiest.bin_a, riskiest.bin_b) == ("south", "missing")
    assert found.bins.rows.sum() == 2000
    assert found.pairs.held_out_uplift[0] > 0.1


def test_weights_count_as_copies_of_a_row():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (800, 2)), columns=["a", "b"])
    y, copies = rng.random(800) < 0.2 + 0.4 * (X.a == X.b) + 0.2 * X.a, 1 + 3 * X.a
    weighted = iv_uplift(X, y, [("a", "b")], weights=copies).pairs
    repeated = iv_uplift(X.loc[X.index.repeat(copies)], y.repeat(copies), [("a", "b")]).pairs
    assert weighted.iv_joint[0] == pytest.approx(repeated.iv_joint[0])


def test_columns_with_nothing_to_cut_have_no_uplift():
    X = pd.DataFrame({"a": np.ones(200), "b": np.ones(200), "c": np.nan})
    found = iv_uplift(X, np.arange(200) % 2, [("a", "b"), ("a", "c")])
    np.testing.assert_allclose(found.pairs[["uplift", "held_out_uplift"]], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("target", "pair", "cause"),
    [
        ("age", ("hour", "month"), "binary"),
        ("default", ("age", "age"), "different"),
        ("default", ("age", "incom"), "income"),
    ],
)
def test_bad_input_names_its_cause(target, pair, cause):
    loans = credit_portfolio(200)
    with pytest.raises(InputError, match=cause):
        iv_uplift(loans, loans[target], [pair])


def test_a_level_of_a_few_rows_is_counted_and_not_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(["clerk", "nurse"], 600), "age": rng.normal(size=600)})
    y = rng.logistic(2.0 * (X.job == "nurse") + X.age - 1) > 0
    X.loc[0, "job"], y[0] = "astronaut", True
    assert set(iv_uplift(X, y, [("job", "age")]).bins.bin_a) == {"clerk", "nurse and 1 more"}
