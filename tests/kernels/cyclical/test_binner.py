import calendar

import numpy as np
import pandas as pd
import polars
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from holdsup.kernels import CyclicalBinner, InputError
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.targets import Continuous, Ordinal, Survival


def seasonal(positions, risky, rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.choice(positions, rows)
    return x, rng.binomial(1, np.where(np.isin(x, risky), 0.5, 0.15))


def test_the_demo_has_its_night_window_and_one_bin_of_months_in_most_seeds():
    right = []
    for loans in (credit_portfolio(seed=seed) for seed in range(40)):
        hour, month = (
            CyclicalBinner(period, permutations=99).fit(loans[name], loans["default"])
            for name, period in {"hour": 24, "month": 12}.items()
        )
        right.append("22:00 to 02:59" in set(hour.summary().range) and month.n_bins_ == 1)
    assert np.mean(right) >= 0.8


def test_noise_gets_one_bin_where_a_fixed_penalty_finds_several():
    samples = [seasonal(range(24), [], 500, seed) for seed in range(100)]
    tested = [CyclicalBinner(permutations=99).fit(*sample) for sample in samples]
    forced = [CyclicalBinner(min_bins=2, penalty=0.02, permutations=0).fit(*sample) for sample in samples]
    assert np.mean([binner.n_bins_ > 1 for binner in tested]) <= 0.1
    assert all((binner.p_value_ <= 0.05) == (binner.n_bins_ > 1) for binner in tested)
    assert np.mean([binner.iv_ > 0.1 for binner in forced]) > 0.5


def test_two_windows_get_four_bins():
    binner = CyclicalBinner().fit(*seasonal(range(24), [23, 0, 1, 11, 12, 13]))
    assert binner.split_points_.tolist() == [2, 11, 14, 23]


def test_woe_and_iv_are_those_of_optbinning():
    from optbinning import OptimalBinning

    x, y = seasonal(range(24), [22, 23, 0, 1, 2])
    x = np.where(np.arange(len(x)) < 200, np.nan, x)
    binner = CyclicalBinner(smoothing=0).fit(x, y)
    bins = np.where(np.isnan(x), np.nan, binner.transform(x)[:, 0])
    theirs = OptimalBinning(user_splits=[0.5], monotonic_trend=None).fit(bins, y)
    np.testing.assert_allclose(
        binner.transform_woe(x)[:, 0], theirs.transform(bins, metric_missing="empirical")
    )
    assert binner.iv_ == pytest.approx(theirs.binning_table.build().IV.max())
    assert binner.transform_woe([23])[0, 0] < 0 < binner.transform_woe([12])[0, 0]


def test_the_tables_add_up_and_woe_is_smoothed():
    x, y = seasonal(range(24), [22, 23, 0, 1, 2])
    binner = CyclicalBinner(smoothing=30).fit(x, y)
    summary, table = binner.summary(), binner.woe_table()
    assert summary.range.tolist() == ["03:00 to 21:59", "22:00 to 02:59", "total"]
    totals = summary.loc["total", ["rows", "events", "iv"]].tolist()
    assert totals == pytest.approx([len(x), y.sum(), summary.iv.iloc[:-1].sum()])
    assert table[["start", "stop"]].to_numpy().tolist() == [[3, 22], [22, 3]]
    others, events = table.non_events + 30, table.events + 30
    np.testing.assert_allclose(table.woe, np.log(others / others.sum() / (events / events.sum())))


def test_months_may_be_numbers_from_one_or_names():
    month, y = seasonal(range(1, 13), [12, 1, 2])
    for names in (range(13), calendar.month_name, [name.upper() for name in calendar.month_abbr]):
        column = pd.Series([names[m] for m in month])
        binner = CyclicalBinner(12).fit(column, y)
        assert binner.split_points_.tolist() == [3, 12]
        assert (binner.transform(column)[:, 0] == np.isin(month, [12, 1, 2])).all()


def test_weekday_names_run_from_monday():
    day, y = seasonal(list(calendar.day_abbr), ["Sat", "Sun", "Mon"])
    assert CyclicalBinner(7).fit(pd.Categorical(day), y).split_points_.tolist() == [1, 5]


def test_a_position_in_a_gap_or_between_two_belongs_to_the_arc_that_it_lies_in():
    binner = CyclicalBinner().fit(*seasonal([8, 9, 10, 14, 15, 16], [14, 15, 16]))
    assert binner.split_points_.tolist() == [8, 14]
    assert binner.transform([12, 13.9, 14, 23.5, 3])[:, 0].tolist() == [0, 0, 1, 1, 1]


def test_missing_values_and_special_codes_are_bins_of_their_own():
    x, y = seasonal([*range(24), 99, 99, np.nan, np.nan], [22, 23, 0, 99])
    binner = CyclicalBinner(special=[99]).fit(x, y)
    assert binner.transform([5, 23, None, 99])[:, 0].tolist() == [0, 1, 2, 3]
    assert binner.summary().range.tolist()[2:] == ["missing", "code 99", "total"]
    assert binner.woe_[3] < 0 < binner.woe_[2]
    assert CyclicalBinner().fit(*seasonal(range(24), [3, 4])).transform_woe([np.nan])[0, 0] == 0


@pytest.mark.parametrize("value", [5.0, np.nan])
def test_a_column_with_nothing_to_cut_gets_one_bin(value):
    binner = CyclicalBinner().fit(np.full(100, value), np.arange(100) % 2)
    assert (binner.n_bins_, binner.iv_, binner.p_value_) == (1, 0, 1)


@pytest.mark.parametrize("value", [-1, 24, 25, np.inf, "noon"])
def test_a_value_outside_the_period_is_an_error_in_fit_and_in_transform(value):
    x, y = seasonal(range(24), [], 300)
    binner = CyclicalBinner().fit(x, y)
    with pytest.raises(InputError, match=r"cycle of 24|infinite"):
        binner.transform([value])
    with pytest.raises(InputError, match=r"cycle of 24|infinite"):
        binner.fit([value, *x[1:]], y)


@pytest.mark.parametrize(
    "settings",
    [
        {"period": 1},
        {"period": 10**6},
        {"max_bins": 0},
        {"min_bins": 7},
        {"min_bins": 2, "min_events": 1000},
        {"smoothing": -1},
        {"permutations": 5},
        {"output": "wow"},
    ],
)
def test_settings_that_cannot_work_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        CyclicalBinner(**settings).fit(*seasonal(range(24), [], 300))


def test_it_works_in_a_pipeline_and_a_column_transformer():
    loans = credit_portfolio()
    hour, month = CyclicalBinner(24, output="woe"), CyclicalBinner(12)
    columns = ColumnTransformer([("h", hour, ["hour"]), ("m", month, "month")]).set_output(transform="pandas")
    model = clone(make_pipeline(columns, LogisticRegression())).fit(loans, loans["default"])
    assert list(model[0].transform(loans)) == ["h__hour_woe", "m__month_bin"]
    assert model[-1].coef_[0, 0] == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "survival"])
