"""Columns that give away the target.

Strength is no evidence of a leak, since a real predictor can be as strong as it likes. Each check looks for
something that noise would destroy: an identity, an exact order, or classes that do not overlap.
"""

from collections.abc import Iterator

import numpy as np

from ..findings import Finding
from ..targets import Continuous
from . import Sample
from .splits import thin

_MOST_ROWS = 20_000
_FEWEST_ROWS = 50
_MOST_TERMS = 6
# An identity holds to this share of the target's spread, which allows for rounding, in this share of rows.
_EXACT = 1e-4
_NEARLY_ALL = 0.95

# The columns, what they do to the target, and the share of rows for which that is so.
Leak = tuple[list[int], str, float]


def find_leaks(sample: Sample, seed: int = 0) -> list[Finding]:
    """One finding for each column, or small set of columns, that gives away the target."""
    findings: list[Finding] = []
    for outcome, (rows, y, discrete) in sample.target.views().items():
        found = {name for finding in findings for name in finding.features}
        free = [j for j, name in enumerate(sample.names) if name not in found]
        view = sample.take(rows).with_target(Continuous(y.astype(float)))
        for columns, how, share in _leaks(thin(view, _MOST_ROWS, seed), free, discrete):
            names = tuple(sample.names[j] for j in columns)
            subject = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
            reason = (
                f"{subject} {how.format(outcome=outcome, share='all' if share == 1 else f'{share:.1%} of')}."
            )
            findings.append(Finding("leakage", names, "holds", reason, details={"share": share}))
    return findings


def _leaks(sample: Sample, free: list[int], discrete: bool) -> Iterator[Leak]:
    y, numbers = sample.target.y, []
    if len(y) < _FEWEST_ROWS or np.ptp(y) == 0:
        return
    for j in free:
        x, categorical = sample.X[:, j], sample.features[j].categorical
        if not discrete:
            found = _follows(_by_mean(x, y) if categorical else x, y)
        else:
            few_values = categorical or len(np.unique(x)) <= 20
            found = _separates(_by_mean(x, y) if few_values else x, y) or _marks(x, y)
        if found:
            yield [j], *found
        elif not categorical:
            numbers.append(j)
    for how, scale in {"sum": lambda values: values, "product": np.log}.items():
        if how == "product":
            numbers = [j for j in numbers if y.min() > 0 and not (sample.X[:, j] <= 0).any()]
        while numbers and (identity := _identity(scale(sample.X[:, numbers]), scale(y))):
            columns = [numbers[at] for at in identity[0]]
            verb = "gives {outcome}" if len(columns) == 1 else f"give {{outcome}} as a weighted {how},"
            yield columns, verb + " exactly in {share} rows", identity[1]
            numbers = [j for j in numbers if j not in columns]


