import numpy as np
import pytest

from holdsup.kernels.inference.gain import gains
from holdsup.kernels.mixture.held_out import fold_losses, is_settled, settled_losses
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import Folds

ROWS = 10_000


def drawn(**design):
    """0 × 1 and 0 × 1 × 2 are real, and 2 × 3 is not."""
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(ROWS, 4)) - 1.0
    return Sample.of(X, rng.normal(X.sum(axis=1) + X[:, 0] * X[:, 1] * (0.5 + 0.4 * X[:, 2])), **design)


def test_in_a_large_table_the_cells_gain_as_much_as_beside_refitted_models():
    sample, folds, subsets = drawn(), Folds(3, 0), [(0, 1), (2, 3), (0, 1, 2)]
    refitted = np.concatenate(
        [fold_losses(sample, own, subsets, [(0, 1)], 4) for own in folds.splits(sample)]
    )
    settled = settled_losses(OutcomeModel(sample).with_terms([(0, 1)]), folds, subsets, 4)
    slow, fast = (gains(sample.take(folds.tested(sample)), losses) for losses in (refitted, settled))
    assert [gain.interval(0.05)[0] > 0 for gain in fast] == [True, False, True]
    for k in (0, 2):
        assert fast[k].share == pytest.approx(slow[k].share, abs=slow[k].error / 2)


def test_a_table_is_settled_only_with_many_independent_rows():
    assert is_settled(drawn())
    assert not is_settled(drawn(groups=np.arange(ROWS) % 200))
    assert not is_settled(drawn().take(np.arange(5000)))
