import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from holdsup.kernels.inference.status import Status
from holdsup.kernels.modifiers.screen import screen_modifiers
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample


def trial(rows=1000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 4)), columns=["arm", "age", "weight", "noise"])
    frame = frame.assign(arm=1.0 * (frame.arm > 0), weight=0.7 * frame.age + 0.7 * frame.weight)
    return frame, rng.standard_normal(rows)


def evidence(frame, y, modifiers):
    return screen_modifiers(screen(Sample.of(frame, y), 0.05)[0], 0, modifiers, 0.05)


def test_a_modifier_holds_and_explains_a_feature_that_only_correlates_with_it():
    frame, noise = trial()
    found = evidence(frame, frame.arm * frame.age + noise, [1, 2, 3])
    assert [own.status for own in found.values()] == [Status.PASSES, Status.EXPLAINED, Status.ABSENT]
    assert found[2].rival == (0, 1)


def test_a_modifier_that_was_not_asked_about_still_explains_one_that_was():
    frame, noise = trial()
    assert evidence(frame, 0.5 * frame.arm * frame.age + noise, [2])[2].status.verdict != "holds"


def test_one_question_gets_the_whole_of_alpha():
    frame, noise = trial()
    design = sm.add_constant(frame.assign(product=frame.arm * frame.noise))
    null = sm.OLS(noise, design).fit()
    y = noise + design["product"] * (2.3 * null.bse["product"] - null.params["product"])
    one, three = evidence(frame, y, [3])[3], evidence(frame, y, [1, 2, 3])[3]
    assert (one.status, three.status) == (Status.PASSES, Status.ABSENT)
    assert three.p_adjusted == pytest.approx(3 * one.p_adjusted, rel=0.01)


def test_a_curve_in_a_confounder_is_no_modifier():
    frame, noise = trial()
    frame["arm"] = 1.0 * (frame.age + frame.pop("noise") > 0)
    y = frame.age**2 + noise
    naive = sm.OLS(y, sm.add_constant(frame.assign(product=frame.arm * frame.age))).fit()
    assert naive.pvalues["product"] < 1e-10
    assert {own.status for own in evidence(frame, y, [1, 2]).values()} == {Status.ABSENT}


def test_rows_without_a_treatment_cannot_make_a_modifier():
    frame, noise = trial()
    frame.loc[:199, "arm"] = np.nan
    assert evidence(frame, frame.arm.isna() * frame.noise + noise, [3])[3].status is Status.ABSENT
