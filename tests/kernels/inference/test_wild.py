import numpy as np
import pytest
from scipy.special import chdtrc

from holdsup.kernels.inference.wild import normal_equivalent

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "terms",
    [
        RNG.standard_normal(35),
        RNG.standard_normal(100) * RNG.standard_normal(100),
        np.r_[6, np.ones(40)] + RNG.random(41),
    ],
    ids=["even", "products", "one large"],
)
@pytest.mark.parametrize("statistic", [4.0, 8.0])
def test_the_tail_is_that_of_drawing_the_signs(terms, statistic):
    signs = 2 * np.random.default_rng(1).integers(2, size=(200_000, len(terms)), dtype=np.int8) - 1
    drawn = np.mean((signs @ terms) ** 2 / (terms @ terms) >= statistic)
    assert chdtrc(1, normal_equivalent(statistic, terms)) == pytest.approx(
        min(drawn, chdtrc(1, statistic)), rel=0.3
    )


def test_a_few_terms_cannot_give_a_p_value_much_below_the_chance_of_their_signs():
    assert chdtrc(1, normal_equivalent(8.0, np.ones(8))) > 0.5 * 2**-7
