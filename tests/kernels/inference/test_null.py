import numpy as np
import pytest
from planted import KINDS, Scenario, plant

from holdsup.kernels.inference.null import Null
from holdsup.kernels.model.refine import MainEffects


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_rows_of_one_group_depend_on_each_other_as_the_real_ones_do(kind):
    sample = plant(Scenario(rows=4000, twist="groups"), kind, 0).sample
    eta = MainEffects(sample).fit().eta
    drawn = Null.of(sample, eta, eta).draw(sample, 99)

    def design_effect(target):
        residual = target.working(eta, sample.weights).residual
        return np.bincount(sample.groups, residual).var() / residual.var() / 20

    assert design_effect(sample.target) > 3
    assert design_effect(drawn) == pytest.approx(design_effect(sample.target), rel=0.3)
