"""`seed_stability`: grades the spread of a score over seeds against a limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from math import isfinite
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import stats

from ..errors import InputError
from ..seeding import seed_for

Grade = Literal["ROBUST", "MARGINAL", "UNSTABLE"]

FEWEST_FOR_ROBUST = 30
_FIRST_LOOK_SHARE = 0.2
_NORMALITY_LEVEL = 0.05
_SHAPIRO_SCORES = 5000
# A sample that missed its tail has a small SD and looks light-tailed, so its own kurtosis cannot be trusted.
# The upper bound assumes at least this much, by whether the scores look normal.
_LEAST_KURTOSIS = {True: 6.0, False: 20.0}


@dataclass(frozen=True)
class SeedStability:
    """`sd_lower` and `sd_upper` are one-sided bounds at `alpha`, and decide the grade.

    variance_p:         the chi-square test of SD <= sigma_max, for normal scores.
    tolerance:          with 95% confidence, 95% of seeds score within it, if scores are normal.
    bootstrap_interval: the SD's two-sided percentile interval, from `bootstrap_sds`.
    unseen_share:       a failure that is rarer than this may not have occurred in these seeds.
    """

    grade: Grade
    deterministic: bool
    scores: np.ndarray
    seeds: np.ndarray | None
    alpha: float
    sigma_max: float
    mean: float
    sd: float
    cv: float
    median: float
    iqr: float
    minimum: float
    maximum: float
    shapiro_statistic: float
    shapiro_p: float
    path: Literal["parametric", "bootstrap"]
    variance_statistic: float
    variance_p: float
    sd_lower: float
    sd_upper: float
    tolerance: tuple[float, float]
    tolerance_factor: float
    bootstrap_interval: tuple[float, float]
    bootstrap_sds: np.ndarray
    unseen_share: float

    @property
    def reason(self) -> str:
        count, limit = len(self.scores), f"the limit of {self.sigma_max:.2g}"
        if self.deterministic:
            return (
                f"All {count} seeds give the same score: the learner is deterministic, so seeds test nothing."
            )
        seen = f"Over {count} seeds the score's SD is {self.sd:.2g}"
        if self.grade == "ROBUST":
            return f"{seen}, and at most {self.sd_upper:.2g}, which is under {limit}."
        if self.grade == "UNSTABLE":
            return f"{seen}, and at least {self.sd_lower:.2g}, which is over {limit}."
        if self.sd_upper < self.sigma_max:
            return f"{seen}, under {limit}, but it takes {FEWEST_FOR_ROBUST} seeds to trust that."
        return f"{seen}, and could be from {self.sd_lower:.2g} to {self.sd_upper:.2g}, which spans {limit}."

    def summary(self) -> dict[str, Any]:
        """Every figure but the arrays, with a pair of limits as `<name>_low` and `<name>_high`."""
        figures: dict[str, Any] = {"n_seeds": len(self.scores)}
        for name, value in ((field.name, getattr(self, field.name)) for field in fields(self)):
            if isinstance(value, tuple):
                figures[f"{name}_low"], figures[f"{name}_high"] = value
            elif isinstance(value, str | float | bool):
                figures[name] = value
        return figures


def seeds_from(seed: int, count: int) -> list[int]:
    """Unrelated seeds. A longer list starts with the shorter one."""
    return [seed_for(seed, "seeds", replicate) for replicate in range(count)]


def seed_stability(
    scores: Any | Callable[[int], float],
    sigma_max: float | None = None,
    *,
    alpha: float = 0.05,
    n_seeds: int = 100,
    resamples: int = 10_000,
    seed: int = 0,
) -> SeedStability:
    """ROBUST if the SD is surely under `sigma_max`, UNSTABLE if it is surely over, and otherwise MARGINAL.

    scores:    one for each seed, or a function from a seed to a score, which is called `n_seeds` times.
    sigma_max: the largest SD that is acceptable; by default 1% of the mean score.

    ROBUST also needs 30 seeds. Scores that are all equal are `deterministic`, and MARGINAL.
    """
    if sigma_max is not None and not 0 < sigma_max < np.inf:
        raise InputError(f"sigma_max is the largest acceptable SD, and must be positive, not {sigma_max!r}.")
    if not 0 < alpha <= 0.5:
        raise InputError(f"alpha must be above 0 and at most 0.5, not {alpha!r}.")
    if resamples < 100:
        raise InputError(f"The bootstrap needs at least 100 resamples, not {resamples}.")
    seeds = seeds_from(seed, n_seeds) if callable(scores) else None
    values = checked_scores(scores, seeds or ())
    count, mean = len(values), float(values.mean())
    limit = 0.01 * abs(mean) if sigma_max is None else float(sigma_max)
    deterministic = is_constant(values)
    sd = 0.0 if deterministic else float(values.std(ddof=1))

    rng = np.random.default_rng(seed)
    batches = np.array_split(np.arange(resamples), 1 + resamples * count // 2**22)
    sds = np.concatenate([rng.choice(values, (len(b), count)).std(axis=1, ddof=1) for b in batches])
    shapiro, normal, lower, upper = (np.nan, np.nan), True, 0.0, 0.0
    if not deterministic:
        standard = (values - mean) / sd
        shapiro = stats.shapiro(standard[:_SHAPIRO_SCORES])
        normal = bool(shapiro[1] > _NORMALITY_LEVEL)
        if normal:
            lower, upper = sd * np.sqrt((count - 1) / stats.chi2.ppf([1 - alpha, alpha], count - 1))
        else:
            lower, upper = np.quantile(sds, [alpha, 1 - alpha])
        upper = max(upper, sd * _heavy_tail_factor(standard, _LEAST_KURTOSIS[normal], alpha))

    grade: Grade = "UNSTABLE" if lower > limit else "MARGINAL"
    if upper < limit and count >= FEWEST_FOR_ROBUST and not deterministic:
        grade = "ROBUST"
    statistic = (count - 1) * (sd / limit) ** 2 if limit else np.inf
    # Howe's approximation.
    factor = stats.norm.ppf(0.975) * np.sqrt((count - 1) * (1 + 1 / count) / stats.chi2.ppf(0.05, count - 1))
    low, high = np.quantile(sds, [alpha / 2, 1 - alpha / 2])
    return SeedStability(
        grade=grade,
        deterministic=deterministic,
        scores=values,
        seeds=None if seeds is None else np.array(seeds),
        alpha=float(alpha),
        sigma_max=limit,
        mean=mean,
        sd=sd,
        cv=sd / abs(mean) if mean else np.inf,
        median=float(np.median(values)),
        iqr=float(np.ptp(np.quantile(values, [0.25, 0.75]))),
        minimum=float(values.min()),
        maximum=float(values.max()),
        shapiro_statistic=float(shapiro[0]),
        shapiro_p=float(shapiro[1]),
        path="parametric" if normal else "bootstrap",
        variance_statistic=float(statistic),
        variance_p=float(stats.chi2.sf(statistic, count - 1)),
        sd_lower=float(lower),
        sd_upper=float(upper),
        tolerance=(float(mean - factor * sd), float(mean + factor * sd)),
        tolerance_factor=float(factor),
        bootstrap_interval=(float(low), float(high)),
        bootstrap_sds=sds,
        unseen_share=1 - alpha ** (1 / count),
    )


def first_look(scores: np.ndarray, most: int, sigma_max: float | None, alpha: float) -> tuple[bool, float]:
    """Whether to go on from these scores to `most`, and the level at which to grade those in hand by then.

    The two looks share `alpha`. A grade that is open stays so if more of the same scores would not close it.
    """
    first, second = _FIRST_LOOK_SHARE * alpha, (1 - _FIRST_LOOK_SHARE) * alpha
    now = seed_stability(scores, sigma_max, alpha=first).grade
    then = seed_stability(np.resize(scores, most), sigma_max, alpha=second).grade
    return (True, second) if now == "MARGINAL" != then else (False, first)


def checked_scores(scores: Any, seeds: Sequence[int]) -> np.ndarray:
    """From scores, or from a function that is called with each of the seeds."""
    if callable(scores):
        scores = [_finite(scores(seed), seed) for seed in seeds]
    try:
        values = np.array(scores, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores must be numbers, one for each seed: {error}") from error
    if values.ndim != 1 or len(values) < 3:
        raise InputError(
            f"Give one score for each of at least 3 seeds, not an array of shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise InputError(
            f"{(~np.isfinite(values)).sum()} scores are not finite. Mend the runs that gave them."
        )
    return values


def is_constant(values: np.ndarray) -> bool:
    """Sums taken in another order differ in their last digits, which is no effect of the seed."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _finite(score: Any, seed: int) -> float:
    if not isinstance(score, Real) or not isfinite(score):
        raise InputError(f"Seed {seed} gave the score {score}. The function must return a finite number.")
    return float(score)


def _heavy_tail_factor(standard: np.ndarray, least_kurtosis: float, alpha: float) -> float:
    """The SD's upper bound over the SD, from the variance of ln s², which grows with the kurtosis."""
    count, z = len(standard), stats.norm.isf(alpha)
    if count <= z + 1:
        return np.inf
    kurtosis = max(np.mean(standard**4) / np.mean(standard**2) ** 2, least_kurtosis)
    # Bonett's correction for small samples.
    small = count / (count - z)
    return float(np.sqrt(small * np.exp(z * small * np.sqrt((kurtosis - (count - 3) / count) / (count - 1)))))
