import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.recommend.confirm import confirm
from holdsup.kernels.recommend.exclusions import confirm_exclusions
from holdsup.kernels.recommend.verdicts import exclusion_findings
from holdsup.kernels.sample import Sample

FORMS = {
    "flag": lambda rare, x: 1.0 * rare,
    "level": lambda rare, x: np.where(rare, "rare", np.where(x > 0, "p", "q")),
    "missing": lambda rare, x: np.where(rare, np.nan, x),
    "amount": lambda rare, x: rare * np.exp(x),
    "count": lambda rare, x: np.where(rare, 2, x > 0),
}


def status(form, share, seed=0, rows=6000):
    """Of a feature without an effect, which sets a `share` of the rows apart."""
    rng = np.random.default_rng(seed)
    a, x = rng.standard_normal((2, rows))
    frame = pd.DataFrame({"a": a, "b": FORMS[form](rng.random(rows) < share, x)})
    sample = Sample.of(frame, rng.random(rows) < expit(1.5 * a))
    return confirm_exclusions(OutcomeModel(sample), 0.05, 0.05)[1].status


@pytest.mark.parametrize("form", FORMS)
def test_a_rare_level_is_dropped_only_where_its_own_effect_is_bounded(form):
    assert {status(form, 0.002, seed) for seed in range(3)} - {"hinted"} == {"no information"}
    assert "passes" in {status(form, 0.04, seed) for seed in range(3)}


def test_no_information_is_no_proof():
    rng, time = np.random.default_rng(0), np.arange(2000)
    frame = pd.DataFrame({"a": rng.normal(size=2000), "late": time >= 1880, "empty": np.nan, "same": 1.0})
    found = confirm(Sample.of(frame, rng.normal(2 * frame.a), time=time), [])
    findings = {f.features[0]: f for f in exclusion_findings(found, [], [])}
    for name, why in {"late": "only a few of the", "empty": "no value", "same": "same value"}.items():
        assert (findings[name].verdict, findings[name].p_value) == ("inconclusive", None)
        assert why in findings[name].reason


def test_the_demo_drops_its_noise():
    loans = credit_portfolio()
    table = confirm(Sample.of(loans.drop(columns="default"), loans.default), [(0, 1)]).exclusions
    assert (
        {"tenure", "month"}
        <= set(table.feature[table.status == "passes"])
        <= {"tenure", "month", "loan_amount"}
    )
