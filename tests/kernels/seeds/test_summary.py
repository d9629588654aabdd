import numpy as np
import pytest
from scipy import stats

from holdsup.kernels import seed_stability

SCORES = 0.8 + 0.005 * stats.zscore(stats.norm.ppf((np.arange(40) + 0.5) / 40), ddof=1)


def test_the_summary_describes_the_scores():
    skewed = np.exp(100 * (SCORES - 0.8))
    expected = {
        "n_seeds": 40,
        "mean": skewed.mean(),
        "sd": stats.tstd(skewed),
        "cv": stats.variation(skewed, ddof=1),
        "median": np.median(skewed),
        "iqr": stats.iqr(skewed),
        "minimum": skewed[0],
        "maximum": skewed[-1],
        "shapiro_p": stats.shapiro(skewed).pvalue,
    }
    summary = seed_stability(skewed).summary()
    assert {name: summary[name] for name in expected} == pytest.approx(expected)


def test_a_variance_test_that_does_not_reject_earns_no_robust():
    found = seed_stability(SCORES, 0.005)
    assert found.variance_p == pytest.approx(stats.chi2.sf(39, 39))
    assert found.grade == "MARGINAL"


def test_another_start_gives_other_seeds_and_the_same_start_the_same():
    first, again, other = (seed_stability(float, n_seeds=5, seed=seed).seeds.tolist() for seed in (0, 0, 1))
    assert first == again
    assert not set(first) & set(other)
