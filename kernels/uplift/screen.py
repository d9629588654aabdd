"""`iv_uplift`: each pair's joint and marginal information values, in-sample and cross-fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..cyclical.binning import with_woe
from ..errors import InputError, unknown_name
from ..sample import Sample
from ..sample.splits import Folds, Split
from ..threads import unlogged

FOLDS = 5
_SMOOTHING = 0.5

Pair = tuple[int, int]


@dataclass(frozen=True)
class Uplift:
    """pairs: one row a pair, the largest held-out uplift first. bins: every pair's joint binning table."""

    pairs: pd.DataFrame
    bins: pd.DataFrame

    def binning_table(self, a: str, b: str) -> pd.DataFrame:
        """One pair's joint bins. The names may come in either order."""
        own = self.bins[self.bins.feature_a.isin([a, b]) & self.bins.feature_b.isin([a, b])]
        if own.empty:
            raise unknown_name("pair", f"{a} x {b}", self.pairs.feature_a + " x " + self.pairs.feature_b)
        return own.reset_index(drop=True)


@unlogged()  # pyright: ignore[reportCallIssue]
def iv_uplift(
    X: Any,
    y: Any,
    pairs: Sequence[tuple[str, str]],
    *,
    groups: Any = None,
    weights: Any = None,
    time: Any = None,
    seed: int = 0,
) -> Uplift:
    """Joint IV less the two marginal IVs, for pairs of X's columns and a binary y.

    In-sample, noise alone gives an uplift. The cross-fitted one takes bins and WOE from other rows.
    """
    sample = Sample.of(X, y, groups=groups, weights=weights, time=time)
    if sample.target.classes is None:
        raise InputError("Information value needs a binary target. For other kinds, use screen_interactions.")
    if not len(pairs) or any(isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1] for pair in pairs):
        raise InputError("Give a list of pairs of two different columns, such as [('age', 'income')].")
    chosen = [(sample.index(str(a)), sample.index(str(b))) for a, b in pairs]
    chosen = list({frozenset(pair): pair for pair in chosen}.values())
    held = [held_out(sample, chosen, split) for split in Folds(FOLDS, seed).splits(sample)]
    return combine(in_sample(sample, chosen), held)


def in_sample(sample: Sample, pairs: Sequence[Pair]) -> Uplift:
    bins, _, labels = _binned(sample, sample, pairs)
    rows, tables = [], []
    for (a, b), own, names in zip(pairs, bins, labels, strict=True):
        parts = [_table(sample, one) for one in own]
        iv_a, iv_b, joint = (float(part.iv.sum()) for part in parts)
        pair = {"feature_a": sample.names[a], "feature_b": sample.names[b]}
        rows.append(pair | {"iv_a": iv_a, "iv_b": iv_b, "iv_joint": joint, "uplift": joint - iv_a - iv_b})
        spans = pd.DataFrame(names, columns=["bin_a", "bin_b"]).join(parts[2], how="inner")
        tables.append(pd.DataFrame(pair, index=spans.index).join(spans))
    return Uplift(pd.DataFrame(rows), pd.concat(tables, ignore_index=True))


def held_out(sample: Sample, pairs: Sequence[Pair], split: Split) -> np.ndarray:
    """(pairs, 3): the test rows' IV for each feature and the pair, or NaN if either side lacks a class.

    IV is the mean WOE of non-events less that of events. With WOE from other rows, noise scores zero.
    """
    train, test = sample.take(split.train), sample.take(split.test)
    if not np.ptp(train.target.y) or not np.ptp(test.target.y):
        return np.full((len(pairs), 3), np.nan)
    events, others = test.weights * test.target.y, test.weights * (1 - test.target.y)
    contrast = others / others.sum() - events / events.sum()
    fitted, tested, _ = _binned(train, test, pairs)
    return np.array(
        [
            [
                contrast @ _table(train, old).woe.reindex(new, fill_value=0)
                for old, new in zip(*both, strict=True)
            ]
            for both in zip(fitted, tested, strict=True)
        ]
    )


def combine(whole: Uplift, held: Sequence[np.ndarray]) -> Uplift:
    iv_a, iv_b, joint = np.ma.masked_invalid(held).mean(axis=0).filled(np.nan).T
    pairs = whole.pairs.assign(
        held_out_iv_a=iv_a, held_out_iv_b=iv_b, held_out_iv_joint=joint, held_out_uplift=joint - iv_a - iv_b
    )
    return Uplift(
        pairs.sort_values("held_out_uplift", ascending=False, kind="stable", ignore_index=True), whole.bins
    )


def _binned(train: Sample, test: Sample, pairs: Sequence[Pair]) -> tuple[list[Any], list[Any], list[Any]]:
    """For each pair: the bins by a, by b and by both, in `train` and in `test`; the joint bins' labels."""
    from .grids import Axis, Grid  # optbinning takes a second to import, and a cached run needs none

    axes = {j: Axis.of(train, j) for j in {j for pair in pairs for j in pair}}
    grids = [Grid.of(axes[a], axes[b], train.X[:, [a, b]], train.target.y) for a, b in pairs]
    fitted, tested = (
        [
            (grid.a.bins(X[:, a]), grid.b.bins(X[:, b]), grid.bins(X[:, [a, b]]))
            for (a, b), grid in zip(pairs, grids, strict=True)
        ]
        for X in (train.X, test.X)
    )
    return fitted, tested, [grid.labels for grid in grids]


def _table(sample: Sample, bins: np.ndarray) -> pd.DataFrame:
    """The bins that have rows, indexed by number."""
    weights, y = sample.weights, sample.target.y
    counts = {
        "rows": 1,
        "share": weights / weights.sum(),
        "events": weights * y,
        "non_events": weights * (1 - y),
    }
    return with_woe(pd.DataFrame(counts).groupby(bins).sum(), _SMOOTHING)
