"""A score's stability over seeds, and a contest of two configurations."""

# ruff: noqa: ANN001, ANN201

from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from holdsup.kernels import compare_configurations, credit_portfolio, seed_stability
from holdsup.report.seed_figures import diagnostics

loans = credit_portfolio(1500)
y = loans.pop("default")


def auc(seed, depth=5):
    model = RandomForestClassifier(10, max_depth=depth, random_state=seed).fit(loans[:1000], y[:1000])
    return roc_auc_score(y[1000:], model.predict_proba(loans[1000:])[:, 1])


found = seed_stability(auc, sigma_max=0.005, n_seeds=30)
print(found.grade, found.reason, found.summary())
figure = diagnostics(found, "AUC")

contest = compare_configurations({"deep": auc, "shallow": lambda seed: auc(seed, 2)}, n_seeds=12)
print(contest.tuned, contest.luck, contest.table)
