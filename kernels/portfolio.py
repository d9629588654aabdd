"""A simulated credit portfolio whose truth is known. The process is that of predykt's worked example."""

import numpy as np
import pandas as pd
from scipy.special import expit


def credit_portfolio(rows: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Loans and whether each went into `default`.

    On the log-odds scale, age x income is the only interaction. Risk is higher from 22:00 to 02:59.
    `tenure` and `month` do nothing, and `loan_amount` only follows income, which makes it a decoy.
    """
    rng = np.random.default_rng(seed)
    loans = pd.DataFrame({"age": rng.integers(21, 71, rows)})
    loans["income"] = rng.lognormal(10.9, 0.45, rows).round(-2)
    loans["utilization_rate"] = rng.beta(2, 5, rows)
    loans["delinquencies"] = rng.poisson(0.4, rows)
    loans["loan_amount"] = (loans["income"] * rng.uniform(0.2, 1.5, rows)).round(-2)
    loans["tenure"] = rng.integers(0, 240, rows)
    loans["hour"] = rng.integers(0, 24, rows)
    loans["month"] = rng.integers(1, 13, rows)

    older, richer = _standard(loans["age"]), _standard(np.log(loans["income"]))
    at_night = loans["hour"].isin([22, 23, 0, 1, 2])
    conduct = 1.6 * loans["utilization_rate"] + 0.4 * loans["delinquencies"] + at_night
    log_odds = -2.6 + conduct - 0.35 * older - 0.55 * richer - 1.1 * older * richer
    return loans.assign(default=rng.binomial(1, expit(log_odds)))


def _standard(values: pd.Series | np.ndarray) -> np.ndarray:
    values = np.asarray(values)
    return (values - values.mean()) / values.std()
