import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome

from holdsup.kernels.findings import Finding
from holdsup.kernels.learners import Learner
from holdsup.kernels.readable import advice, boosting, grades, selection
from holdsup.kernels.readable.advice import Offer
from holdsup.kernels.readable.fitting import ReadableFit
from holdsup.kernels.readable.plan import Spec
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds
from holdsup.kernels.targets import Ordinal


def normal(rows, names="abc"):
    return pd.DataFrame(np.random.default_rng(3).normal(size=(rows, len(names))), columns=list(names))


def lines(names="abc"):
    return [Spec("line", (name,)) for name in names]


def across_folds(sample, work):
    return sample.take(Folds(3, 0).tested(sample)), [work(fold) for fold in Folds(3, 0)]


def accepted(sample, specs, offers):
    tested, losses = across_folds(sample, lambda fold: selection.fold_losses(sample, fold, specs, offers))
    return [decision.accepted for decision in selection.decide(tested, np.concatenate(losses), offers)]


@pytest.mark.parametrize("kind", KINDS)
def test_the_folds_accept_a_real_curve_and_decline_a_needless_one(kind):
    X = normal(900)
    sample = Sample.of(X, outcome(kind, (X.a + np.abs(X.b)).to_numpy()))
    assert accepted(sample, lines(), [Offer(Spec("curve", (name,))) for name in "ba"]) == [True, False]


def test_of_two_look_alike_pairs_only_one_is_accepted():
    X = normal(1500).assign(c=lambda X: X.b + 0.01 * X.c)
    sample = Sample.of(X, outcome("continuous", np.tanh(X.a * X.b).to_numpy()))
    assert accepted(sample, lines(), [Offer(Spec("surface", ("a", name))) for name in "bc"]) == [True, False]


def test_bins_replace_a_curve_only_where_they_do_no_harm():
    hour = np.resize(np.arange(24), 1500)
    curve, bins = [Spec("curve", ("hour",))], Offer(Spec("bins", ("hour",), starts=(6, 18), period=24), True)
    for eta, expected in (
        (2.0 * ((hour >= 6) & (hour < 18)), True),
        (3 * np.cos(hour / 24 * 2 * np.pi), False),
    ):
        assert accepted(
            Sample.of(pd.DataFrame({"hour": hour}), outcome("continuous", eta)), curve, [bins]
        ) == [expected]


def test_only_what_holds_is_advice_and_only_what_is_in_doubt_is_offered():
    sample = Sample.of(normal(50, "abcd"), np.arange(50.0))
    findings = [
        Finding("nonlinearity", ("a",), "holds", ""),
        Finding("nonlinearity", ("b",), "unsupported", ""),
        Finding("nonlinearity", ("c",), "inconclusive", ""),
        Finding("exclusion", ("d",), "inconclusive", ""),
        Finding("interaction", ("a", "b"), "holds", ""),
        Finding("interaction", ("a", "c"), "holds", ""),
        Finding("interaction", ("b", "c"), "inconclusive", "", details={"status": "ambiguous"}),
        Finding("interaction", ("b", "d"), "inconclusive", "", details={"status": "explained"}),
        Finding("interaction", ("c", "d"), "unsupported", "", details={"status": "absent"}),
    ]
    held = advice.advice_from(findings, 1)
    assert (held.exclusion, held.nonlinear, held.pairs) == ((), ("a",), (("a", "b"),))
    specs = [Spec("curve", ("a",)), *lines("bcd")]
    assert [o.spec.features for o in advice.curve_offers(findings, specs, sample, "spline")] == [
        ("c",),
        ("d",),
    ]
    assert [o.spec.features for o in advice.further_offers(findings, specs, sample, 5)] == [("b", "c")]
    assert not advice.further_offers(findings, specs, sample, 0)


@pytest.mark.parametrize(("proportional", "cumulative"), [(True, True), (False, False)])
def test_a_decomposition_is_chosen_when_a_feature_acts_differently_between_grades(proportional, cumulative):
    X, rng = normal(1500), np.random.default_rng(0)
    noise = rng.logistic(size=(2, len(X)))
    y = (
        np.digitize(X.a + X.b + noise[0], [-1, 1])
        if proportional
        else (X.a + noise[0] > -1) * (1 + (X.b + noise[1] > 0))
    )
    sample = Sample.of(X, Ordinal(np.asarray(y), ("low", "middle", "high")))
    tested, scores = across_folds(
        sample, lambda fold: grades.fold_scores(sample, fold, lines(), ["logistic"], 0)
    )
    table = grades.choose(tested, pd.concat(scores)).set_index("form")
    assert table.chosen.sum() == 1
    assert table.chosen[grades.CUMULATIVE] == cumulative
    assert table.inner_rps["continuation-ratio"] < table.inner_rps["continuation-ratio (logistic)"] + 0.002


def test_every_form_gives_a_distribution_when_grades_are_absent_or_rare():
    X = normal(300)
    y = np.r_[5, np.where(X.a[1:] + X.b[1:] > 0, 3, 1)]
    sample = Sample.of(X, Ordinal(y, tuple("abcdefg")))
    for model in grades.forms(ReadableFit.planned(sample, lines())).values():
        chances = model.from_json(model.to_json()).predict(X).filter(like="probability").to_numpy()
        assert (chances > 0).all()
        np.testing.assert_allclose(chances[:, 1::2].sum(axis=1), 1, atol=1e-5)
        assert (chances.argmax(axis=1) == y).mean() > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_early_stopping_reports_the_booster_that_a_plain_fit_gives_and_beats_running_on(kind):
    X = normal(450)
    sample = Sample.of(X, outcome(kind, (X.a * X.b + X.c).to_numpy()))
    split, learner = Folds(3, 0).splits(sample)[0], boosting.candidates("quick")[0]
    stopped = boosting.stopped_trial(sample, split, learner, 0)
    plain = boosting.plain_trial(
        sample, split, Learner("lightgbm", learner.params | {"num_iterations": stopped.trees}), 0
    )
    np.testing.assert_allclose(stopped.eta, plain.eta, atol=1e-4)
    assert stopped.loss < boosting.plain_trial(sample, split, learner, 0).loss