def test_other_targets_are_binned_on_their_score_residuals(kind):
    rng = np.random.default_rng(0)
    hour = rng.integers(0, 24, 4000)
    eta = 1.0 * np.isin(hour, [22, 23, 0, 1, 2])
    # Follow-up is shorter by day, which is no effect on the hazard.
    wait, leaves = rng.exponential(np.exp(-eta)), rng.exponential(np.where((hour > 7) & (hour < 15), 0.5, 3))
    y = {
        "continuous": Continuous(rng.normal(eta)),
        "ordinal": Ordinal((rng.random((4000, 1)) > expit([-1, 0, 1] - eta[:, None])).sum(1), tuple("abcd")),
        "survival": Survival(np.minimum(wait, leaves), 1.0 * (wait < leaves)),
    }[kind]
    binner = CyclicalBinner().fit(hour, y)
    assert binner.split_points_.tolist() == [3, 22]
    assert np.ptp(binner.result_.table.effect) == pytest.approx(1, abs=0.2)
    with pytest.raises(InputError, match="binary"):
        CyclicalBinner(output="woe").fit(hour, y)


def test_rescaling_the_weights_changes_nothing():
    x, y = seasonal(range(24), [], 600)
    weights = np.random.default_rng(1).lognormal(size=600)
    one, other = (CyclicalBinner(min_bins=3).fit(x, y, weights * scale) for scale in (1, 1000))
    assert (one.p_value_, one.iv_) == pytest.approx((other.p_value_, other.iv_))


def test_a_column_of_another_name_is_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"hour": rng.integers(0, 24, 400), "month": rng.integers(1, 13, 400)})
    binner = CyclicalBinner(penalty=0.01, permutations=0).fit(frame[["hour"]], rng.integers(0, 2, 400))
    for other in (frame[["month"]], frame.month, polars.from_pandas(frame.month)):
        with pytest.raises(InputError, match="fitted on 'hour', and was given 'month'"):
            binner.transform(other)
    assert (binner.transform(frame.hour.to_numpy()) == binner.transform(frame[["hour"]])).all()
