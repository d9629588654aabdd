"""SHAP values and interaction values of a boosted model."""

import xgboost

from holdsup.kernels import (
    credit_portfolio,
    interaction_strength,
    shap_explanation,
    shap_interactions,
    shap_values,
)

loans = credit_portfolio()
X = loans.drop(columns="default")
model = xgboost.XGBClassifier(n_estimators=50, max_depth=4).fit(X, loans["default"])


print(shap_values(model, X).shape)  # (rows, features)
print(shap_interactions(model, X).shape)  # (rows, features, features)
print(interaction_strength(model, X))  # frame of mean absolute interaction values; takes weights=
explanation = shap_explanation(model, X)  # for shap's plots
