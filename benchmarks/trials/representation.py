"""A formula's verdict, given that its pair holds. The stage asks for that too, so this bounds its error rate.

A formula is false when its true share of the pair is under a half. In the hard cases one lies just under.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from planted import KINDS, Scenario, Trial, outcome
from scipy.special import ndtr

from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.representations.audit import FormulaPlan, examine, summarise, without_each_pair
from holdsup.kernels.representations.criteria import Ols
from holdsup.kernels.representations.formulas import usual_formulas
from holdsup.kernels.representations.protocol import Protocol, Refutation
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds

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


def findings(sample: Sample, seed: int) -> list:
    """As the stage has them by default. HSIC is left out, since only the first criterion gives verdicts."""
    plan = FormulaPlan({PAIR: usual_formulas(sample, (0, 1))}, [PAIR])
    folds, protocol = Folds(5, seed), Protocol([Ols()], refutation=Refutation(), seed=seed)
    held_out = np.concatenate([without_each_pair(sample, plan, fold) for fold in folds])
    examined = examine(OutcomeModel(sample), sample, plan, folds.tested(sample), held_out, protocol)
    return summarise(plan, examined, [PAIR], protocol, 0.5).findings


def _trial(case: Case, kind: str, seed: int) -> Trial:
    held = {f.details["name"] for f in findings(draw(case, kind, seed), seed) if f.verdict == "holds"}
    true = {name for name, share in true_shares(case).items() if share >= 0.5}
    return Trial(bool(held - true), "product" in held if "product" in true else None)


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {(name, kind): partial(_trial, case, kind) for name, case in CASES.items() for kind in case.kinds}
