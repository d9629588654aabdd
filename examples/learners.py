"""A scikit-learn estimator as a learner, in a study and alone."""

from sklearn.ensemble import ExtraTreesClassifier

from holdsup.flows import Study
from holdsup.kernels import Learner, Sample, credit_portfolio

trees = ExtraTreesClassifier(n_estimators=30, max_depth=5)
study = Study(target="default", learners=["xgboost", trees])

loans = credit_portfolio(1000)
sample = Sample.of(loans.drop(columns="default"), loans["default"])
model = Learner.of(trees).fit(sample, seed=0)
print(model.strength(sample.X).round(2))
