"""Tables whose truth is known, for counting false and missed verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import binomtest

from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous, Ordinal, Survival, Target

KINDS = ("binary", "continuous", "ordinal", "survival")
NAMES = list("abcdefgh")
# Methods are developed on seeds below 1,000.
FIRST_SEED = 10_000


class Trial(NamedTuple):
    """Whether anything false held, and whether the planted truth held (None when nothing was planted)."""

    false: bool
    found: bool | None = None


@dataclass(frozen=True)
class Scenario:
    """Eight features, neighbours correlated. a, c, e and f have main effects; a pair joins b and f.

    real: a file in the data folder whose columns are used in place of simulated ones.
    spare: further features without an effect, each of which correlates 0.6 with one of the eight.
    own_slopes: the spread between groups of an effect of b times f and one of b squared. Their means are 0.
    """

    rows: int = 2000
    correlation: float = 0.8
    mains: str = "smooth"
    pair: str | None = None
    strength: float = 1.0
    noise: float = 1.0
    twist: str | None = None
    real: str | None = None
    spare: int = 0
    group_rows: int = 20
    own_slopes: float = 0.0
    kinds: tuple[str, ...] = KINDS


@dataclass(frozen=True)
class Planted:
    """`used` features are in the truth, and `curved` ones are not linear in it."""

    sample: Sample
    pairs: set[tuple[str, str]] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    curved: set[str] = field(default_factory=set)


SCENARIOS = {
    "linear": Scenario(mains="linear"),
    "independent": Scenario(correlation=0.0),
    "smooth": Scenario(),
    "stepped": Scenario(mains="stepped", noise=0.1),
    "wave": Scenario(mains="wave", noise=0.1),
    "heavy tails": Scenario(twist="heavy tails"),
    "uneven noise": Scenario(twist="uneven noise", kinds=("continuous",)),
    "rare events": Scenario(rows=3000, twist="rare events", kinds=("binary", "survival")),
    "many levels": Scenario(twist="many levels"),
    "missing": Scenario(twist="missing"),
    "groups": Scenario(twist="groups"),
    "35 groups": Scenario(twist="groups", group_rows=58),
    "15 groups": Scenario(twist="groups", group_rows=134),
    "15 groups, own slopes": Scenario(twist="groups", group_rows=134, own_slopes=0.5, kinds=("continuous",)),
    "time": Scenario(twist="time"),
    "weights": Scenario(twist="weights"),
    "categorical": Scenario(twist="categorical"),
    "not proportional": Scenario(twist="not proportional", kinds=("ordinal", "survival")),
    "small": Scenario(rows=300),
    "large": Scenario(rows=20_000, kinds=("binary", "continuous")),
    "product": Scenario(pair="product", strength=0.6),
    "weak product": Scenario(pair="product", strength=0.2),
    "corner": Scenario(pair="corner", strength=2.5, noise=0.3),
    "xor": Scenario(pair="xor", strength=0.8),
    "number x category": Scenario(pair="by level", strength=0.7),
    "twins": Scenario(pair="product", strength=0.6, correlation=0.3, twist="twins"),
    "wide": Scenario(rows=1000, pair="product", strength=0.6, spare=36),
    "bike features": Scenario(real="hour.csv", pair="product", strength=0.6, kinds=("continuous", "ordinal")),
    "credit features": Scenario(
        real="UCI_Credit_Card.csv", pair="product", strength=0.6, kinds=("binary", "survival")
    ),
}

# The scenarios and kinds of target on which whole audits and the peers run.
COMPARED = [
    *((name, "binary") for name in ("smooth", "product", "corner", "xor", "number x category")),
    ("credit features", "binary"),
    *((name, "continuous") for name in ("stepped", "weak product", "twins", "bike features")),
    *((name, kind) for kind in ("ordinal", "survival") for name in ("not proportional", "product")),
]

_REAL_COLUMNS = {
    "hour.csv": ["atemp", "hr", "temp", "mnth", "weathersit", "hum", "windspeed", "workingday"],
    "UCI_Credit_Card.csv": ["PAY_2", "PAY_0", "BILL_AMT1", "BILL_AMT2", "AGE", "LIMIT_BAL", "PAY_3", "SEX"],
}
_MAINS: dict[str, Callable[..., np.ndarray]] = {
    "linear": lambda a, c, e, f: 0.6 * a - 0.5 * c + 0.4 * e + 0.3 * f,
    "smooth": lambda a, c, e, f: np.tanh(1.5 * a) + 0.35 * (c**2 - 1) - 0.7 * np.abs(e) + 0.3 * f,
    "stepped": lambda a, c, e, f: 1.5 * (a > 0.3) - 1.2 * (c > -0.8) + 0.5 * np.floor(e) + 1.5 * (f > 1.5),
    "wave": lambda a, c, e, f: np.sin(3 * a) + 0.7 * np.cos(4 * c) + 0.5 * np.sin(2 * e) + 0.3 * f,
}
_PAIRS: dict[str, Callable[..., np.ndarray]] = {
    "product": lambda b, f: b * f,
    "corner": lambda b, f: 1.0 * ((b > 0.4) & (f > 0.2)),
    "xor": lambda b, f: np.sign(b) * np.sign(f),
    "by level": lambda b, f: b * np.array([1.0, -1.0, 0.5, -0.5])[_levels(f, 4)],
}


def share(hits: Sequence[bool]) -> str:
    """A percentage with its 95% Wilson interval."""
    if not len(hits):
        return ""
    low, high = binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits) / len(hits):.1%} ({100 * low:.0f}–{100 * high:.0f})"


def plant(scenario: Scenario, kind: str, seed: int, data: Path | None = None) -> Planted:
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    rows, twist = scenario.rows, scenario.twist
    latent, shared = _correlated(rng, rows, scenario.correlation), np.zeros(rows)
    groups = time = weights = None
    if twist == "groups":
        groups = np.arange(rows) // scenario.group_rows
        latent = 0.9 * _correlated(rng, rows, scenario.correlation)[groups] + 0.44 * latent
        shared = rng.standard_normal(rows)[groups]
    if twist == "time":
        time = np.arange(rows)
        latent = 0.9 * _drifting(_correlated(rng, rows, scenario.correlation)) + 0.44 * latent
        shared = _drifting(rng.standard_normal((rows, 1)))[:, 0]
    if twist == "twins":
        latent[:, 0] = 0.99 * latent[:, 1] + 0.141 * rng.standard_normal(rows)
    if twist == "weights":
        weights = rng.lognormal(0.4 * latent[:, 0], 0.7)
    frame = pd.DataFrame(latent, columns=NAMES)
    if scenario.real:
        assert data is not None
        frame = pd.read_csv(data / scenario.real)[_REAL_COLUMNS[scenario.real]].set_axis(NAMES, axis=1)
        frame = frame.sample(rows, random_state=rng, ignore_index=True)
        latent = ((frame - frame.mean()) / frame.std()).clip(-3, 3).to_numpy()
    frame, truth, extra = _twisted(frame, latent, twist, rng)
    eta = _MAINS[scenario.mains](*truth[:, [0, 2, 4, 5]].T) + extra
    used, curved = set("acef"), set() if scenario.mains == "linear" else set("acef")
    if scenario.mains in ("smooth", "wave") and twist not in ("heavy tails", "missing") and not scenario.real:
        curved.remove("f")
    if scenario.pair:
        eta = eta + scenario.strength * _PAIRS[scenario.pair](truth[:, 1], truth[:, 5])
        used.add("b")
        curved |= {"b", "f"} if scenario.pair in ("corner", "xor") else {"b"} if scenario.real else set()
        if scenario.pair == "by level":
            frame["f"] = pd.Categorical(_levels(truth[:, 5], 4))
            eta = eta - 0.3 * truth[:, 5]
    if scenario.own_slopes:
        slopes, (b, f) = rng.normal(0, scenario.own_slopes, (2, rows))[:, groups], truth[:, [1, 5]].T
        eta = eta + slopes[0] * b * f + slopes[1] * b**2
    target = outcome(kind, eta - eta.mean(), shared, latent, scenario, rng)
    for k in range(scenario.spare):
        frame[f"x{k}"] = 0.6 * latent[:, k % 8] + 0.8 * rng.standard_normal(rows)
    sample = Sample.of(frame, target, groups=groups, weights=weights, time=time)
    pairs = {("b", "f")} if scenario.pair else set()
    return Planted(sample, pairs, used | ({"g"} if twist == "many levels" else set()), curved)


def _correlated(rng: np.random.Generator, rows: int, correlation: float) -> np.ndarray:
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    return rng.standard_normal((rows, 8)) @ np.linalg.cholesky(correlation**lags).T


def _drifting(shocks: np.ndarray) -> np.ndarray:
    """Each row keeps 0.9 of the one before."""
    values = shocks.copy()
    for row in range(1, len(values)):
        values[row] = 0.9 * values[row - 1] + 0.436 * shocks[row]
    return values


def _levels(x: np.ndarray, count: int) -> np.ndarray:
    return np.minimum(ndtr(x) * count, count - 1).astype(int)


def _twisted(
    frame: pd.DataFrame, latent: np.ndarray, twist: str | None, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | float]:
    """The columns as observed, the values that the truth is a function of, and any further main effect."""
    if twist == "heavy tails":
        frame = np.exp(1.2 * frame)
        return frame, latent, 0.15 * frame["a"].to_numpy()
    if twist == "many levels":
        level = _levels(latent[:, 6], 60)
        frame["g"], frame["h"] = pd.Categorical(level), pd.Categorical(rng.zipf(1.5, len(frame)) % 100)
        return frame, latent, rng.normal(0, 0.7, 60)[level]
    if twist == "missing":
        gaps = rng.random(latent.shape) < expit(latent[:, [3]] - 1.5) * [1, 1, 1, 0, 0, 1, 0, 1]
        return frame.mask(gaps), np.where(gaps, 0.8, latent), 0.0
    if twist == "categorical":
        levels = np.column_stack([_levels(latent[:, j], k) for j, k in enumerate([3, 2, 4, 6, 3, 5, 2, 8])])
        return (
            pd.DataFrame(levels, columns=NAMES).astype("category"),
            (levels - levels.mean(0)) / levels.std(0),
            0.0,
        )
    return frame, latent, 0.0


def outcome(
    kind: str,
    eta: np.ndarray,
    shared: np.ndarray,
    latent: np.ndarray,
    scenario: Scenario,
    rng: np.random.Generator,
) -> Target:
    """Dependence enters through a copula, so that each row's own law follows eta exactly."""
    rows, twist = len(eta), scenario.twist
    normal = rng.standard_normal(rows)
    if shared.any():
        normal = 0.7 * shared + np.sqrt(1 - 0.7**2) * normal
    uniform = ndtr(normal)
    # Under "not proportional" these features act one way early or low, and the other way late or high.
    shift = (twist == "not proportional") * (np.tanh(latent[:, 1]) + np.tanh(latent[:, 5]))
    if kind == "continuous":
        spread = np.exp(0.7 * latent[:, 1]) if twist == "uneven noise" else 1.0
        return Continuous(eta + scenario.noise * spread * normal)
    if kind == "binary":
        return Binary(1.0 * (uniform > expit((3.8 if twist == "rare events" else 1.0) - eta)))
    if kind == "ordinal":
        cuts = np.array([-2.0, -0.7, 0.7, 2.0]) * (1 + 0.4 * shift[:, None]) - 0.5 * shift[:, None]
        return Ordinal((uniform[:, None] > expit(cuts - eta[:, None])).sum(axis=1), tuple("12345"))
    wait, early, late = -np.log(uniform), np.exp(eta + 0.8 * shift), np.exp(eta - 0.4 * shift)
    time = np.where(wait < 0.4 * early, wait / early, 0.4 + (wait - 0.4 * early) / late)
    leaves = rng.exponential(0.022 if twist == "rare events" else 2.0, rows)
    ended = np.minimum(time, leaves)
    return Survival(np.ceil(ended / np.median(ended) * 100), 1.0 * (time <= leaves))
