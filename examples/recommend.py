"""Tests of curves and exclusions on the outcome, and Riley's budget."""

import numpy as np
import pandas as pd

from holdsup.kernels import Sample, confirm, entered_pairs, riley_budget

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((1000, 3)), columns=["age", "dose", "noise"])
sample = Sample.of(X, X.age**2 + X.dose + rng.standard_normal(1000))

found = confirm(sample, entered_pairs(sample))
print(found.curves[["feature", "status", "p_adjusted"]])
print(found.exclusions[["feature", "status", "share_high"]])
print(riley_budget(sample)["p_max"])
