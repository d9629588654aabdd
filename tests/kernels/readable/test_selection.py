import numpy as np
import pandas as pd
import pytest
from readable import KINDS, outcome

from holdsup.kernels.findings import Finding
from holdsup.kernels.learners import Learner
from holdsup.kernels.readable import advice, boosting, grades
from holdsup.kernels.readable.fitting import ReadableFit
from holdsup.kernels.readable.plan import Advice, Spec
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds
from holdsup.kernels.targets import Ordinal


def normal(rows, names="abc"):
    return pd.DataFrame(np.random.default_rng(3).normal(size=(rows, len(names))), columns=list(names))


def lines(names="abc"):
    return [Spec("line", (name,)) for name in names]


def test_only_what_holds_is_advice():
    findings = [
        Finding("nonlinearity", ("a",), "holds", ""),
        Finding("nonlinearity", ("b",), "unsupported", ""),
        Finding("nonlinearity", ("c",), "inconclusive", ""),
        Finding("exclusion", ("d",), "inconclusive", ""),
        Finding("interaction", ("a", "b"), "holds", ""),
        Finding("interaction", ("a", "c"), "holds", ""),
        Finding("interaction", ("b", "c"), "inconclusive", "", details={"status": "ambiguous"}),
    ]
    assert advice.advice_from(findings) == Advice((), ("a",), (("a", "b"), ("a", "c")))


def test_the_verdicts_can_be_reached_afresh():
    X = normal(1000, "abcde")
    sample = Sample.of(X, outcome("continuous", (2 * X.a * X.b + X.c**2).to_numpy()))
    found = advice.advice_on(sample, 0.05, 0.05, ("e",))
    assert (found.exclusion, found.nonlinear, found.pairs[0]) == (("d",), ("c",), ("a", "b"))
    assert advice.advice_on(sample, 0.05, None, ()) == Advice(pairs=found.pairs)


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
    table = grades.inner_choice(ReadableFit.planned(sample, lines()), ["logistic"]).set_index("form")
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
