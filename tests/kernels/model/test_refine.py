import numpy as np
import pytest
from planted import Scenario, plant

from holdsup.kernels.model.fit import Fit
from holdsup.kernels.model.refine import MainEffects
from holdsup.kernels.sample import Sample


@pytest.mark.parametrize("mains", ["stepped", "wave"])
def test_steps_and_waves_are_fitted_down_to_the_noise(mains):
    sample = plant(Scenario(mains=mains, noise=0.1), "continuous", 0).sample
    assert (sample.target.y - MainEffects(sample).fit().eta).std() < 0.12


def test_the_best_step_is_the_one_that_refitting_at_every_cut_finds():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    y = x + 2 * (x > 0.4) + 0.5 * rng.standard_normal(200)
    sample = Sample.of(x[:, None], y)

    def misfit(cut):
        return np.linalg.lstsq(np.column_stack([np.ones(200), x, x > cut]), y)[1][0]

    step = MainEffects(sample).best_step(Fit.of(sample, {0: sample.X}), 0, sample.X, np.ones((200, 1)))
    assert step.cut == min(np.sort(x)[5:-6], key=misfit)
