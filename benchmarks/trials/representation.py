"""A formula's verdict, given that its pair holds. The stage asks for that too, so this bounds its error rate.

A formula is false when its true share of the pair is under a half. In the hard cases one lies just under.
It is also false that two hold, or that one holds without naming the true formula among its equals.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import KINDS, Scenario, Trial, outcome
from scipy.special import ndtr

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.representations.audit import FormulaPlan, examine, summarise
from holdsup.kernels.representations.criteria import Ols
from holdsup.kernels.representations.formulas import usual_formulas
from holdsup.kernels.representations.protocol import Protocol, Refutation
from holdsup.kernels.sample import Sample

PAIR = ("a", "b")


@dataclass(frozen=True)
class Case:
    """The pair is `strength` times a mix of a * b and a shape that is orthogonal to it and to main effects.

    share: of the product in the mix. lean: the sign with which the rest adds to the minimum's share.
    """

    share: float
    strength: float = 0.5
    rest: str = "smooth"
    lean: int = -1
    correlation: float = 0.0
    twist: str | None = None
    kinds: tuple[str, ...] = KINDS
    rows: int = 2000


CASES = {
    "no pair, curved and correlated": Case(
        0.0, strength=0.0, correlation=0.8, kinds=("binary", "continuous")
    ),
    "just under half": Case(0.48, strength=0.35),
    "just under half, rough rest": Case(0.48, rest="rough", kinds=("continuous",)),
    "just under half, groups": Case(0.48, twist="groups", kinds=("continuous",)),
    "just under half, weights": Case(0.48, twist="weights", kinds=("continuous",)),
    "just under half, uneven noise": Case(0.48, twist="uneven noise", kinds=("continuous",)),
    "just under half, 12,000 rows": Case(0.48, strength=0.35, kinds=("continuous",), rows=12_000),
    "minimum just under half": Case(0.28, lean=1, kinds=("continuous",)),
    "product": Case(1.0, strength=0.8, kinds=("ordinal", "survival")),
    "product, correlated": Case(1.0, strength=0.9, correlation=0.6, kinds=("binary",)),
}


def _pair(case: Case, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    rest = 1.25 * (a**2 - 1) * (b**2 - 1)
    if case.rest == "rough":
        rest = np.sign(np.abs(a) - np.sqrt(3) / 2) * np.sign(np.abs(b) - np.sqrt(3) / 2)
    return np.sqrt(case.share) * a * b + case.lean * np.sqrt(1 - case.share) * rest


def true_shares(case: Case) -> dict[str, float]:
    """Squared correlations on a grid, once row and column means are out. Features are independent."""
    a, b = np.meshgrid(*[np.sqrt(3) * (np.arange(200) - 99.5) / 100] * 2)
    formulas = {"product": a * b, "ratio": (a + 5) / (b + 5), "inverse ratio": (b + 5) / (a + 5)}
    formulas |= {"log product": np.log(a + 5) * np.log(b + 5)}
    formulas |= {"minimum": np.minimum(a, b), "maximum": np.maximum(a, b)}
    joint = {
        name: (f - f.mean(axis=0) - f.mean(axis=1, keepdims=True)).ravel() for name, f in formulas.items()
    }
    pair = _pair(case, a, b).ravel()
    return {name: bool(case.strength) * np.corrcoef(part, pair)[0, 1] ** 2 for name, part in joint.items()}


def draw(case: Case, kind: str, seed: int) -> Sample:
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    latent, shared, groups = rng.standard_normal((case.rows, 8)), np.zeros(case.rows), None
    if case.twist == "groups":
        groups = np.arange(case.rows) // 10
        latent, shared = (
            0.8 * latent[groups] + 0.6 * rng.standard_normal(latent.shape),
            rng.normal(size=case.rows)[groups],
        )
    latent[:, 1] = case.correlation * latent[:, 0] + np.sqrt(1 - case.correlation**2) * latent[:, 1]
    # Uniform features keep the mix's two parts equally far into the tails.
    a, b, c = (np.sqrt(3) * (2 * ndtr(latent[:, :3]) - 1)).T
    size = 0.3 if case.strength and case.share < 1 else 1.0
    eta = size * (np.tanh(2 * a) + 0.5 * b**2 - 0.4 * c) + case.strength * _pair(case, a, b)
    target = outcome(kind, eta - eta.mean(), shared, latent, Scenario(twist=case.twist), rng)
    weights = rng.lognormal(0, 0.7, case.rows) if case.twist == "weights" else None
    return Sample.of(pd.DataFrame({"a": a + 5, "b": b + 5, "c": c}), target, groups=groups, weights=weights)


def findings(sample: Sample, seed: int, without: Collection[str] = ()) -> list:
    """As the stage has them by default. HSIC is left out, since only the first criterion gives verdicts."""
    plan = FormulaPlan({PAIR: [f for f in usual_formulas(sample, (0, 1)) if f.name not in without]}, [PAIR])
    protocol = Protocol([Ols()], refutation=Refutation(), seed=seed)
    examined = examine(OutcomeModel(sample), plan, protocol)
    return summarise(plan, examined, [PAIR], protocol, 0.5).findings


def _trial(case: Case, kind: str, seed: int) -> Trial:
    true = {name for name, share in true_shares(case).items() if share >= 0.5}
    return _counted(draw(case, kind, seed), seed, true, "product" if case.share == 1 else None)


def _counted(
    sample: Sample, seed: int, true: Collection[str], exact: str | None, without: Collection[str] = ()
) -> Trial:
    """`true` are the formulas with half of the gain, and `exact` the one that made the outcome."""
    held = [finding.details for finding in findings(sample, seed, without) if finding.verdict == "holds"]
    named = {own["name"] for one in held for own in [one, *one["equals"]]}
    false = len(held) > 1 or any(own["name"] not in true for own in held)
    return Trial(false or bool(exact and held and exact not in named), exact in named if exact else None)


def _age_over_bmi(seed: int) -> Trial:
    """Over these ranges the product and both ratios are much alike."""
    rng = np.random.default_rng(seed)
    age, bmi = rng.uniform(20, 80, 2000), rng.normal(27, 4, 2000).clip(16)
    sample = Sample.of(pd.DataFrame({"a": age, "b": bmi}), rng.normal(8 * age / bmi))
    return _counted(sample, seed, ["product", "ratio", "inverse ratio", "log product"], "ratio")


def _log_normal(exact: str | None, seed: int) -> Trial:
    """The pair is the product of the values, or of their logs.

    Of the latter the minimum has 66%, and the product and the ratios 47%. With no `exact` formula, only
    those three are on offer, so that nothing better hides a bound that fails in heavy tails.
    """
    rng = np.random.default_rng(seed)
    u, v = rng.standard_normal((2, 2000))
    a, b = np.exp(0.85 * u), np.exp(0.85 * v)
    sample = Sample.of(
        pd.DataFrame({"a": a, "b": b}), rng.normal(0.3 * a * b if exact == "product" else 0.6 * u * v)
    )
    if exact is None:
        return _counted(sample, seed, [], None, ["log product", "minimum", "maximum"])
    return _counted(sample, seed, [exact, "minimum", "maximum"], exact)


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    found = {(name, kind): partial(_trial, case, kind) for name, case in CASES.items() for kind in case.kinds}
    return found | {
        ("age over BMI", "continuous"): _age_over_bmi,
        ("log-normal, product of logs", "continuous"): partial(_log_normal, "log product"),
        ("log-normal, product and ratios alone", "continuous"): partial(_log_normal, None),
        ("log-normal, product of values", "continuous"): partial(_log_normal, "product"),
    }
