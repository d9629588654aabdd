"""The conditional test of every pair, with no server."""

from holdsup.kernels import credit_portfolio, screen_interactions

loans = credit_portfolio()
pairs = screen_interactions(loans.drop(columns="default"), loans["default"])
print(pairs[pairs.passes][["feature_a", "feature_b", "p_value", "p_adjusted"]])
