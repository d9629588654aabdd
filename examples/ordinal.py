"""An ordinal decomposition of three grades, and its ranked probability score."""

import numpy as np
import pandas as pd

from holdsup.kernels import OrdinalDecomposition, ordinal_metrics

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.normal(size=600), "ward": rng.choice(["east", "west"], 600)})
order = ["mild", "moderate", "severe"]
y = np.array(order)[np.digitize(X["dose"] + rng.logistic(size=600), [-1, 1])]

model = OrdinalDecomposition("logistic", "one-vs-next", order).fit(X[:400], y[:400])
print(model.predict(X[400:405]))
print(ordinal_metrics(y[400:], model.predict_proba(X[400:]), model.classes_)["rps"])
