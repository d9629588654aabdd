"""A cyclical feature's bins: how many the data supports, and the tables that describe them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..model.fit import Fit
from ..sample.features import Feature
from .circle import Circle, Partition, smoothed
from .permutation import ArcPValues, ArcTest
from .positions import arc_label

_FEWEST_DRAWS = 999


@dataclass(frozen=True)
class Support:
    """`tests[k - 1]` asks whether k bins leave anything out. `bins` is the first k that does not."""

    bins: int
    tests: list[ArcPValues]
    turns: int | None = None


@dataclass(frozen=True)
class Binning:
    """Bin j starts at `split_points[j]`, and the last wraps. Then come missing values and each special code.

    objective: the smoothed IV of a binary target, and otherwise the share of residual variance explained.
    iv:        unsmoothed, and NaN unless the target is binary.
    table:     one row a bin, indexed by its number. A bin off the circle is left out when it is empty.
    profile:   the rows, their share, mean score residual and bin of each position that occurs.
    """

    feature: Feature
    origin: int
    split_points: np.ndarray
    objective: float
    iv: float
    table: pd.DataFrame
    profile: pd.DataFrame

    @property
    def n_bins(self) -> int:
        return len(self.split_points)

    def arc_of(self, x: np.ndarray) -> np.ndarray:
        """(rows,) the arc in which each position lies, whether or not it occurred."""
        turned = (x - self.origin) % (self.feature.period or 1) + self.origin
        return (np.searchsorted(self.split_points, turned, side="right") - 1) % self.n_bins

    def bin_of(self, x: np.ndarray) -> np.ndarray:
        """(rows,) from positions, missing values and special codes."""
        bins = self.arc_of(x)
        for number, gap in enumerate(self.feature.gaps(x), self.n_bins):
            bins[gap] = number
        return bins

    def summary(self) -> pd.DataFrame:
        """`table` with a last row of totals."""
        totals: dict[str, Any] = {"range": "total"}
        totals |= {
            n: self.table[n].sum() for n in ("rows", "share", "events", "non_events") if n in self.table
        }
        if "iv" in self.table:
            rate = totals["events"] / (totals["events"] + totals["non_events"])
            totals |= {"event_rate": rate, "iv": self.iv}
        return pd.concat([self.table, pd.DataFrame(totals, index=["total"])]).rename_axis("bin")


def usual_draws(level: float) -> int:
    """Enough for a p-value at `level` to rest on 20 draws."""
    return max(_FEWEST_DRAWS, int(np.ceil(20 / level)) - 1)


def support(circle: Circle, level: float, draws: int, seed: int) -> Support:
    """Adds a bin for as long as the best partition so far is rejected at `level`.

    It stops at the first that is not, so the chance of too many bins needs no further correction.
    """
    test, tests, bins = ArcTest(circle, draws, seed), [], 1
    while bins < circle.rules.max_bins and circle.best(bins + 1) and (best := circle.best(bins)):
        tests.append(test.test(best.cuts))
        if tests[-1].p_value > level:
            break
        bins += 1
    return Support(bins, tests, test.turns)


def describe(circle: Circle, partition: Partition) -> Binning:
    feature, arcs = circle.feature, len(partition.cuts)
    starts = circle.positions[partition.cuts] if arcs > 1 else np.array([circle.origin])
    of_cell = circle.bin_of_cells(partition.cuts)
    stops = np.roll(starts, -1)
    ranges = [arc_label(a, b, circle.period, circle.origin) for a, b in zip(starts, stops, strict=True)]
    apart = ["missing", *(f"code {feature.label(code)}" for code in feature.special)]
    table = pd.DataFrame(
        {
            "range": ranges + apart,
            "start": pd.array([*starts, *[None] * len(apart)], dtype="Int64"),
            "stop": pd.array([*stops, *[None] * len(apart)], dtype="Int64"),
            "rows": np.bincount(of_cell, circle.rows).astype(int),
            "share": np.bincount(of_cell, circle.weight) / circle.weight.sum(),
        }
    ).rename_axis("bin")
    if circle.binary:
        table = table.assign(
            events=np.bincount(of_cell, circle.events), non_events=np.bincount(of_cell, circle.non_events)
        )
    table = table[(table.index < arcs) | (table.rows > 0)]
    iv = np.nan
    if circle.binary:
        table = with_woe(table, circle.rules.smoothing)
        iv = float(table.iv.sum())
    else:
        table = table.assign(effect=_effects(circle, of_cell[circle.cell], table))
    on = slice(circle.size)
    profile = {
        "position": circle.positions,
        "rows": circle.rows[on].astype(int),
        "share": circle.weight[on] / circle.weight.sum(),
        "residual": circle.total(circle.working.residual)[on] / circle.weight[on],
        "bin": of_cell[on],
    }
    return Binning(feature, circle.origin, starts, partition.objective, iv, table, pd.DataFrame(profile))


def with_woe(table: pd.DataFrame, smoothing: float) -> pd.DataFrame:
    """Adds `event_rate`, `woe` and `iv` to a table of `events` and `non_events`.

    WOE is ln(%non-event / %event), smoothed. IV is not, and a bin that lacks a class adds nothing to it.
    """
    events, others = table.events.to_numpy(), table.non_events.to_numpy()

    def shares(added: float) -> list[np.ndarray]:
        return [smoothed(counts, counts.sum(), len(table), added) for counts in (others, events)]

    with np.errstate(divide="ignore", invalid="ignore"):
        woe, (q, p) = np.log(np.divide(*shares(smoothing))), shares(0)
        return table.assign(
            event_rate=events / (events + others),
            woe=np.where(np.isfinite(woe), woe, 0),
            iv=np.where(p * q > 0, (q - p) * np.log(q / p), 0),
        )


def _effects(circle: Circle, bin_of_rows: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Each bin against the average row, on the link scale."""
    if len(table) == 1:
        return np.zeros(1)
    columns = bin_of_rows[:, None] == table.index.to_numpy()
    levels = Fit.of(circle.sample, {"bins": columns.astype(float)}, prior=5.0).coef[1:]
    return levels - table.share.to_numpy() @ levels
