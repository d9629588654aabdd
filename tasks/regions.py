"""The units of work of the `regions` stage."""

from ..kernels.learners import Learner
from ..kernels.regions import refits
from ..kernels.regions.confirm import Pairs, Tested, confirm
from ..kernels.regions.partition import Partition
from ..kernels.regions.refits import Claims, Found, Plan
from ..kernels.splits import folds
from .caching import cached
from .store import Handle, load


@cached
def search(data: Handle, model: Handle, partners: dict[str, list[str]], plan: Plan) -> list[Found]:
    """Partition the black box's effect of each of these features."""
    searcher = refits.Searcher(load(model), load(data), plan)
    return [searcher.found(name, others) for name, others in partners.items()]


@cached
def search_fold(
    data: Handle, learner: Learner, partitions: list[Partition], plan: Plan, fold: int, seed: int
) -> Claims:
    """Refit without one fold's rows, and choose the splits afresh."""
    sample = load(data)
    return refits.fold_claims(
        sample, learner, folds(sample, refits.FOLDS, seed)[fold], partitions, plan, seed
    )


@cached
def held_out_tests(
    data: Handle, partitions: list[Partition], claims: list[Claims], pairs: Pairs, alpha: float, seed: int
) -> dict[str, dict[int, Tested]]:
    """Test each fold's splits on the outcomes that it did not see."""
    sample = load(data)
    return confirm(
        sample, partitions, list(zip(folds(sample, refits.FOLDS, seed), claims, strict=True)), pairs, alpha
    )


@cached
def resample_batch(
    data: Handle, learner: Learner, partitions: list[Partition], plan: Plan, draws: list[int], seed: int
) -> list[dict[str, list[int]]]:
    """Refit to subsamples, and see which splits recur."""
    return [refits.recurrence(load(data), learner, partitions, plan, draw, seed) for draw in draws]
