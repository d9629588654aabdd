import numpy as np

from holdsup.kernels.learners import Learner
from holdsup.kernels.pairs.magnitude import out_of_fold, term_auc
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds


def test_on_noise_a_terms_auc_is_high_in_sample_and_a_half_out_of_fold():
    rng = np.random.default_rng(0)
    sample = Sample.of(rng.standard_normal((800, 2)), rng.random(800) < 0.5)
    learner, pairs = Learner("xgboost", {"n_estimators": 30, "max_depth": 6, "learning_rate": 0.5}), [(0, 1)]
    seen, splits = learner.fit(sample, 0).pair_values(sample.X, pairs), Folds(3, 0).splits(sample)
    held_out = np.concatenate([out_of_fold(sample, learner, split, pairs, 0)[1] for split in splits])
    rows = np.concatenate([split.test for split in splits])
    assert term_auc(sample, seen, rows, seen[rows])[0] > 0.7
    assert abs(term_auc(sample, seen, rows, held_out)[0] - 0.5) < 0.06
