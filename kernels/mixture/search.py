"""Which subsets enter the mixture: all of them where they are few, and otherwise the most promising."""

from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb

from ..model.term import Subset

MOST_SUBSETS = 4096
_CANDIDATES = 2500
# Pure interactions leave no trace in their smaller subsets, so the search always goes this far.
_BLIND_ORDER = 3


def subset_count(features: int, order: int) -> int:
    return sum(comb(features, k) for k in range(1, min(order, features) + 1))


def choose(
    features: Sequence[int],
    order: int,
    most: int,
    evidence: Callable[[Subset], float],
    allowed: Callable[[Subset], bool] = lambda subset: True,
) -> list[Subset]:
    """At most `most` subsets of up to `order` features, by size and then by position.

    The search extends the best subsets of each size by one feature, for as long as that finds a better one.
    """
    order = min(order, len(features))
    if subset_count(len(features), order) <= most:
        return [s for k in range(1, order + 1) for s in combinations(sorted(features), k) if allowed(s)]
    ranked: list[list[Subset]] = []
    parents: list[Subset] = [()]
    best = -float("inf")
    for size in range(1, order + 1):
        budget = _CANDIDATES if size <= _BLIND_ORDER else _CANDIDATES // 5
        candidates: dict[Subset, None] = {}
        for parent in parents:
            candidates |= {tuple(sorted((*parent, j))): None for j in features if j not in parent}
            if len(candidates) >= budget:
                break
        scores = {subset: evidence(subset) for subset in candidates}
        parents = sorted(scores, key=lambda subset: -scores[subset])
        ranked.append([subset for subset in parents if allowed(subset)])
        if size >= _BLIND_ORDER and scores[parents[0]] <= best:
            break
        best = max(best, scores[parents[0]])
    # Sizes take turns, so that small subsets are there to fall back on where a large one has no cell.
    turns = sorted((rank, len(s), s) for subsets in ranked for rank, s in enumerate(subsets))
    return sorted((subset for *_, subset in turns[:most]), key=lambda subset: (len(subset), subset))
