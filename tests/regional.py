"""A table and a function whose regions are known, for the tests of regions."""

import numpy as np
import pandas as pd

from holdsup.kernels.inference.status import Evidence, Status
from holdsup.kernels.pairs.screen import PairTests


def table(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["a", "b", "c"])
    return frame.assign(grade=rng.integers(0, 4, rows), kind=pd.Categorical(rng.choice(list("pqrs"), rows)))


def truth(X):
    """a's slope depends on b, and where b is high on the kind. The others' depend on c."""
    steep = (X.b >= 0.3) * (4 + 2 * X.kind.isin(["p", "r"]))
    return X.a * steep + X.a**2 + X.grade**1.5 * (X.c > 0) + X.kind.isin(["s"]) * X.c


def slopes(X):
    return np.column_stack([(truth(X.assign(a=X.a + 1e-7)) - truth(X)) / 1e-7, np.zeros((len(X), 4))])


def masks(effect, partition):
    return [effect.space.mask(leaf.rule) for leaf in partition.leaves]


def declared(names, holding=(), entered=(), doubted=()):
    """The conditional test's evidence, by decree. A pair is two of the names."""

    def indices(pairs):
        return [tuple(sorted(map(list(names).index, pair))) for pair in pairs]

    evidence = dict.fromkeys(indices(entered), Evidence(Status.ABSENT))
    evidence |= dict.fromkeys(indices(doubted), Evidence(Status.AMBIGUOUS))
    evidence |= dict.fromkeys(indices(holding), Evidence(Status.PASSES, 0.0, 0.0))
    return PairTests(list(names), evidence, indices(entered))
