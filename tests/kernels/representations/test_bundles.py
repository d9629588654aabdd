import numpy as np
import pytest

from holdsup.kernels.representations import Hsic, Ols, Refutation
from holdsup.kernels.representations.protocol import Protocol
from holdsup.kernels.representations.residuals import Residuals
from holdsup.kernels.sample.dependence import Dependence

ROWS = 9000


def drawn(slope, groups=None):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal(ROWS), rng.uniform(0.5, 1.5, ROWS)
    values = slope * x + rng.standard_normal(ROWS)
    return x - x.mean(), Residuals(values, np.ones(ROWS), weights, Dependence.of(ROWS, groups))


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) % 40])
def test_bundles_keep_the_score_the_clusters_and_the_t_statistic(groups):
    (x, rows), rng = drawn(0.05, groups), np.random.default_rng(0)
    columns, bundles = rows.bundled(x[:, None], rng)
    assert len(columns) <= 2000
    assert bundles.dependence.fewest == (len(columns) if groups is None else 40)
    assert bundles.values @ columns[:, 0] == pytest.approx((rows.weights * rows.values) @ x)
    assert bundles.model_variance(columns) == pytest.approx(rows.model_variance(x[:, None]))
    whole = Ols().test(x[:, None], rows, rng).statistic
    assert Ols().test(columns, bundles, rng).statistic == pytest.approx(whole, rel=0.05)


@pytest.mark.parametrize(("criterion", "slope"), [(Ols, 0.028), (Ols, 0.08), (Hsic, 0.04), (Hsic, 0.08)])
def test_a_refutation_on_bundles_agrees_with_one_on_the_rows(criterion, slope, monkeypatch):
    (x, rows), protocol = drawn(slope), Protocol([criterion()], refutation=Refutation(100, 100))
    columns = criterion().columns(x)
    bundled = protocol._tested(criterion(), columns, rows)
    monkeypatch.setattr(criterion, "by_scores", False)
    plain = protocol._tested(criterion(), columns, rows)
    assert bundled["p_value"] == plain["p_value"] < 0.05
    assert bundled["stability"] == pytest.approx(plain["stability"], abs=0.15)
    assert bundled["placebo_p"] == pytest.approx(plain["placebo_p"], abs=0.05)
