"""Tests of two formulas for one pair."""

from holdsup.kernels import credit_portfolio, screen_representations

loans = credit_portfolio(2000)
X, y = loans.drop(columns="default"), loans["default"]
candidates = {("age", "income"): {"product": X.age * X.income, "in logs": "age * log(income)"}}
found = screen_representations(X, y, candidates, criteria=["ols", "hsic"], refute=True)
print(found.table[["criterion", "representation", "p_corrected", "winner", "robust"]])
print(found.winners()["age", "income"]["representation"])
