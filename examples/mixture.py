"""A subset mixture that finds the one combination of levels that matters."""

import numpy as np
import pandas as pd

from holdsup.kernels import SubsetMixtureRegressor

rng = np.random.default_rng(0)
levels = {"ward": ["A", "B"], "shift": ["day", "late", "night"], "entry": ["planned", "urgent"]}
X = pd.DataFrame({name: rng.choice(values, 3000) for name, values in levels.items()})
y = 4.0 * (X["ward"] == "B") + 3.0 * ((X["shift"] == "night") & (X["entry"] == "urgent"))
y += rng.normal(0, 2, len(X))

model = SubsetMixtureRegressor(offset=True).fit(X[:2000], y[:2000])
print(model.weight_table(top=3))  # (shift, entry) leads
print(model.explain(X.iloc[[2500]]))
low, high = model.predict_interval(X[2000:], level=0.95)
print(model.calibration_table(X[2000:], y[2000:]))
