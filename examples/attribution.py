"""The three layers of a fitted model's attribution, for two named groups."""

from lightgbm import LGBMClassifier

from holdsup.kernels import attribution_layers, credit_portfolio

loans = credit_portfolio(1000)
X, y = loans.drop(columns="default"), loans["default"]
model = LGBMClassifier(n_estimators=30, max_depth=3, verbose=-1).fit(X, y)

layers = attribution_layers(model, X, {"demographics": ["age", "income"], "calendar": ["hour", "month"]})
print(layers.layer(2).head())
print(layers.summary(3, "mean_abs"))
print(layers.compare())
