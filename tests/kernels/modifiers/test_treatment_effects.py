import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from holdsup.kernels.errors import InputError
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.modifiers.effects import estimate_effects
from holdsup.kernels.modifiers.subgroups import subgroups
from holdsup.kernels.modifiers.treatment import Treatment
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature
from holdsup.kernels.targets import Survival


def trial(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(1.0 * (rng.random((rows, 3)) < 0.5), columns=["arm", "sex", "stage"]), rng


def effects_of(frame, y, modifiers=(), horizon=None, **design):
    return estimate_effects(OutcomeModel(Sample.of(frame, y, **design)), 0, modifiers, horizon)


def ends(row, name):
    return row[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)


def test_odds_ratios_and_risk_differences_match_statsmodels():
    frame, rng = trial()
    y = 1 * (rng.random(len(frame)) < expit(frame @ [-0.7, 0.5, 1.2] - 1))
    overall = effects_of(frame, y).overall
    for (_, row), columns in zip(overall.iterrows(), (frame, frame[["arm"]]), strict=True):
        logit = sm.Logit(y, sm.add_constant(columns)).fit(disp=0)
        margins = logit.get_margeff(dummy=True)
        assert ends(row, "effect") == pytest.approx(
            [logit.params.arm, *logit.conf_int().loc["arm"]], abs=0.005
        )
        assert ends(row, "difference") == pytest.approx(
            [margins.margeff[0], *margins.conf_int()[0]], abs=0.001
        )


def test_subgroup_effects_match_a_regression_with_the_product():
    frame, rng = trial()
    y = 100 * (frame.arm * (1 - 2 * frame.sex) + frame.stage + rng.standard_normal(len(frame)))
    found = effects_of(frame, y, [1]).subgroups.set_index("subgroup")
    design = frame.assign(arm=frame.arm * (1 - frame.sex), other=frame.arm * frame.sex)
    ols = sm.OLS(y, sm.add_constant(design)).fit()
    for subgroup, name in (("sex = 0", "arm"), ("sex = 1", "other")):
        expected = [ols.params[name], *ols.conf_int().loc[name]]
        assert ends(found.loc[subgroup], "difference") == pytest.approx(expected, abs=0.5)


def test_survival_has_the_hazard_ratio_of_cox_and_the_true_risks_by_the_horizon():
    frame, rng = trial()
    time, leaves = rng.exponential(np.exp(frame @ [0.6, 0, -1])), rng.exponential(2, len(frame))
    target = Survival(np.minimum(time, leaves), 1.0 * (time <= leaves))
    row = effects_of(frame, target, horizon=0.5).overall.iloc[0]
    cox = sm.PHReg(target.y, frame, status=target.event).fit()
    assert ends(row, "effect") == pytest.approx([cox.params[0], *cox.conf_int()[0]], abs=0.005)
    risks = [np.mean(1 - np.exp(-0.5 * np.exp(frame.stage - shift))) for shift in (0, 0.6)]
    assert [row.reference, row.treated] == pytest.approx(risks, abs=0.03)


def test_copied_rows_in_groups_do_not_narrow_the_interval():
    frame, rng = trial(400)
    y, rows = (frame.arm + rng.standard_normal(400)).to_numpy(), np.repeat(np.arange(400), 4)
    once, copied = effects_of(frame, y), effects_of(frame.iloc[rows], y[rows], groups=rows)
    assert ends(copied.overall.iloc[0], "effect") == pytest.approx(
        ends(once.overall.iloc[0], "effect"), abs=0.01
    )


def test_a_curved_dose_has_the_effect_of_its_stated_contrast_along_a_modifier():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"dose": rng.integers(0, 41, 4000), "age": rng.uniform(20, 80, 4000)})
    y = np.sqrt(frame.dose + 5) * frame.age / 50 + 0.3 * rng.standard_normal(4000)
    effects = effects_of(frame, y, [1])
    high, low = map(float, effects.overall.contrast[0].split(" against "))
    assert [low, high] == np.quantile(frame.dose, [0.25, 0.75]).tolist()
    truth = (np.sqrt(high + 5) - np.sqrt(low + 5)) * effects.curves.value / 50
    assert effects.curves.difference.tolist() == pytest.approx(truth.tolist(), rel=0.08)


def test_an_arm_without_events_in_a_subgroup_has_no_estimate():
    frame, rng = trial(400)
    y = (rng.random(400) < 0.4) & ~((frame.arm == 1) & (frame.sex == 1))
    assert effects_of(frame, 1 * y, [1]).subgroups.effect.isna().tolist() == [False, True]


def test_small_subgroups_are_never_named_and_cuts_are_rounded():
    city = Feature("city", "category", ("Oslo", "Rome", "Vaduz", "Wick"))
    x = np.repeat([0, 1, 2, 3, np.nan], [50, 50, 4, 3, 4])
    assert list(subgroups(city, x)) == ["city = Oslo", "city = Rome", "any other city"]
    income = np.linspace(20_001.37, 80_002.91, 300)
    assert list(subgroups(Feature("pay"), income)) == ["pay ≤ 40000", "40000 < pay ≤ 60000", "pay > 60000"]


@pytest.mark.parametrize("usual", [0, 100])
def test_a_number_that_mostly_has_one_value_still_has_two_sides(usual):
    x = np.r_[np.full(400, usual), np.arange(10.0, 60)]
    assert sorted(rows.sum() for rows in subgroups(Feature("x"), x).values()) == [50, 400]
    (contrast,) = Treatment.of(Feature("x"), x).contrasts
    assert contrast.label == ("35 against 0" if usual == 0 else "100 against 35")


def test_the_reference_is_the_control_arm_and_a_rare_arm_is_not_named():
    arm = Feature("arm", "category", ("Aspirin", "Placebo", "Typo", "Warfarin"))
    treatment = Treatment.of(arm, np.repeat([0, 1, 2, 3, np.nan], [20, 20, 2, 20, 3]))
    assert [own.label for own in treatment.contrasts] == [
        "Aspirin against Placebo",
        "Warfarin against Placebo",
    ]
    assert treatment.known.sum() == 60
    with pytest.raises(InputError, match="'arm' has 1"):
        Treatment.of(arm, np.repeat([0.0, 1], [20, 4]))


def test_a_treatment_that_only_hastens_a_competing_event_lowers_the_cumulative_incidence():
    frame, rng = trial()
    event, other = rng.exponential(1, len(frame)), rng.exponential(1 / (0.5 + 2 * frame.arm))
    target = Survival(np.minimum(event, other), 1.0 * (event < other), competed=1.0 * (event > other))
    row = effects_of(frame, target, horizon=1).overall.iloc[1]
    assert row.effect_low < 0 < row.effect_high
    # Without censoring, the incidence is a plain share of the rows.
    ols = sm.OLS(target.event * (target.y <= 1), sm.add_constant(frame.arm)).fit(cov_type="HC2")
    assert ends(row, "difference") == pytest.approx([ols.params.arm, *ols.conf_int().loc["arm"]], abs=0.01)
