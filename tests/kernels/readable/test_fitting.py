import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from readable import KINDS, SPECS, outcome, sample_of, table
from statsmodels.miscmodels.ordinal_model import OrderedModel

from holdsup.kernels import InputError
from holdsup.kernels.model.codings import by_name
from holdsup.kernels.readable.description import describe
from holdsup.kernels.readable.fitting import ReadableFit
from holdsup.kernels.readable.model import ReadableModel
from holdsup.kernels.readable.plan import Spec
from holdsup.kernels.sample import Sample

LINES = [Spec("line", ("a",)), Spec("line", ("b",))]


def straight(kind, rows=1500):
    X = pd.DataFrame(
        np.random.default_rng(0).normal(size=(rows, 2)) * [1, 500] + [0, 9000], columns=["a", "b"]
    )
    return X, Sample.of(X, outcome(kind, (0.8 * X.a - (X.b - 9000) / 1000).to_numpy()))


def described(sample, specs):
    fitted = ReadableFit.planned(sample, specs)
    return describe(fitted.model(), fitted, specs)


@pytest.mark.parametrize("kind", KINDS)
def test_lines_have_the_coefficients_and_errors_of_statsmodels(kind):
    X, sample = straight(kind)
    y, ours = sample.target.y, described(sample, LINES).coefficients.iloc[1:]
    X = (X - [0, 9000]).to_numpy() / [1, 500]
    theirs = {
        "continuous": lambda: sm.OLS(y, np.c_[X, np.ones(len(X))]).fit(),
        "binary": lambda: sm.Logit(y, np.c_[X, np.ones(len(X))]).fit(disp=False),
        "ordinal": lambda: OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=False),
        "survival": lambda: sm.PHReg(y, X, sample.target.event).fit(),
    }[kind]()
    np.testing.assert_allclose(ours.coefficient * [1, 500], theirs.params[:2], atol=0.003)
    np.testing.assert_allclose(ours.error * [1, 500], theirs.bse[:2], rtol=0.06)


def test_copying_each_row_within_its_group_does_not_narrow_the_errors():
    _, sample = straight("continuous", 400)
    copies = np.repeat(np.arange(400), 9)
    grouped = described(replace(sample.take(copies), groups=copies), LINES).coefficients
    np.testing.assert_allclose(grouped.error[1:], described(sample, LINES).coefficients.error[1:], rtol=0.12)


def test_the_risk_at_a_horizon_is_the_true_one():
    X, sample = straight("survival", 20_000)
    risk = ReadableFit.planned(sample, LINES).model(horizon=0.7).predict(X).risk
    np.testing.assert_allclose(risk, 1 - np.exp(-0.7 * np.exp(0.8 * X.a - (X.b - 9000) / 1000)), atol=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_terms_of_every_form_predicts_as_its_fit_after_saving(kind):
    sample = sample_of(kind)
    fitted = ReadableFit.planned(sample, SPECS)
    model = fitted.model("y")
    assert {term.form for term in model.terms} == {
        "curve",
        "line",
        "levels",
        "bins",
        "steps",
        "square",
        "pair",
        "region",
    }
    assert ReadableModel.from_json(model.to_json()) == model
    expected = model.link.forecast(fitted.fit.eta[:, None]).expected
    np.testing.assert_allclose(
        model.forecast(by_name(sample.X, sample.features), len(sample)).expected, expected, atol=1e-8
    )
    assert np.corrcoef(fitted.fit.eta, table(600)[1])[0, 1] > 0.85


def test_a_missing_value_or_a_new_level_that_training_never_saw_gets_the_average_effect():
    frame = table(600)[0]
    model = ReadableFit.planned(sample_of("continuous"), SPECS[:4]).model()
    unknown = model.predict(frame.assign(age=np.nan, town="Elgin", hour=None)).prediction
    assert unknown.mean() == pytest.approx(model.predict(frame).prediction.mean())


def test_a_pairs_picture_is_what_the_model_adds_for_it():
    sample = sample_of("continuous")
    fitted = ReadableFit.planned(sample, SPECS)
    model = fitted.model()
    picture = next(p for p in describe(model, fitted, SPECS).pictures if p.title == "dose × town")
    cork = model.terms[6].effect({"dose": picture.x, "town": np.full(len(picture.x), 2.0)})[:, 0]
    drawn = picture.effect[picture.lines.index("Cork")]
    assert np.isfinite(drawn).mean() > 0.8
    np.testing.assert_allclose(drawn[np.isfinite(drawn)], cork[np.isfinite(drawn)])


def test_a_kept_category_is_not_shrunk_however_many_levels_it_has():
    arm, y = np.resize(list("abcdefghijklmn"), 1400), np.random.default_rng(0).normal(size=1400)
    sample, means = Sample.of(pd.DataFrame({"arm": arm}), y), pd.Series(y).groupby(arm).mean()
    kept = described(sample, [Spec("line", ("arm",), kept=True)]).coefficients.coefficient[1:]
    np.testing.assert_allclose(kept, means[1:] - means.a, atol=0.005)
    assert described(sample, [Spec("line", ("arm",))]).terms.degrees_of_freedom[0] < 7


@pytest.mark.parametrize("form", ["line", "curve", "square"])
def test_constant_and_empty_columns_add_nothing(form):
    X, sample = straight("binary", 200)
    X = X.assign(same=3.0, empty=np.nan, word="one")
    mains = [Spec(form, (name,)) for name in ("same", "empty", "word")]
    specs = [
        *LINES,
        *mains,
        Spec("surface", ("a", "same")),
        Spec("product", ("a", "word"), (LINES[0], mains[2])),
    ]
    fitted = ReadableFit.planned(Sample.of(X, sample.target), specs)
    model = ReadableModel.from_json(fitted.model().to_json())
    assert len(describe(model, fitted, specs).pictures) == 7
    expected = ReadableFit.planned(sample, LINES).model().predict(X)
    np.testing.assert_allclose(model.predict(X.assign(same=99, empty=5)), expected, atol=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved | {"format": 3}, "format 3"),
        (lambda saved: {"format": 1, "findings": []}, "no saved holdsup model"),
        (lambda saved: saved | {"link": {"kind": "other"}}, "damaged at `link"),
        (lambda saved: saved | {"features": saved["features"][:1]}, "damaged"),
        (lambda saved: saved | {"terms": [saved["terms"][0] | {"coefficients": [[1, 2]]}]}, "damaged"),
    ],
)
def test_a_file_that_is_newer_damaged_or_no_model_is_refused(change, message):
    saved = json.loads(ReadableFit.planned(straight("binary", 100)[1], LINES).model().to_json())
    with pytest.raises(InputError, match=message):
        ReadableModel.from_json(json.dumps(change(saved)))
