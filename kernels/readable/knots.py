"""The readable model's codings. They come from the features alone, and give away no row's value."""

from dataclasses import replace

import numpy as np

from ..labels import FEWEST_NAMED
from ..model.basis import Basis
from ..model.codings import POOLED, Levels, Ramps
from ..sample import Sample
from ..sample.features import Feature

_MOST_LEVELS = 300


def pooled(sample: Sample) -> Sample:
    """With the rare levels taken out of the features, and `POOLED` in their rows."""
    X, features = sample.X, list(sample.features)
    for j, feature in enumerate(features):
        if feature.categorical:
            named = X[:, j] >= 0
            codes = X[named, j].astype(int)
            counts = np.bincount(codes, minlength=len(feature.levels))
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            kept = np.sort(common[counts[common] >= FEWEST_NAMED])
            if len(kept) == len(counts):
                continue
            X = np.array(X, order="F") if X is sample.X else X
            recoded = np.full(len(counts), POOLED)
            recoded[kept] = np.arange(len(kept))
            X[named, j] = recoded[codes]
            features[j] = replace(feature, levels=tuple(feature.levels[code] for code in kept))
    return replace(sample, X=X, features=tuple(features))


def coding_for(feature: Feature, x: np.ndarray, segments: int) -> Ramps | Levels:
    """The levels of a `pooled` category, or up to about `segments` ramps between a number's quantiles."""
    missing = bool(np.isnan(x).sum() >= FEWEST_NAMED)
    if feature.categorical:
        return Levels(
            feature.name, Basis(levels=tuple(map(float, range(len(feature.levels)))), missing=missing)
        )
    codes = tuple(float(code) for code in feature.special if (x == code).sum() >= FEWEST_NAMED)
    flags, line = (
        Basis(levels=codes, special=feature.special, missing=missing),
        np.sort(x[feature.on_line(x)]),
    )
    if len(line) < FEWEST_NAMED:
        return Ramps(feature.name, flags, (), ())
    knots = _knots(line, segments, whole=is_whole(feature, line))
    if feature.period:
        ends = 0.0, float(feature.period)
        return Ramps(feature.name, flags, tuple(sorted({*knots, *ends})), ends)
    span = _outwards(line, -1), _outwards(line, 1)
    return Ramps(feature.name, flags, knots, (min(span[0], knots[0]), max(span[1], knots[-1])))


def is_whole(feature: Feature, line: np.ndarray) -> bool:
    """Whether nothing finer than whole numbers, or whole days, is worth reading."""
    return feature.kind == "date" or np.array_equal(line, np.rint(line))


def _rows_at(line: np.ndarray, values: np.ndarray | float) -> np.ndarray:
    return np.searchsorted(line, values, side="right") - np.searchsorted(line, values)


def _knots(line: np.ndarray, segments: int, *, whole: bool) -> tuple[float, ...]:
    """Quantiles of the sorted values, closer in the tails, and without the most extreme rows."""
    inner = np.clip(line, *np.sort(line[[FEWEST_NAMED - 1, -FEWEST_NAMED]]))
    starts = np.flatnonzero(np.r_[True, inner[1:] != inner[:-1]])
    values, counts = inner[starts], np.diff(np.r_[starts, len(inner)])
    if len(values) == 1:
        return (float(values[0]),) if _rows_at(line, values[0]) >= FEWEST_NAMED else (_outwards(line, 1),)
    if len(values) > segments + 1:
        even = np.linspace(0, 1, segments + 1)
        shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
        # A value that many rows share takes up one knot, and leaves the others to the rest.
        reached = np.cumsum(np.minimum(counts, np.ceil(len(line) / segments)))
        values = np.unique(values[np.searchsorted(reached / reached[-1], shares)])
    gaps = np.diff(values)
    room = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    return tuple(sorted({rounded(line, *own, whole=whole) for own in zip(values, room, strict=True)}))


def rounded(line: np.ndarray, value: float, room: float, *, whole: bool = False) -> float:
    """A short number within half of `room` of the value, which many of the sorted `line` share or none."""
    if _rows_at(line, value) >= max(FEWEST_NAMED, len(line) / 100):
        return float(value)
    digits = -int(np.floor(np.log10(room / 2)))
    digits = min(digits, 0) if whole else digits
    near = round(float(value), digits)
    for shift in (0, 0.5, -0.5, 0.25, -0.25):
        own = round(near + shift * 10.0**-digits, digits + 2)
        if not 0 < _rows_at(line, own) < FEWEST_NAMED:
            break
    return own + 0.0


def _outwards(line: np.ndarray, side: int) -> float:
    """The lowest (-1) or highest (1) value if many rows share it, and else a round number beyond it."""
    end = line[0 if side < 0 else -1]
    if _rows_at(line, end) >= FEWEST_NAMED:
        return float(end)
    digits = 1 - int(np.floor(np.log10(line[-1] - line[0])))
    # Two digits would all but give away a value that lies far out on its own.
    digits -= int(abs(end - line[FEWEST_NAMED - 1 if side < 0 else -FEWEST_NAMED]) > (line[-1] - line[0]) / 4)
    steps = np.floor(side * end * 10.0**digits + 1e-6) + 1
    return round(float(side * steps / 10.0**digits), digits) + 0.0


def corners(coding: Ramps | Levels) -> np.ndarray:
    """Every case of a coding, but for the lines between its knots: knots, levels, codes and missing."""
    own = (
        (*coding.knots, *coding.flags.special)
        if isinstance(coding, Ramps)
        else (*coding.flags.levels, POOLED)
    )
    return np.array([*own, np.nan])
