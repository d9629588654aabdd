"""The units of work of the `regions` stage."""

from ...kernels.learners import Learner
from ...kernels.pairs.screen import PairTests
from ...kernels.regions import refits
from ...kernels.regions.confirm import SplitTest, SplitTester
from ...kernels.regions.refits import Found, SearchPlan, Splits
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def search(
    data: Handle,
    model: Handle,
    outcome: Handle,
    pairs: PairTests,
    names: list[str],
    plan: SearchPlan,
    alpha: float,
) -> list[tuple[Found, dict[int, SplitTest]]]:
    """Partition the black box's effect of each of these features, and test the splits on the outcome."""
    searcher, tester = (
        refits.Searcher(load(model), load(data), plan),
        SplitTester(load(outcome), pairs, alpha),
    )
    return [tester.search(searcher, name) for name in names]


@cached
def resample_batch(
    data: Handle, learner: Learner, splits: list[Splits], plan: SearchPlan, draws: list[int], seed: int
) -> list[dict[str, list[int]]]:
    """Refit to subsamples, and see which splits recur."""
    return [refits.recurrence(load(data), learner, splits, plan, draw, seed) for draw in draws]
