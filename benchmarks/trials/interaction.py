"""The conditional test, which gives pairs their verdicts."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from planted import KINDS as ALL_KINDS
from planted import NAMES, SCENARIOS, Planted, Scenario, Trial, outcome, plant
from scipy.special import ndtr

from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival, Target

# Each scenario runs for the kinds of target that it is hardest on.
KINDS = {
    "smooth": "binary continuous ordinal survival",
    "stepped": "continuous ordinal",
    "wave": "continuous",
    "heavy tails": "binary continuous",
    "uneven noise": "continuous",
    "rare events": "binary survival",
    "many levels": "binary",
    "missing": "binary continuous",
    "groups": "binary continuous survival",
    "15 groups": "binary",
    "35 groups": "binary continuous ordinal",
    "15 groups, own slopes": "continuous",
    "time": "continuous",
    "weights": "binary continuous",
    "categorical": "binary ordinal",
    "not proportional": "ordinal survival",
    "small": "binary continuous ordinal survival",
    "large": "continuous",
    "product": "binary continuous survival",
    "weak product": "continuous",
    "corner": "binary continuous",
    "xor": "binary ordinal",
    "number x category": "binary",
    "twins": "continuous",
    "wide": "continuous",
    "bike features": "continuous",
    "credit features": "binary",
}


Rng = np.random.Generator


def _features(rng: Rng, rows: int, correlation: float = 0.5) -> pd.DataFrame:
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    return pd.DataFrame(
        rng.standard_normal((rows, 8)) @ np.linalg.cholesky(correlation**lags).T, columns=NAMES
    )


def _mains(X: pd.DataFrame) -> np.ndarray:
    """Of c, e and f, which leaves a and b to each table."""
    return np.array(0.35 * (X.c**2 - 1) - 0.7 * X.e.abs() + 0.3 * X.f)


def _drawn(kind: str, eta: np.ndarray | pd.Series, rng: Rng) -> Target:
    centred, none = np.asarray(eta - eta.mean()), np.zeros((len(eta), 8))
    return outcome(kind, centred, none[:, 0], none, Scenario(), rng)


def _pair(strength: float, a: str = "b", b: str = "f") -> set[tuple[str, str]]:
    return {(a, b)} if strength else set()


def _yearly(rng: Rng, kind: str, strength: float = 0.0) -> Planted:
    """Hazards are proportional, but only the year of an event is known."""
    X = _features(rng, 2500, 0.3)
    eta = 0.9 * X.a - 0.75 * X.c + 0.6 * X.e + 0.45 * X.f + strength * X.b * X.f
    year, leaves = np.ceil(rng.exponential(4 * np.exp(-eta))), np.minimum(rng.geometric(0.1, len(X)), 5)
    return Planted(Sample.of(X, Survival(np.minimum(year, leaves), 1.0 * (year <= leaves))), _pair(strength))


def _renewals(rng: Rng, kind: str) -> Planted:
    """Months on book, of which each twelfth is apart, beside the year on book."""
    X = _features(rng, 3000)
    X["a"] = rng.integers(1, 61, len(X))
    X["b"] = (X.a - 1) // 12
    return Planted(Sample.of(X, _drawn(kind, _mains(X) + 2 * (X.a % 12 == 0), rng)))


def _codes(rng: Rng, kind: str) -> Planted:
    """Two counts from a bureau, which share three special codes that nobody declared."""
    X = _features(rng, 5000, 0.8)
    rank = ndtr(0.6 * X.d + 0.8 * rng.standard_normal(len(X)))
    X[["a", "b"]] = np.exp(X[["a", "b"]] + 3).round()
    own = np.tanh(1.5 * (np.log1p(X.a) - 3))
    for code, low, effect in ((-9, 0.0, 1.5), (-8, 0.04, -1.0), (99999, 0.95, 1.0)):
        coded = (rank > low) & (rank < low + 0.04)
        X.loc[coded, ["a", "b"]], own[coded] = code, effect
    return Planted(Sample.of(X, _drawn(kind, _mains(X) + own, rng)))


def _districts(rng: Rng, kind: str) -> Planted:
    """200 districts, whose effects b follows, among 40 categories of two levels."""
    X, shares, effects = _features(rng, 4000), 1 / np.arange(30, 230), rng.standard_normal(200)
    district = rng.choice(200, len(X), p=shares / shares.sum())
    X["a"], X["b"] = pd.Categorical(district), 0.8 * effects[district] + 0.6 * X.b
    X = X.join(pd.DataFrame(rng.integers(0, 2, (len(X), 40))).add_prefix("flag").astype("category"))
    return Planted(Sample.of(X, _drawn(kind, _mains(X) + 0.7 * effects[district], rng)))


def _panel(rng: Rng, kind: str, strength: float = 0.0) -> Planted:
    """100 borrowers in 60 months. Features and noise each have a part of the borrower and of the month."""
    group, month = np.divmod(np.arange(6000), 60)
    own, by_group, by_month = (_features(rng, rows, 0.3) for rows in (6000, 100, 60))
    X = 0.4 * own + 0.65 * (by_group.to_numpy()[group] + by_month.to_numpy()[month])
    shared = rng.standard_normal(100)[group] + rng.standard_normal(60)[month]
    eta = _mains(X) + strength * X.b * X.f + shared
    return Planted(Sample.of(X, _drawn(kind, eta, rng), groups=group, time=month), _pair(strength))


def _economy(rng: Rng, kind: str, drift: float = 0.0, strength: float = 0.0) -> Planted:
    """72 months. f, g and h describe the economy, and the slope of b wanders independently of them."""
    X, month, series = _features(rng, 6000), rng.integers(0, 72, 6000), rng.standard_normal((72, 5))
    kept = np.array([0.95, 0.95, 0.95, 0.9, 0.9])
    for now in range(1, 72):
        series[now] = kept * series[now - 1] + np.sqrt(1 - kept**2) * series[now]
    X[["f", "g", "h"]], (level, slope) = series[month, :3], series[month, 3:].T
    eta = _mains(X) + 0.5 * level + (0.5 + drift * slope + strength * X.f) * X.b
    return Planted(Sample.of(X, _drawn(kind, eta, rng), time=month), _pair(strength))


def _case_control(rng: Rng, kind: str) -> Planted:
    """Every row with the rare event and as many without, which weigh for all the others."""
    X = _features(rng, 100_000)
    event = rng.logistic(size=len(X)) < 0.9 * X.a - 0.75 * X.c + 0.6 * X.e + 0.45 * X.f - 5.3
    rows = np.r_[np.flatnonzero(event), np.flatnonzero(~event)[: event.sum()]]
    y = event.to_numpy()[rows]
    return Planted(Sample.of(X.iloc[rows], y, weights=np.where(y, 1, 1 / event.mean() - 1)))


def _one_large_group(rng: Rng, kind: str) -> Planted:
    """One of 40 branches has 60% of the rows. g and h describe the branch, which has its own slope of a."""
    X = _features(rng, 3000)
    group = np.where(rng.random(len(X)) < 0.6, 0, rng.integers(1, 40, len(X)))
    X["g"], X["h"], level, slope = rng.standard_normal((4, 40))[:, group]
    return Planted(Sample.of(X, _drawn(kind, _mains(X) + 0.5 * level + 0.4 * slope * X.a, rng), groups=group))


def _losses(rng: Rng, kind: str) -> Planted:
    """Nine in ten amounts are zero, and the others grow with the mean."""
    X = _features(rng, 2000).apply(np.exp)
    noise = (rng.random(len(X)) < 0.1) * rng.exponential(10, len(X))
    return Planted(Sample.of(X, (X.a + X.c + 0.5 * X.f) * noise))


def _derived(rng: Rng, kind: str) -> Planted:
    """A sum, a ratio, a binned copy and all four indicators of a band, most with effects of their own."""
    X = _features(rng, 3000, 0.8)
    X["g"], X["h"], X["bin"] = np.exp(X.c - X.e), X.a + X.c, pd.qcut(X.a, 5)
    bands = pd.get_dummies(pd.qcut(X.b, 4, labels=False), prefix="band", dtype=int)
    eta = _mains(X) + np.tanh(X.h) + 1.5 * (X.g > 1.5) + bands @ np.array([0, 2, -1, 1])
    return Planted(Sample.of(X.join(bands), _drawn(kind, eta, rng)))


# Tables that a Scenario cannot describe.
def _half_a_million(
    rng: Rng, kind: str, correlation: float, skew: float = 0.0, strength: float = 0.0
) -> Planted:
    """So many rows and so little noise that whatever discretising left of a main effect would make a pair."""
    X = _features(rng, 500_000, correlation).iloc[:, :5]
    y = 2 * X.a - np.sin(2 * X.b) + 0.35 * X.c**2 + (X.d > 0.3217) + strength * X.b * X.e
    X = np.exp(skew * X) if skew else X
    y += X.e + 0.02 * rng.standard_normal(len(X))
    return Planted(Sample.of(X, y.to_numpy()), _pair(strength, "b", "e"))


def _two_scales(rng: Rng, kind: str) -> Planted:
    """Two amounts whose logarithms add, in one of two currencies."""
    X = _features(rng, 20_000, 0.8).iloc[:, :3]
    logs = X[["a", "b"]] + 9 * rng.integers(2, size=(len(X), 1))
    X[["a", "b"]] = np.exp(logs)
    return Planted(Sample.of(X, logs.sum(axis=1).to_numpy() + 0.2 * rng.standard_normal(len(X))))


def _heaps(rng: Rng, kind: str) -> Planted:
    """Amounts in round thousands are riskier, and the flag b goes with them."""
    X, amounts, heaped = (
        _features(rng, 20_000).iloc[:, :3],
        rng.uniform(1, 61, 20_000),
        rng.random(20_000) < 0.4,
    )
    X["a"], X["b"] = (
        np.where(heaped, amounts.round(), amounts),
        1.0 * (rng.random(len(X)) < 0.2 + 0.6 * heaped),
    )
    return Planted(Sample.of(X, _drawn(kind, heaped + X.a / 60, rng)))


TABLES: dict[tuple[str, str], Callable[[Rng, str], Planted]] = {
    ("yearly follow-up", "survival"): _yearly,
    ("yearly follow-up, product", "survival"): partial(_yearly, strength=0.4),
    ("renewal months", "continuous"): _renewals,
    ("undeclared codes", "binary"): _codes,
    ("districts among flags", "continuous"): _districts,
    ("panel", "continuous"): _panel,
    ("panel, product", "continuous"): partial(_panel, strength=0.5),
    ("economy, wandering slope", "continuous"): partial(_economy, drift=0.2),
    ("economy, product", "continuous"): partial(_economy, strength=0.3),
    ("case-control weights", "binary"): _case_control,
    ("one large group", "continuous"): _one_large_group,
    ("mostly zero losses", "continuous"): _losses,
    ("derived columns", "binary"): _derived,
    ("amounts on two scales", "continuous"): _two_scales,
    ("heaped amounts", "binary"): _heaps,
    ("500,000 rows, little noise", "continuous"): partial(_half_a_million, correlation=0.9),
    ("500,000 rows, near-copies", "continuous"): partial(_half_a_million, correlation=0.995),
    ("500,000 rows, skewed", "continuous"): partial(_half_a_million, correlation=0.9, skew=1.0),
    ("500,000 rows, faint product", "continuous"): partial(_half_a_million, correlation=0.9, strength=0.0005),
}


def table_of(name: str, kind: str, seed: int) -> Planted:
    return TABLES[name, kind](np.random.default_rng([seed, ALL_KINDS.index(kind)]), kind)


def _trial(draw: Callable[[int], Planted], seed: int) -> Trial:
    planted = draw(seed)
    tests, truths = screen(planted.sample, 0.05)[1], {frozenset(pair) for pair in planted.pairs}
    # A finding is about its own pair, or one with the near-copies that it names.
    meant = [
        {
            frozenset(tests.names[k] for k in one)
            for one in product(*([j, *(k for i, k in own.stand_ins if i == j)] for j in pair))
        }
        for pair, own in tests.evidence.items()
        if own.status.verdict == "holds"
    ]
    return Trial(
        any(not own & truths for own in meant), any(own & truths for own in meant) if truths else None
    )


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name, kind): partial(_trial, partial(plant, SCENARIOS[name], kind, data=data))
        for name, kinds in KINDS.items()
        for kind in kinds.split()
        if data or not SCENARIOS[name].real
    } | {key: partial(_trial, partial(table_of, *key)) for key in TABLES}
