import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from holdsup.kernels import CyclicalBinner, SubsetMixtureRegressor, screen_interactions
from holdsup.kernels.model.fit import Fit
from holdsup.kernels.proportionality import proportionality
from holdsup.kernels.recommend.classical import riley_budget
from holdsup.kernels.recommend.confirm import confirm
from holdsup.kernels.representations import screen_representations
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival

KERNELS = {
    "interactions": screen_interactions,
    "representations": lambda X, y: screen_representations(X, y, [("x0", "x1")]),
    "mixture": lambda X, y: SubsetMixtureRegressor(offset=True).fit(X, y),
    "bins": lambda X, y: CyclicalBinner(min_bins=2).fit(X[:, :1], y),
    "confirm": lambda X, y: confirm(Sample.of(X, y), []),
    "budget": lambda X, y: riley_budget(Sample.of(X, y)),
    "proportionality": lambda X, y: proportionality(Sample.of(X, Survival(y, np.ones(len(y))))),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_public_kernel_fits_on_one_thread_and_gives_the_others_back(name, monkeypatch):
    blas, extend, seen = ThreadpoolController().select(user_api="blas"), Fit.extend, set()

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def watched(*arguments):
        seen.update(threads())
        return extend(*arguments)

    monkeypatch.setattr(Fit, "extend", watched)
    rng = np.random.default_rng(0)
    with blas.limit(limits=2):
        KERNELS[name](rng.integers(0, 24, (200, 2)), rng.exponential(size=200))
        assert (seen, threads()) == ({1}, {2})
