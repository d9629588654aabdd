import numpy as np
import statsmodels.api as sm

from holdsup.kernels.portfolio import credit_portfolio


def test_a_logistic_fit_recovers_the_stated_truth():
    loans = credit_portfolio(60_000, seed=1)
    age, income = ((v - v.mean()) / v.std() for v in (loans.age, np.log(loans.income)))
    night = (loans.hour >= 22) | (loans.hour <= 2)
    terms = [age, income, loans.utilization_rate, loans.delinquencies, night, age * income, loans.month]
    fit = sm.Logit(loans.default.to_numpy(), sm.add_constant(np.column_stack(terms))).fit(disp=False)
    assert (np.abs(fit.params - [-2.6, -0.35, -0.55, 1.6, 0.4, 1, -1.1, 0]) < 4 * fit.bse).all()


def test_the_seed_fixes_the_portfolio():
    assert credit_portfolio(50).equals(credit_portfolio(50))
    assert not credit_portfolio(50).equals(credit_portfolio(50, seed=1))