def _by_mean(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Levels in the order of their mean outcome. Rare ones are pooled, as they would fit any outcome."""
    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    level = np.where(counts[level] < 5, len(counts), level)
    return np.bincount(level, y)[level] / np.bincount(level)[level]


def _follows(x: np.ndarray, y: np.ndarray) -> tuple[str, float] | None:
    """Is x a monotone function of y, such as its logarithm or its band?"""
    known = ~np.isnan(x)
    if known.sum() < max(_FEWEST_ROWS, len(x) / 2):
        return None
    order = np.argsort(y[known], kind="stable")
    steps, gaps = np.diff(x[known][order]), np.diff(y[known][order])
    moves = steps != 0
    if not moves.any() or np.unique(x[known], return_counts=True)[1].max() > known.sum() - 20:
        return None
    in_order = max(np.mean(steps[moves] > 0), np.mean(steps[moves] < 0))
    if in_order < 0.99 or np.mean(gaps[moves] == 0) > 0.01:
        return None
    if _leaves_gaps(gaps[gaps > 0], moves[gaps > 0], tied=np.mean(gaps == 0) > 0.8):
        return None
    return "is a function of {outcome}: it keeps the same order in {share} its steps", float(in_order)


def _leaves_gaps(gaps: np.ndarray, moves: np.ndarray, *, tied: bool) -> bool:
    """A cause with few values and little noise also orders y, but y thins out between its levels.

    `gaps` lie between neighbouring values of y, and `moves` marks those across which x changes.
    """
    # Noise that keeps hundreds of values in order is no more than rounding.
    if moves.all() or moves.sum() >= 300:
        return False
    usual = gaps[~moves].mean()
    if moves.sum() >= 5:
        return bool(moves.mean() > 0.2 and not tied) or bool(np.median(gaps[moves]) > 2 * usual)
    # With few steps to judge by, the gaps round each one count too.
    window = np.ones(1 if tied else min(11, len(gaps)))
    near = np.convolve(gaps, window, "same") / np.convolve(np.ones(len(gaps)), window, "same")
    return bool(np.median(near[moves]) > 1.3 * usual)


def _separates(x: np.ndarray, y: np.ndarray) -> tuple[str, float] | None:
    """Do thresholds on x tell the classes apart with next to no error?"""
    _, value = np.unique(np.nan_to_num(x, nan=np.inf), return_inverse=True)
    missing = np.isnan(x)
    errors, guessing = 0.0, len(y) - np.unique(y, return_counts=True)[1].max()
    for cut in np.unique(y)[:-1]:
        high = y > cut
        highs, lows = (np.r_[0, np.cumsum(np.bincount(value, side & ~missing))] for side in (high, ~high))
        wrong = highs + lows[-1] - lows
        errors += min(wrong.min(), (~missing).sum() - wrong.max())
        errors += min((high & missing).sum(), (~high & missing).sum())
    # An upper bound on the errors is what counts, since a small sample can flatter a predictor.
    if guessing < 20 or (errors and errors + 2 * errors**0.5 + 2 > 0.06 * guessing):
        return None
    return "alone gives {outcome} in {share} rows", float(1 - errors / len(y))


def _marks(x: np.ndarray, y: np.ndarray) -> tuple[str, float] | None:
    """Is x filled in, or other than zero, only after the event? Recoveries on a loan are."""
    if y.max() != 1:
        return None
    event, x = y == 1, np.nan_to_num(x, nan=np.inf)
    values, counts = np.unique(x[~event], return_counts=True)
    marked = x != values[counts.argmax()]
    hits, false_alarms = (marked & event).sum(), (marked & ~event).sum()
    if hits < max(_FEWEST_ROWS, event.sum() / 2) or false_alarms > 0.005 * min(hits, (~event).sum()):
        return None
    return "has one value in rows without the event, and another in {share} those with it", float(
        hits / event.sum()
    )


def _identity(X: np.ndarray, y: np.ndarray) -> tuple[list[int], float] | None:
    """A few columns of which y is an exact linear function, by forward selection and then pruning."""
    X, y = X[:: 1 + len(y) // 5000], y[:: 1 + len(y) // 5000]
    missing = np.isnan(X)
    means = np.nansum(X, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    left, residual = np.where(missing, 0, X - means), y - y.mean()
    floor = 1e-12 * (left**2).sum(axis=0) + 1e-300
    # Last year's grade equals this year's in most rows, and is no leak.
    enough = _NEARLY_ALL if len(np.unique(y)) > 20 else 1
    chosen: list[int] = []
    # Columns that merely correlate with y can come first, so the search goes on beyond the most terms.
    for _ in range(min(2 * _MOST_TERMS, X.shape[1])):
        sizes = np.einsum("ij,ij->j", left, left)
        gains = np.where(sizes > floor, (residual @ left) ** 2 / np.maximum(sizes, floor), 0)
        if gains.max() <= 0:
            break
        chosen.append(best := int(gains.argmax()))
        if _exact_share(X[:, chosen], y) >= enough:
            for j in list(chosen):
                if _exact_share(X[:, [k for k in chosen if k != j]], y) >= enough:
                    chosen.remove(j)
            small = 0 < len(chosen) <= _MOST_TERMS
            return (sorted(chosen), _exact_share(X[:, chosen], y)) if small else None
        axis = left[:, best] / np.sqrt(sizes[best])
        residual = residual - axis * (axis @ residual)
        left -= np.outer(axis, axis @ left)
    return None


def _exact_share(X: np.ndarray, y: np.ndarray) -> float:
    """The share of complete rows that a linear fit matches. Refitting to the best rows forgives typos."""
    complete = ~np.isnan(X).any(axis=1)
    if complete.sum() < max(_FEWEST_ROWS, len(y) / 2):
        return 0.0
    X, y = X[complete], y[complete]
    design = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)])
    best, misses = np.ones(len(y), dtype=bool), y
    for _ in range(4):
        misses = np.abs(y - design @ np.linalg.lstsq(design[best], y[best])[0])
        best = misses <= np.quantile(misses, _NEARLY_ALL)
    exact = misses <= _EXACT * y[best].std()
    # Where y is nearly always zero, a fit that says so matches most rows and gives nothing away.
    unusual = y != np.median(y)
    return float(exact.mean()) if unusual.any() and exact[unusual].mean() > 0.8 else 0.0
