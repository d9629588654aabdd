"""Coarse classes: from the user's cuts, from the cyclical bins, or else from optbinning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cyclical.circle import Circle, Rules
from ..cyclical.result import examine
from ..labels import FEWEST_NAMED
from ..model.codings import Classes, Ramps
from ..readable.knots import coding_for, rounded
from ..sample import Sample
from .settings import CardSettings

_TRENDS = {"up": "ascending", "down": "descending", "auto": "auto_asc_desc", None: "auto"}
# A pair's partner needs classes even where it has no effect alone, and few enough for a table.
_PARTNER_CLASSES = 4
_MOST_PARTNER_CLASSES = 6
# Cuts are rounded by more than further rows would move them.
_CUTTING_ROWS = 100_000


def coarse_classes(sample: Sample, j: int, settings: CardSettings, *, partner: bool = False) -> Classes:
    """`sample` is `pooled`. No class has fewer than `FEWEST_NAMED`."""
    feature, x = sample.features[j], sample.X[:, j]
    plain, on = coding_for(feature, x, 1), feature.on_line(x)
    if not isinstance(plain, Ramps):
        members = _level_classes(sample, j, settings, partner)
        return Classes(feature.name, plain.flags, (), (*members, *[len(set(members))] * plain.flags.missing))
    line, cuts, members = np.sort(x[on]), [], [0] * bool(plain.span)
    if members and feature.period:
        starts = settings.cuts.get(feature.name) or _arc_starts(sample, j, settings, partner)
        cuts, members = _arcs(line, starts, feature.period)
    elif members:
        cuts = settings.cuts.get(feature.name)
        if cuts is None:
            found = _optimal_cuts(
                sample, on, x[on], _TRENDS[settings.monotone.get(feature.name)], settings, partner
            )
            cuts = [
                _tidy(line, cut, whole=feature.kind == "date")
                for cut in (_finer(line, found) if partner else found)
            ]
        cuts = _with_rows_between(line, cuts)
        members = list(range(len(cuts) + 1))
    members += range(len(set(members)), len(set(members)) + plain.flags.width)
    return Classes(feature.name, plain.flags, tuple(map(float, cuts)), tuple(members), plain.span)


def _optimal_cuts(
    sample: Sample, on: np.ndarray, x: np.ndarray, trend: str, settings: CardSettings, partner: bool
) -> list[float]:
    from optbinning import OptimalBinning  # It takes a second to import.

    share = float(np.clip(max(settings.min_share * len(sample), FEWEST_NAMED) / max(len(x), 1), 1e-6, 0.5))
    events, weights = sample.target.y[on], sample.weights[on]
    if len(x) > _CUTTING_ROWS:
        rows = np.random.default_rng(settings.seed).choice(len(x), _CUTTING_ROWS, replace=False)
        x, events, weights = x[rows], events[rows], weights[rows]
    if len(distinct := np.unique(x)) < 2 or events.min() == events.max():
        return []
    binning = OptimalBinning(
        monotonic_trend=trend,
        min_prebin_size=share,
        max_n_bins=_MOST_PARTNER_CLASSES if partner else None,
    )
    # optbinning works in single precision, which cannot tell close values apart. Their ranks it can.
    splits = binning.fit(np.searchsorted(distinct, x).astype(float), events.astype(int), weights).splits
    return distinct[np.ceil(splits).astype(int)].tolist()


def _finer(line: np.ndarray, cuts: Sequence[float]) -> list[float]:
    """With the largest class halved, until there are enough."""
    cuts = list(cuts)
    while len(cuts) + 1 < _PARTNER_CLASSES:
        options = []
        for part in np.split(line, np.searchsorted(line, cuts)):
            values, below = np.unique(part, return_index=True)
            smaller = np.minimum(below, len(part) - below)
            options.append((smaller.max(), values[smaller.argmax()]))
        rows, cut = max(options)
        if rows < max(FEWEST_NAMED, len(line) / 50):
            break
        cuts = sorted([*cuts, float(cut)])
    return cuts


def _tidy(line: np.ndarray, cut: float, *, whole: bool) -> float:
    """A short number that moves about a hundredth of the rows at most."""
    at, reach = int(np.searchsorted(line, cut)), max(len(line) // 100, 1)
    low, high = line[max(at - reach, 0)], line[min(at + reach, len(line) - 1)]
    return rounded(line, cut, 2 * min(cut - low, high - cut or np.inf), whole=whole)


def _with_rows_between(line: np.ndarray, cuts: Sequence[float]) -> list[float]:
    kept, start = [], 0
    for cut in sorted(cuts):
        if start + FEWEST_NAMED <= (at := int(np.searchsorted(line, cut))) <= len(line) - FEWEST_NAMED:
            kept, start = [*kept, cut], at
    return kept


def _level_classes(sample: Sample, j: int, settings: CardSettings, partner: bool) -> list[int]:
    """The class of each level. Levels are lined up by their event rates, shrunk towards that of all."""
    x, count = sample.X[:, j], len(sample.features[j].levels)
    if count <= (_MOST_PARTNER_CLASSES if partner else 2):
        return list(range(count))
    on, events = x >= 0, sample.target.y
    codes, usual = x[on].astype(int), np.average(events, weights=sample.weights)
    rows, ones = (np.bincount(codes, (sample.weights * own)[on], count) for own in (1, events))
    ranks = np.argsort(np.argsort((ones + 1) / (rows + 1 / usual), kind="stable")).astype(float)
    cuts = _optimal_cuts(sample, on, ranks[codes], "ascending", settings, partner)
    cuts = _finer(np.sort(ranks[codes]), cuts) if partner else cuts
    return np.searchsorted(cuts, ranks, side="right").tolist()


def _arc_starts(sample: Sample, j: int, settings: CardSettings, partner: bool) -> list[float]:
    binning = examine(sample, j, settings.arcs, settings.alpha, settings.seed)[1]
    if partner and binning.n_bins < _PARTNER_CLASSES:
        circle = Circle(sample, j, replace(settings.arcs, max_bins=Rules.max_bins))
        if finer := circle.best(_PARTNER_CLASSES):
            return circle.positions[finer.cuts].tolist()
    return binning.split_points.tolist()


def _arcs(line: np.ndarray, starts: Sequence[float], period: int) -> tuple[list[float], list[int]]:
    """Cuts from 0 to the period, and their intervals' classes. The last arc wraps round into the first."""
    starts = sorted({start % period or period for start in starts})
    while len(starts) > 1:
        rows = np.bincount(np.searchsorted(starts, line, side="right") % len(starts), minlength=len(starts))
        if rows.min() >= FEWEST_NAMED:
            return starts, [*range(len(starts)), 0]
        del starts[rows.argmin()]
    return [], [0]
