"""A fitted mixture as tables that can be checked against the training rows."""

import numpy as np
import pandas as pd

from .model import Mixture


def weight_table(mixture: Mixture) -> pd.DataFrame:
    weights = mixture.weights
    table = pd.DataFrame(
        {
            "subset": [mixture.names(subset) for subset in mixture.subsets],
            "order": [len(subset) for subset in mixture.subsets],
            "weight": weights.mode,
            "weight_sd": weights.errors,
            "used": weights.used,
            "cells": [len(cells.keys) for cells in mixture.cells[:-1]],
        }
    ).sort_values("weight", ascending=False, kind="stable", ignore_index=True)
    return table.assign(cumulative_weight=table.weight.cumsum())


def cell_table(mixture: Mixture, component: int) -> pd.DataFrame:
    subset, cells = mixture.subsets[component], mixture.cells[component]
    table = pd.DataFrame(_statistics(mixture, component, slice(None)))
    labels = [map(mixture.levels[j].label, codes) for j, codes in zip(subset, cells.codes, strict=True)]
    index = [pd.Index(list(own), name=name) for own, name in zip(labels, mixture.names(subset), strict=True)]
    return table.set_index(index) if index else table


def breakdown(mixture: Mixture, X: np.ndarray, unseen: np.ndarray) -> pd.DataFrame:
    """Of the one row in X. The empty subset is all rows: the fallback, or the offset with nothing added."""
    forecast, found = mixture.forecast(X, unseen)
    subsets, weights, lines = [*mixture.subsets, ()], np.r_[mixture.weights.mode, 0], []
    for at in np.argsort(-forecast.weights[:, 0], kind="stable")[: np.count_nonzero(forecast.weights)]:
        cell, masked = found[at, 0], forecast.weights[at, 0]
        codes = zip(subsets[at], mixture.cells[at].codes[:, cell], strict=True)
        line = {
            "subset": mixture.names(subsets[at]),
            "cell": tuple(mixture.levels[j].label(c) for j, c in codes),
        }
        line |= _statistics(mixture, at, cell) | {"weight": weights[at], "masked_weight": masked}
        lines.append(line | {"contribution": masked * line["shrunk_mean"]})
    if mixture.offset.terms:
        lines.insert(
            0, dict.fromkeys(lines[0], np.nan) | {"subset": "offset", "contribution": forecast.base[0]}
        )
    return pd.DataFrame(lines).astype({"rows": "Int64"})


def _statistics(mixture: Mixture, component: int, chosen: int | slice) -> dict:
    cells = mixture.cells[component]
    origin = 0 if mixture.offset.terms else mixture.offset.coef[0]
    return {
        "rows": cells.rows[chosen],
        "cell_mean": origin + mixture.unit * cells.means[chosen],
        "shrunk_mean": origin + mixture.unit * cells.students.mean[chosen],
        "shrunk_sd": mixture.unit * np.sqrt(cells.students.noise[chosen]),
    }
