"""`CyclicalBinner`: optimal bins for hours, weekdays and months, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..sample.features import Feature, as_frame, is_table
from ..threads import one_thread
from .binning import Support, describe, support, usual_draws
from .circle import LONGEST_PERIOD, Circle, Rules
from .positions import checked_ends, read_positions


class CyclicalBinner(TransformerMixin, BaseEstimator):
    """Cuts one cyclical column into the arcs with the largest information value. An arc may wrap round.

    Values run from 0 to period - 1 or from 1 to period, or are names of months or weekdays. A target that
    is not binary gets the arcs that explain most of its score residuals.

    period:         positions in the cycle.
    min_bins:       arcs to make even without support.
    max_bins:       the most arcs.
    penalty:        if given, the number of arcs maximises the objective less this much for each.
                    By default it is the number that the permutation test supports at `alpha`.
    min_share:      each arc's least share of the rows on the circle.
    min_events:     each arc's fewest events, and `min_non_events` likewise.
    smoothing:      added to each bin's events and non-events, in the objective and the WOE.
    permutations:   draws for each test; by default at least 999. With 0 nothing is tested.
    special:        codes that are bins of their own, as missing values are.
    output:         whether `transform` gives the bin's number or its WOE.

    Fitted: `split_points_` (bin j starts at the j-th, and the last wraps), `n_bins_` (arcs only), `iv_`
    (unsmoothed), `woe_`, `p_value_` (against one arc) and `result_`, a Binning.
    """

    def __init__(
        self,
        period: int = 24,
        *,
        min_bins: int = 1,
        max_bins: int = 6,
        penalty: float | None = None,
        min_share: float = 0.05,
        min_events: int = 10,
        min_non_events: int = 10,
        smoothing: float = 0.5,
        alpha: float = 0.05,
        permutations: int | None = None,
        special: Sequence[float] = (),
        output: Literal["bin", "woe"] = "bin",
        random_state: int = 0,
    ) -> None:
        self.period = period
        self.min_bins = min_bins
        self.max_bins = max_bins
        self.penalty = penalty
        self.min_share = min_share
        self.min_events = min_events
        self.min_non_events = min_non_events
        self.smoothing = smoothing
        self.alpha = alpha
        self.permutations = permutations
        self.special = special
        self.output = output
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None) -> Self:
        """X is one column. Rows that share a group, or lie close in time, are not taken as independent."""
        rules, draws = self._checked()
        column = _one_column(X)
        name = column.name if isinstance(column.name, str) else "x0"
        feature = Feature(name, period=int(self.period), special=tuple(map(float, self.special)))
        x = read_positions(column, feature)
        sample = Sample.of(x[:, None], y, groups=groups, weights=sample_weight, time=time)
        circle = Circle(replace(sample, features=(feature,)), 0, rules)
        if self.output == "woe" and not circle.binary:
            raise InputError('WOE needs a binary target. Set output="bin".')

        found = support(circle, self.alpha, draws, self.random_state) if draws else Support(1, [])
        if self.penalty is None:
            partition = circle.best(max(found.bins, self.min_bins))
        else:
            partition = circle.penalised(self.penalty, self.min_bins, self.max_bins)
        if partition is None:
            raise InputError(
                f"No {self.min_bins} bins of {name!r} each have enough rows, events and non-events. "
                "Lower min_bins, min_share, min_events or min_non_events."
            )
        self.result_ = describe(circle, partition)
        self.split_points_, self.n_bins_ = self.result_.split_points, self.result_.n_bins
        self.iv_ = self.result_.iv
        self.p_value_ = found.tests[0].p_value if found.tests else 1.0 if draws else np.nan
        self.n_features_in_, self._ends = 1, circle.ends
        self._named = isinstance(column.name, str)
        return self

    @property
    def woe_(self) -> np.ndarray:
        """By bin number, ln(%non-event / %event). It is 0 for a bin that had no rows."""
        check_is_fitted(self)
        if "woe" not in self.result_.table:
            raise AttributeError("WOE needs a binary target. Use the bin numbers from transform.")
        bins = range(self.n_bins_ + 1 + len(self.result_.feature.special))
        return self.result_.table.woe.reindex(bins, fill_value=0.0).to_numpy()

    def transform(self, X: Any) -> np.ndarray:
        """(rows, 1). Missing values are bin `n_bins_`, and the special codes follow."""
        return self.transform_woe(X) if self.output == "woe" else self._bins(X)

    def transform_woe(self, X: Any) -> np.ndarray:
        """(rows, 1)"""
        return self.woe_[self._bins(X)]

    def summary(self) -> pd.DataFrame:
        """One row a bin, and a row of totals."""
        check_is_fitted(self)
        return self.result_.summary()

    def woe_table(self) -> pd.DataFrame:
        """The look-up table of a scorecard. An arc runs from `start` up to but not including `stop`."""
        woe, table = self.woe_, self.result_.table
        return table[["range", "start", "stop", "events", "non_events", "event_rate"]].assign(
            woe=woe[table.index]
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        name = self.result_.feature.name if input_features is None else input_features[0]
        return np.array([f"{name}_{self.output}"], dtype=object)

    def _bins(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        feature = self.result_.feature
        column = _one_column(X)
        if getattr(self, "_named", False) and isinstance(column.name, str) and column.name != feature.name:
            raise InputError(
                f"This CyclicalBinner was fitted on {feature.name!r}, and was given {column.name!r}. Pass "
                f"{feature.name!r}, or rename the column if it is the same."
            )
        x = read_positions(column, feature)
        checked_ends(x, feature, self._ends)
        return self.result_.bin_of(x)[:, None]

    def _checked(self) -> tuple[Rules, int]:
        """The rules, and the draws for each test."""
        rules = Rules(
            self.max_bins, self.min_share, self.min_events, self.min_non_events, self.smoothing, self.penalty
        )
        if self.period not in range(2, LONGEST_PERIOD + 1):
            raise InputError(
                f"period must be a whole number from 2 to {LONGEST_PERIOD}, not {self.period!r}."
            )
        if self.min_bins not in range(1, self.max_bins + 1):
            raise InputError(f"min_bins must be from 1 to max_bins ({self.max_bins}), not {self.min_bins!r}.")
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {self.alpha!r}.")
        if self.output not in ("bin", "woe"):
            raise unknown_name("output", self.output, ["bin", "woe"])
        draws = usual_draws(self.alpha) if self.permutations is None else self.permutations
        decides = self.penalty is None and self.min_bins < self.max_bins
        if draws < 0 or (decides and (draws + 1) * self.alpha < 1):
            raise InputError(
                f"{draws} permutations can support no bin at alpha {self.alpha}. Leave permutations out, or "
                "choose the number of bins with a penalty."
            )
        return rules, draws


def _one_column(X: Any) -> pd.Series:
    table = X.to_frame() if hasattr(X, "to_frame") else X
    frame = as_frame(table) if is_table(table) and not isinstance(table, pd.DataFrame) else pd.DataFrame(X)
    if frame.shape[1] != 1:
        raise InputError(f"A CyclicalBinner takes one column, not {frame.shape[1]}. Use one for each column.")
    return frame.iloc[:, 0].infer_objects()
