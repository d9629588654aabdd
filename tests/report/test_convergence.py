import numpy as np

from holdsup.report import figures, pair_figures


def test_the_draws_are_shown_beside_the_observed_size_and_their_means_as_they_settle():
    draws = {"observed": 9.0, "null": np.array([1.0, 3.0, 2.0]), "bootstrap": np.array([8.0, 10.0])}
    with figures.house_style():
        sizes, null, bootstrap = pair_figures.distributions({"xgboost": draws}).axes
    assert sizes.collections[0].get_segments()[0][0, 0] == 9
    assert len(sizes.patches) == 2
    assert null.lines[0].get_ydata().tolist() == [1, 2, 2]
    assert bootstrap.lines[0].get_ydata().tolist() == [8, 9]
