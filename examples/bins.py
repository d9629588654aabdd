"""Cyclical bins for the hour of a loan, and the IV uplift of one pair."""

from holdsup.kernels import CyclicalBinner, credit_portfolio, iv_uplift
from holdsup.report.bin_figures import clock

loans = credit_portfolio()
binner = CyclicalBinner(24).fit(loans["hour"], loans["default"])
print(binner.split_points_, binner.n_bins_, binner.iv_, binner.p_value_)
print(binner.summary(), binner.woe_table(), binner.transform_woe([23, 12]))
figure = clock(binner.result_, "default")

screen = iv_uplift(loans, loans["default"], [("age", "income")])
print(screen.pairs, screen.binning_table("age", "income"))
