from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from readable import outcome, sample_of, table

from holdsup.kernels.readable.description import describe
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.plan import Advice
from holdsup.kernels.sample import Sample

HELD = Advice(pairs=(("dose", "town"),))


def described(sample, advice=None, **limits):
    fitted = ReadableFit.chosen(sample, Limits(**limits), advice)
    return fitted.model(), describe(fitted.model(), fitted, advice or Advice())


def trial(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"arm": rng.choice(["old", "new"], rows, p=[0.6, 0.4]), "age": rng.integers(4, 9, rows) * 10}
    )
    return X, Sample.of(X, outcome("binary", (0.7 * (X.arm == "new") + (X.age - 60) / 20).to_numpy()))


def test_the_ratios_of_plain_terms_are_those_of_statsmodels():
    X, sample = trial(1500)
    ours = described(sample, keep=("arm", "age"), only_holding=True)[1].ratios.set_index("feature")
    assert ours.loc[["arm", "age"], ["value", "against"]].to_numpy().tolist() == [
        ["new", "old"],
        ["70", "50"],
    ]
    theirs = sm.Logit(sample.target.y, np.c_[X.arm == "new", X.age / 20, np.ones(1500)]).fit(disp=False)
    np.testing.assert_allclose(ours.loc[["arm", "age"], ["low", "high"]], theirs.conf_int()[:2], atol=0.01)
    assert np.log(ours.p_value["arm"]) == pytest.approx(np.log(theirs.pvalues[0]), rel=0.05)


def test_copying_each_row_within_its_group_does_not_narrow_the_intervals():
    sample, copies = trial(400)[1], np.repeat(np.arange(400), 9)
    once, again = (
        described(own, keep=("arm", "age"), only_holding=True)[1].ratios.eval("high - low")
        for own in (sample, replace(sample.take(copies), groups=copies))
    )
    np.testing.assert_allclose(again, once, rtol=0.12)


def test_each_ratio_is_what_the_whole_model_does_and_one_in_a_pair_says_where():
    model, description = described(sample_of("binary", 1500), HELD)
    reference = dict(description.reference.to_numpy())

    def log_odds(changes):
        row = {name: None if value == "missing" else value for name, value in (reference | changes).items()}
        return model.predict(pd.DataFrame([row])).log_odds[0]

    assert description.baseline == pytest.approx(1 / (1 + np.exp(-log_odds({}))))
    for row in description.ratios.itertuples():
        assert bool(row.where) == (row.feature in ("dose", "town"))
        place = dict([row.where.split(" = ")]) if row.where else {}
        assert row.difference == pytest.approx(
            log_odds(place | {row.feature: row.value}) - log_odds(place | {row.feature: row.against})
        )
    # The quartiles of age are level with each other, on either side of its lowest point.
    assert (description.ratios.query("feature == 'age'").low > 0.5).tolist() == [False, True, True]
    assert {*description.coefficients.query("term == 'dose'").read_with} == {"dose × town"}


def test_a_feature_in_a_pair_is_only_drawn_with_its_partner_as_the_model_has_it():
    model, description = described(sample_of("continuous"), HELD)
    pictures = {picture.title: picture for picture in description.pictures}
    assert not pictures.keys() & {"dose", "town"}
    picture = pictures["dose × town"]
    rows = table(1)[0].loc[[0] * len(picture.x)].assign(dose=picture.x)
    left = [
        model.predict(rows.assign(town=town)).prediction - own
        for town, own in zip(picture.lines, picture.effect, strict=True)
    ]
    assert np.isfinite(left).mean() > 0.8
    assert np.nanstd(left) < 1e-9
