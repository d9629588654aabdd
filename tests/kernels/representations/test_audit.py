import numpy as np
import pandas as pd
import pytest
from learning import KINDS, outcome
from trials.representation import findings, trials

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.representations import Ols, Refutation
from holdsup.kernels.representations.audit import FormulaPlan, examine, summarise
from holdsup.kernels.representations.formulas import Formula
from holdsup.kernels.representations.protocol import Protocol
from holdsup.kernels.representations.share import Share
from holdsup.kernels.sample import Sample

PAIR = ("a", "b")


def product_of(share, kind="continuous", seed=0, holding=(PAIR,), rows=1200, **design):
    """The finding on a * b, when it is `share` of the pair."""
    a, b = np.random.default_rng(seed).uniform(-(3**0.5), 3**0.5, (2, rows))
    eta = 0.3 * a + 0.8 * (share**0.5 * a * b + (1 - share) ** 0.5 * 1.25 * (a**2 - 1) * (b**2 - 1))
    sample = Sample.of(pd.DataFrame({"a": a, "b": b}), outcome(kind, eta, seed), **design)
    plan = FormulaPlan({PAIR: [Formula.parse("a * b")]}, [PAIR])
    protocol = Protocol([Ols()], refutation=Refutation(20, 5))
    examined = examine(OutcomeModel(sample), plan, protocol)
    return summarise(plan, examined, holding, protocol, 0.5).findings[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_true_product_holds_for_every_kind(kind):
    finding = product_of(1.0, kind)
    assert finding.verdict == "holds"
    assert finding.interval[0] >= 0.5
    assert finding.effect > 0.85


def test_a_significant_formula_that_captures_little_is_unsupported_and_looked_real():
    finding = product_of(0.2)
    assert (finding.verdict, finding.details["looked_real"]) == ("unsupported", True)
    assert finding.interval[0] < 0.2 < finding.interval[1] < 0.5


def test_a_share_just_under_the_limit_seldom_holds_and_is_estimated_without_bias():
    found = [product_of(0.48, seed=seed, rows=600) for seed in range(30)]
    assert sum(finding.verdict == "holds" for finding in found) <= 3
    assert np.mean([finding.effect for finding in found]) == pytest.approx(0.48, abs=0.04)


def test_no_formula_holds_for_a_pair_that_does_not():
    assert product_of(1.0, holding=()).verdict == "inconclusive"


def test_a_true_product_holds_with_a_time():
    assert product_of(1.0, time=np.arange(1200)).verdict == "holds"


def test_one_formula_holds_and_names_its_equals_with_their_signs():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 1200))
    best, second, *_ = findings(
        Sample.of(pd.DataFrame({"a": a, "b": b}), rng.normal(3 * np.minimum(a, b))), 0
    )
    assert (best.details["name"], best.details["sign"], best.verdict) == ("minimum", 1, "holds")
    assert best.details["equals"] == [{"name": "maximum", "formula": "max(a, b)", "sign": -1}]
    assert "cannot tell it from max(a, b) (which lowers it)" in best.reason
    assert (second.verdict, second.details["status"]) == ("inconclusive", "outdone")


@pytest.mark.parametrize(
    "name", ["age over BMI", "log-normal, product of logs", "log-normal, product of values"]
)
def test_the_formula_that_made_the_outcome_holds_alone_or_is_named(name):
    assert trials(None)[name, "continuous"](0) == (False, True)


def test_heavy_tails_do_not_flatter_a_formula():
    trial = trials(None)["log-normal, product and ratios alone", "continuous"]
    assert sum(trial(seed).false for seed in range(10)) <= 1


def test_two_losses_are_no_share():
    share = Share(-0.1, -1.0, 1e-4, 1e-4, 0.0)
    assert share.p_value(0.5) > 0.5
    assert share.interval(0.05)[0] == 0
