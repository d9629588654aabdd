"""The subset mixture as a scikit-learn regressor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..sample.estimator_input import fitted_input, new_input
from ..sample.features import as_frame, is_table
from ..targets import Continuous
from ..threads import one_thread
from . import tables
from .calibration import LEVELS, calibration, draw_calibration
from .forecast import Forecast
from .levels import MOST_VALUES
from .model import Mixture, Settings, by_size
from .search import MOST_SUBSETS, subset_count

_LEAST = {"max_order": 1, "max_subsets": 1, "bins": 2, "max_values": 0, "folds": 2}
_VARIANCES = ["noise", "cell_means", "disagreement", "weights"]


class SubsetMixtureRegressor(RegressorMixin, BaseEstimator):
    """A weighted average of cell means, with one weight for each subset of the columns.

    offset:      fit an additive model first, and the cells to what it leaves.
    max_order:   the most columns in a subset.
    max_subsets: the most subsets in the mixture, up to 4,096.
    search:      where there are more subsets than that, pick the most promising. Otherwise refuse.
    bins:        quantile bins for a number with more than `max_values` values. By default 4 to 16, by rows.
    prior:       from a subset's names to its Dirichlet exponent less 1. A subset with 0 is left out.
    folds:       for cross-fitting the cells.

    After `fit`: `subsets_`, `weights_` and `weight_covariance_`, the Laplace approximation.
    """

    def __init__(
        self,
        *,
        offset: bool = False,
        max_order: int | None = None,
        max_subsets: int = 512,
        search: bool = True,
        bins: int | None = None,
        max_values: int = MOST_VALUES,
        prior: Callable[[tuple[str, ...]], float] | None = None,
        folds: int = 5,
        random_state: Any = 0,
    ) -> None:
        self.offset = offset
        self.max_order = max_order
        self.max_subsets = max_subsets
        self.search = search
        self.bins = bins
        self.max_values = max_values
        self.prior = prior
        self.folds = folds
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @one_thread()
    def fit(self, X: Any, y: Any, *, groups: Any = None, weights: Any = None, time: Any = None) -> Self:
        """Folds keep `groups` whole and follow `time`. `weights` are sampling weights, of any scale."""
        encoded, features = fitted_input(self, X)
        settings, target = self._settings(len(features)), Continuous(_outcomes(y, len(encoded)))
        if len(encoded) < 3:
            raise InputError(f"Cross-fitting needs at least 3 rows, and X has {len(encoded)} sample(s).")
        rows = Sample.of(encoded[:, :0], target, groups=groups, weights=weights, time=time)
        self.mixture_ = Mixture.of(replace(rows, X=encoded, features=features), settings)
        self.features_ = features
        self.subsets_ = [self.mixture_.names(subset) for subset in self.mixture_.subsets]
        self.weights_ = self.mixture_.weights.mode
        self.weight_covariance_ = self.mixture_.weights.covariance
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._each(X, lambda forecast, _: forecast.mean())

    def predict_offset(self, X: Any) -> np.ndarray:
        """What the cells are shrunk towards: the additive model, or without one the training mean."""
        return self._each(X, lambda forecast, _: forecast.base)

    def predict_quantile(self, X: Any, share: float) -> np.ndarray:
        _check_share("share", share)
        return self._each(X, lambda forecast, _: forecast.quantile(share))

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """(low, high): the central interval between the mixture's own quantiles."""
        _check_share("level", level)
        low, high = self._each(X, lambda f, _: [f.quantile((1 - level) / 2), f.quantile((1 + level) / 2)])
        return low, high

    def predict_uncertainty(self, X: Any) -> pd.DataFrame:
        """The `mean`, its `sd`, and the sd's `aleatoric` and `epistemic` parts, whose squares add up.

        The four `variance_` columns are the sources. The first is the aleatoric one.
        """
        mean, *parts = self._each(
            X, lambda f, _: [f.mean(), *f.variances(self.mixture_.weights.eta_covariance)]
        )
        sizes = {"sd": sum(parts), "aleatoric": parts[0], "epistemic": sum(parts[1:])}
        columns = {"mean": mean} | {name: np.sqrt(variance) for name, variance in sizes.items()}
        columns |= {f"variance_{name}": part for name, part in zip(_VARIANCES, parts, strict=True)}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def predict_weights(self, X: Any) -> np.ndarray:
        """(rows, subsets): the weights after masking. A row of zeros takes the fallback."""
        return self._each(X, lambda forecast, _: forecast.weights[:-1]).T

    def log_density(self, X: Any, y: Any) -> np.ndarray:
        y = _outcomes(y, len(as_frame(X)))
        return self._each(X, lambda forecast, rows: forecast.log_density(y[rows]))

    def cdf(self, X: Any, y: Any) -> np.ndarray:
        y = _outcomes(y, len(as_frame(X)))
        return self._each(X, lambda forecast, rows: forecast.cdf(y[rows]))

    def coverage(self, X: Any, y: Any, level: float = 0.95) -> float:
        """The share of the outcomes that lie inside their intervals."""
        return float(self.calibration_table(X, y, [level]).empirical.iloc[0])

    def calibration_table(self, X: Any, y: Any, levels: Sequence[float] = LEVELS) -> pd.DataFrame:
        for level in levels:
            _check_share("level", level)
        return calibration(self.cdf(X, y), levels)

    def plot_calibration(self, X: Any, y: Any, levels: Sequence[float] = LEVELS, ax: Any = None) -> Any:
        """Draws the calibration table on `ax`, by default of a new figure, and returns the axes."""
        table = self.calibration_table(X, y, levels)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots()[1]
        return draw_calibration(table, ax)

    def weight_table(self, top: int | None = None) -> pd.DataFrame:
        """Subsets by weight. `used` is the mean weight after masking, over the cross-fitted rows."""
        check_is_fitted(self)
        return tables.weight_table(self.mixture_)[:top]

    def cell_table(self, subset: str | Sequence[str]) -> pd.DataFrame:
        """One subset's cells, indexed by their levels. With an offset, means are of what it leaves."""
        check_is_fitted(self)
        names = {subset} if isinstance(subset, str) else set(subset)
        known = [set(own) for own in self.subsets_]
        if names not in known:
            raise unknown_name("subset", tuple(sorted(names)), self.subsets_)
        return tables.cell_table(self.mixture_, known.index(names))

    def explain(self, row: Any) -> pd.DataFrame:
        """One row's prediction, as a `contribution` from each subset in which it has a cell.

        A contribution is the `masked_weight` times the `shrunk_mean`. An offset has a line of its own.
        """
        X, unseen = self._rows(row.to_frame().T if isinstance(row, pd.Series) else row)
        if len(X) != 1:
            raise InputError(f"explain takes one row, and got {len(X)}. Pass X.iloc[[i]].")
        return tables.breakdown(self.mixture_, X, unseen)

    def _settings(self, features: int) -> Settings:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            left_out = value is None and name in ("max_order", "bins")
            if not left_out and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number of at least {least}, and is {value!r}.")
        if self.prior is not None and not callable(self.prior):
            raise InputError("prior must be a function from a subset's names to a number, or None.")
        count = subset_count(features, self.max_order or features)
        if min(count, self.max_subsets) > MOST_SUBSETS or (count > self.max_subsets and not self.search):
            size = f"{count:,}" if count < 10**15 else "over 10^15"
            raise InputError(
                f"{features} columns make {size} subsets. Lower max_order, or set search=True to pick the "
                f"best max_subsets, which is {self.max_subsets:,} and can be up to {MOST_SUBSETS:,}."
            )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        shared = {name: getattr(self, name) for name in _LEAST}
        return Settings(offset=self.offset, prior=self.prior or by_size, seed=seed, **shared)

    def _rows(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The encoding reads a new level as missing, but it must not take the missing rows' cell."""
        encoded = new_input(self, X)
        if not is_table(X):
            return encoded, np.zeros(encoded.shape, bool)
        X = as_frame(X)
        if hasattr(self, "feature_names_in_"):
            X = X[[feature.name for feature in self.features_]]
        return encoded, np.isnan(encoded) & X.notna().to_numpy()

    def _each(self, X: Any, ask: Callable[[Forecast, slice], Any]) -> np.ndarray:
        encoded, unseen = self._rows(X)
        batches = self.mixture_.batches(len(encoded))
        answers = [ask(self.mixture_.forecast(encoded[rows], unseen[rows])[0], rows) for rows in batches]
        return np.concatenate(answers, axis=-1)


def _outcomes(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("The mixture requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    try:
        y = y.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers: {error}") from error
    if len(y) != rows:
        raise InputError(f"X has {rows} rows, but y has {len(y)}.")
    if not np.isfinite(y).all():
        raise InputError("y holds NaN or infinity. Remove those rows.")
    return y


def _check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.95, and is {value}.")
