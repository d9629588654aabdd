"""Does the outcome bear a split out?

Each test is on all rows of the split's parent, beside flexible main effects and every other pair. A cut in a
number must add a jump to the smooth pair. A grouping of levels must give the feature different effects.
The black box chose the split on these same rows, so each p-value counts every split that it could have made.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..inference.score_test import ScoreTest
from ..model.around import Around
from ..model.design import at_points, centred, crossed
from ..model.fit import Fit
from ..model.outcome import OutcomeModel
from ..model.refine import FLAT_PRIOR, main_keys
from ..model.term import Subset
from ..pairs.screen import PairTests
from .disclosure import pooled
from .jumps import SmoothPair
from .partition import Partition
from .refits import Found, Searcher
from .space import rows_in

# Of alpha: for first cuts, and as much for first groupings. Each further depth has a fifth of the one above.
_FIRST_SHARE = 0.4
_DEEPER_SHARE = 0.2
_MOST_SEARCHES = 3
_LEAST_OUTCOMES = 20
_KEPT_FITS = 3


@dataclass(frozen=True)
class SplitTest:
    """`p_value` counts every cut or grouping of one column, and `p_adjusted` every column and depth too.

    `p_gradual` is against a change in one step. A grouping of levels has none.
    """

    p_value: float
    p_adjusted: float
    p_gradual: float | None = None


class SplitTester:
    """Tests splits in the model of the outcome, given the evidence on its `pairs`."""

    def __init__(self, model: OutcomeModel, pairs: PairTests, alpha: float) -> None:
        self._given, self._pairs, self._alpha, self._sample = model, pairs, alpha, model.sample
        # A pair is tested from both of its sides, and at several depths.
        self._around = lru_cache(_KEPT_FITS)(lambda pair: Around.of(self._model, pair))

    @cached_property
    def _model(self) -> OutcomeModel:
        """Where the data cannot tell two pairs apart, either may be the one to adjust for."""
        pairs = self._pairs
        return self._given.with_terms(
            [rival for pair in pairs.entered if (rival := pairs.evidence[pair].rival)]
        )

    def search(self, searcher: Searcher, name: str) -> tuple[Found, dict[int, SplitTest]]:
        """A feature's partition and its tests. A gradual change can hide a split on another partner."""
        partners, tried = self._pairs.partners(name), []
        for _ in range(_MOST_SEARCHES):
            found = searcher.found(name, partners)
            if (first := found.partition.regions[0].split_on) not in partners:
                return tried[0] if tried else (found, {})
            found, tests = self._tested(searcher, found)
            tried.append((found, tests))
            if tests[0].p_adjusted <= self._alpha:
                return found, tests
            if not (partners := [other for other in partners if other != first]):
                break
        return tried[0]

    def _tested(self, searcher: Searcher, found: Found) -> tuple[Found, dict[int, SplitTest]]:
        """By region. A split is tested only if its pair and the splits above it hold.

        A cut that holds goes to where the outcome puts it, since a black box has only the edges of its bins.
        """
        partners, tests, factors = self._pairs.partners(found.partition.feature), {}, {0: 1 / _FIRST_SHARE}
        while factors:
            factor = factors.pop(index := min(factors))
            if found.partition.regions[index].split_on not in partners:
                continue
            tests[index], cut = self._test(found.partition, index, factor, searcher.least_share)
            if tests[index].p_adjusted <= self._alpha:
                found = found if cut is None else searcher.moved(found, index, cut)
                children = found.partition.children(index)
                factors |= dict.fromkeys(children, factor * len(children) / _DEEPER_SHARE)
        return found, tests

    def _test(
        self, partition: Partition, index: int, factor: float, least_share: float | None
    ) -> tuple[SplitTest, float | None]:
        """The split's test, and a better cut if there is one."""
        sample, model, region = self._sample, self._model, partition.regions[index]
        j, z = sample.index(partition.feature), sample.index(str(region.split_on))
        pair, rules = _pair(j, z), [partition.regions[child].rule for child in partition.children(index)]
        split = sample.select(sorted({z, *(sample.index(condition.feature) for condition in region.rule)}))
        X = pooled(split.X, split)
        rows = np.flatnonzero(rows_in(region.rule, X, split.names))
        if index and (not len(rows) or sample.target.take(rows).effective_size() < _LEAST_OUTCOMES):
            return SplitTest(1.0, 1.0), None
        sides = np.column_stack([rows_in(rule, X, split.names)[rows] for rule in rules])
        fit = reduced = self._around(pair).reduced
        if index:
            above = [_pair(j, sample.index(condition.feature)) for condition in region.rule]
            fit = self._refitted(self._around(pair), rows, [*above, *model.alike(pair, model.terms)])

        feature, x = sample.features[z], X[rows, split.index(sample.names[z])]
        seen = feature.on_line(x)
        starts = sorted(x[side & seen].min() for side in sides.T if (side & seen).any())
        if not feature.categorical and len(starts) > 1 and len(np.unique(x[seen])) > 2:
            smooth = SmoothPair(model, reduced, j, z, (rows, fit))
            jump, cut = max(smooth.jump(cut) for cut in starts[1:]), None
            best = smooth.best_cut(least_share * len(sample)) if least_share and len(rules) == 2 else None
            if best is not None and (moved := smooth.p_jump(best)) < jump.p_value:
                jump, cut = jump._replace(p_value=moved), best
            # A jump is independent of the smooth directions that chose the pairs, so only those count.
            count = sum(len(self._pairs.partners(name)) for name in sample.names)
            return SplitTest(jump.p_value, min(jump.p_value * count * factor, 1.0), jump.p_gradual), cut

        levels = len(np.unique(x)) if feature.categorical else 2 + sum(gap.any() for gap in feature.gaps(x))
        groupings, count = 2.0 ** min(levels - 1, 64) - 1, 2 * len(model.pairs)
        p_beside = self._differ(fit, j, rows, sides)
        p_value = min(p_beside * max(groupings, 1), 1.0)
        if not index and p_beside <= self._alpha < p_value * count * factor and pair in model.terms:
            # Few rows may tell two real pairs apart, as only holidays tell working days from weekdays. The
            # pair has beaten the look-alikes that entered after it, so beside them it needs no correction.
            later = model.alike(pair, model.terms[model.terms.index(pair) + 1 :])
            p_value = min(self._differ(fit.without(*later), j, rows, sides) * groupings, p_value)
        return SplitTest(p_value, min(max(p_value * count * factor, p_beside), 1.0)), None

    def _refitted(self, around: Around, rows: np.ndarray, near: list[Subset]) -> Fit:
        """On some rows. Held blocks, and the terms that are not `near`, keep their shapes as one column."""
        fit, far = around.whole, [term for term in self._model.terms if term not in near]
        free = {*around.reduced.owners, *near, *(key for term in near for j in term for key in main_keys(j))}
        keys = [key for key in dict.fromkeys(fit.owners) if key in free and key not in far]
        rest = fit.part(*{*fit.owners} - {*keys})[rows, None] / self._sample.target.unit(self._sample.weights)
        return fit.on(rows, keys=keys).extend({"rest": rest - rest.mean()}, FLAT_PRIOR)

    def _differ(self, fit: Fit, j: int, rows: np.ndarray, sides: np.ndarray) -> float:
        """The p-value against one effect of feature j on all of the (rows, children) sides."""
        probes, contrasts = self._model.probes[j], (sides - sides.mean(axis=0))[:, 1:]
        grid = self._sample.grid(j)
        profiles = centred(grid.take(rows), at_points(grid, probes.block))
        fit = fit.extend({"sides": contrasts, "profiles": profiles})
        (scores,) = ScoreTest(fit).scores([crossed(profiles, contrasts)])
        place = np.arange(profiles.shape[1] * contrasts.shape[1]).reshape(-1, contrasts.shape[1])
        tests = {
            "trend": probes.shapes[: probes.trend],
            "effect": probes.effect,
            "curves": probes.shapes[: probes.curves] + probes.missing,
            "levels": probes.shapes,
        }
        return scores.combined({name: place[own].ravel().tolist() for name, own in tests.items()}).p_value


def _pair(j: int, z: int) -> Subset:
    return min(j, z), max(j, z)


def holding_splits(
    partition: Partition, tests: Mapping[int, SplitTest], pairs: PairTests, alpha: float
) -> dict[int, float]:
    """The regions whose split holds, each with its adjusted p-value, which is no less than its parent's."""
    held: dict[int | None, float] = {None: 0.0}
    for index, test in sorted(tests.items()):
        region = partition.regions[index]
        paired = pairs.p_adjusted(partition.feature, region.split_on)
        if paired is not None and region.parent in held and test.p_adjusted <= alpha:
            held[index] = max(test.p_adjusted, paired, held[region.parent])
    return {index: p for index, p in held.items() if index is not None}
