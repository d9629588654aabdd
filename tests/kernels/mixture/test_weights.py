import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from holdsup.kernels.mixture.weights import Posterior, Weights


def problem(seed, subsets=6, rows=300):
    rng = np.random.default_rng(seed)
    logs = rng.normal(rng.normal(0, 0.5, (subsets, 1)), 1.5, (subsets, rows))
    logs[1:][rng.random((subsets - 1, rows)) < 0.3] = -np.inf
    return logs, rng.lognormal(0, 0.5, rows), rng.uniform(0.01, 1, subsets)


def plain_loss(p, densities, weights, prior, log=np.log):
    masked = (densities > 0) * p[:, None]
    return -(weights * log((masked / masked.sum(0) * densities).sum(0))).sum() - (prior * log(p)).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_and_hessian_agree_with_autograd(seed):
    torch = pytest.importorskip("torch")
    logs, weights, prior = problem(seed)
    posterior, eta = Posterior.of(logs.copy(), weights, prior), np.random.default_rng(seed).normal(size=6)

    def loss(eta):
        return plain_loss(eta.softmax(0), *map(torch.tensor, (np.exp(logs), weights, prior)), log=torch.log)

    gradient = torch.autograd.functional.jacobian(loss, torch.tensor(eta)).numpy()
    hessian = torch.autograd.functional.hessian(loss, torch.tensor(eta)).numpy()
    assert posterior.gradient(softmax(eta)) == pytest.approx(gradient, abs=1e-9)
    assert posterior.hessian(softmax(eta)) == pytest.approx(hessian, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_mode_is_that_of_a_general_optimiser(seed):
    logs, weights, prior = problem(seed, subsets=12)
    slow = minimize(lambda eta: plain_loss(softmax(eta), np.exp(logs), weights, prior), np.zeros(12))
    mode = Posterior.of(logs.copy(), weights, prior).mode()
    assert plain_loss(mode, np.exp(logs), weights, prior) < slow.fun + 1e-3
    assert mode == pytest.approx(softmax(slow.x), abs=1e-3)


def test_the_laplace_covariance_is_the_multinomials_when_each_row_fits_one_subset():
    counts = np.array([500, 300, 200])
    logs = np.where(np.arange(3)[:, None] == np.repeat(range(3), counts), 0, -80.0)
    found = Weights.of(Posterior.of(logs, np.ones(1000), np.ones(3)))
    p = (counts + 1) / 1003
    assert found.mode == pytest.approx(p)
    assert found.covariance == pytest.approx((np.diag(p) - np.outer(p, p)) / 1003)
