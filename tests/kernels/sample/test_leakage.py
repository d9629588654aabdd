import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.leakage import find_leaks
from holdsup.kernels.targets import Ordinal, Survival


def table(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    return X.assign(flag=rng.integers(0, 2, rows), age=rng.integers(20, 70, rows)), rng


def leaks(X, y):
    return [finding.features for finding in find_leaks(Sample.of(X, y))]


def test_parts_that_add_up_to_the_target_are_found_despite_typos_and_gaps():
    X, rng = table()
    X["casual"], X["registered"] = rng.poisson(20 * np.exp(X.a)), rng.poisson(90 * np.exp(X.a / 2))
    y = X.casual + X.registered
    X["forecast"] = y + rng.normal(0, 5, len(y))
    assert leaks(X, y) == [("casual", "registered")]
    X.loc[:9, "casual"] += 40
    X.loc[100:150, "registered"] = np.nan
    assert leaks(X, y) == [("casual", "registered")]


def test_a_ratio_a_logarithm_and_a_band_of_the_target_are_found():
    X, rng = table()
    y = rng.lognormal(size=len(X))
    X["area"] = rng.uniform(1, 9, len(X))
    X = X.assign(
        total=y * X.area, log=np.log(y).round(3), band=pd.qcut(y, 4, labels=list("wzxy")).astype(str)
    )
    assert sorted(leaks(X, y)) == [("area", "total"), ("band",), ("log",)]


def test_columns_recorded_after_a_binary_event_are_found():
    X, rng = table()
    y = rng.random(len(X)) < 0.3
    after = {
        "status": np.where(y, rng.choice(["charged off", "sold"], len(y)), "paid"),
        "days_late": np.where(y, 90, 0) + rng.integers(0, 90, len(y)),
        "recovered": y * (rng.random(len(y)) < 0.7) * rng.lognormal(size=len(y)),
        "closed": np.where(y, np.nan, rng.normal(size=len(y))),
        "copy": y ^ (np.arange(len(y)) < 8),
    }
    assert leaks(X.assign(**after), y) == [(name,) for name in after]


def test_the_score_behind_a_grade_and_the_copies_of_a_survival_outcome_are_found():
    X, rng = table()
    assert leaks(X, Ordinal(np.digitize(X.a, [-1, 0, 1]), tuple("wxyz"))) == [("a",)]
    time, event = rng.exponential(size=len(X)), (rng.random(len(X)) < 0.4) * 1.0
    assert leaks(X.assign(dead=event, days=365 * time), Survival(time, event)) == [("dead",), ("days",)]


def test_a_grade_that_mostly_stays_as_it_was_is_no_leak():
    X, rng = table()
    before = rng.integers(0, 7, len(X))
    after = np.clip(before + rng.choice([-1, 0, 1], len(X), p=[0.05, 0.9, 0.05]), 0, 6)
    assert not leaks(X.assign(before=before), Ordinal(after, tuple("ABCDEFG")))


def test_a_date_of_entry_that_fixes_the_censored_times_is_no_leak():
    X, rng = table(4000)
    entry, ends = rng.uniform(0, 5, len(X)), rng.exponential(200, len(X))
    assert not leaks(X.assign(entry=entry), Survival(np.minimum(ends, 10 - entry), (ends < 10 - entry) * 1.0))


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_strong_predictors_and_low_noise_truths_are_no_leaks(rows, seed):
    X, rng = table(rows, seed)
    noise = rng.normal(size=rows)
    truths = {
        "line": 2 * X.a + 0.01 * noise,
        "sum": X.a + X.b + 0.01 * noise,
        "whole slope": X.age + 0.05 * noise,
        "nearly whole slope": X.age + 0.2 * noise,
        "product": np.exp(X.a + X.b + 0.01 * noise),
        "mostly zero": (rng.random(rows) < 0.03) * rng.lognormal(size=rows),
        "steep risk": rng.random(rows) < expit(8 * X.a),
        "rare risk": rng.random(rows) < expit(4 * X.a - 6),
        "strong flag": rng.random(rows) < np.where(X.flag, 0.9, 0.05),
        "risk for one sex": X.flag * (rng.random(rows) < 0.4),
        **{f"step of {size}": size * X.flag + noise for size in (4, 5, 6, 50)},
    }
    assert {name: found for name, y in truths.items() if (found := leaks(X, y))} == {}
