from itertools import combinations

import numpy as np
import pandas as pd

from holdsup.kernels import iv_uplift


def test_pairs_are_ordered_by_their_held_out_uplift_and_not_the_in_sample_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 5, (600, 4)), columns=list("abcd")).astype("category")
    pairs = iv_uplift(X, rng.random(600) < 0.3, list(combinations(X, 2))).pairs
    assert pairs.held_out_uplift.is_monotonic_decreasing
    assert not pairs.uplift.is_monotonic_decreasing
