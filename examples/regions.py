"""The regions of a feature in a fitted model, then a finder and a proposer of your own."""

# ruff: noqa: ANN001, ANN201

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

from holdsup.kernels import Partition, feature_effect, find_regions

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.normal(size=2000), "age": rng.integers(20, 80, 2000)})
y = X.dose * (X.age >= 60) + 0.2 * rng.normal(size=2000)
model = XGBRegressor(n_estimators=50, max_depth=3, n_jobs=1).fit(X, y)

partition = find_regions(model, X, "dose", max_depth=1)
print(partition)  # the tree
assert partition.rules == ["age < 60", "age ≥ 60"]
saved = Partition.from_json(partition.to_json())
leaf = saved.apply(X)  # each row's place in partition.rules


X = pd.DataFrame(np.random.default_rng(0).uniform(0, 100, (500, 2)), columns=["dose", "age"])
effect = feature_effect(lambda rows: rows.dose * (rows.age >= 60), X, "dose")  # computed once


class Retired:
    def find_regions(self, space, score_fn):
        return Partition.from_rules(space, score_fn, ["age < 65", "age >= 65"])


class Decades:
    def propose(self, node):
        return [(cut,) for cut in range(10, 100, 10)]


print(effect.find_regions(Retired()).drop)
found = effect.find_regions(continuous_proposer=Decades())
print(effect.curve(found.leaves[1].rule).at(np.array([25.0, 75.0])))  # the region's mean effect
