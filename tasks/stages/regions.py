"""The units of work of the `regions` stage."""

from ...kernels.learners import Learner
from ...kernels.pairs.screen import PairTests
from ...kernels.regions import refits
from ...kernels.regions.confirm import SplitTest, confirm
from ...kernels.regions.partition import Partition
from ...kernels.regions.refits import Claims, Found, SearchPlan
from ...kernels.sample.splits import Fold, Folds
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def search(data: Handle, model: Handle, partners: dict[str, list[str]], plan: SearchPlan) -> list[Found]:
    """Partition the black box's effect of each of these features."""
    searcher = refits.Searcher(load(model), load(data), plan)
    return [searcher.found(name, others) for name, others in partners.items()]


@cached
def search_fold(
    data: Handle, learner: Learner, partitions: list[Partition], plan: SearchPlan, fold: Fold, seed: int
) -> Claims:
    """Refit without one fold's rows, and choose the splits afresh."""
    sample = load(data)
    return refits.fold_claims(sample, learner, fold.split(sample), partitions, plan, seed)


@cached
def held_out_tests(
    outcome: Handle,
    partitions: list[Partition],
    claims: list[Claims],
    pairs: PairTests,
    folds: Folds,
    alpha: float,
) -> dict[str, dict[int, SplitTest]]:
    """Test each fold's splits on the outcomes that it did not see."""
    model = load(outcome)
    return confirm(
        model, partitions, list(zip(folds.splits(model.sample), claims, strict=True)), pairs, alpha
    )


@cached
def resample_batch(
    data: Handle, learner: Learner, partitions: list[Partition], plan: SearchPlan, draws: list[int], seed: int
) -> list[dict[str, list[int]]]:
    """Refit to subsamples, and see which splits recur."""
    return [refits.recurrence(load(data), learner, partitions, plan, draw, seed) for draw in draws]
