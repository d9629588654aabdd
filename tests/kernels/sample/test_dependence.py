import numpy as np

from holdsup.kernels.sample.dependence import Dependence


def test_the_squares_taken_along_a_combination_give_that_combinations_sandwiches():
    rng = np.random.default_rng(0)
    dependence = Dependence.of(600, rng.integers(40, size=600), rng.integers(30, size=600))
    terms, along = rng.standard_normal((600, 20)), rng.standard_normal((20, 2))
    found = Dependence.settled([along.T @ own @ along for own in dependence.squares(terms)])
    np.testing.assert_allclose(found, dependence.sandwiches(terms @ along))
