"""Tables for the tests of the subset mixture."""

import numpy as np
import pandas as pd


def worked_example(rows, seed):
    """The process of subset-mixture-model's worked example: a main effect of region, and season x tier."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({n: rng.integers(0, k, rows) for n, k in {"region": 2, "season": 3, "tier": 2}.items()})
    return X, (5.0 * X.region + 3.0 * (X.season == 1) * X.tier + rng.normal(0, 2, rows)).to_numpy()


def categories(rows, columns, levels, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(0, levels, (rows, columns))).add_prefix("c"), rng


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))
