"""Do a pair's cells say anything that the smooth pair does not? They do for levels, or for a real step."""

from collections.abc import Sequence

import numpy as np

from ..model.around import Around
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from ..regions.jumps import Jump, SmoothPair
from ..regions.space import ORDINAL_BELOW


def steps(model: OutcomeModel, pairs: Sequence[Subset]) -> dict[Subset, Jump]:
    """The clearest jump of each pair that has a many-valued number. Its p-value counts all the pairs."""
    sample, found = model.sample, {}
    numbers = {
        j
        for j in {j for pair in pairs for j in pair}
        if not (feature := sample.features[j]).categorical
        and len(np.unique(sample.X[feature.on_line(sample.X[:, j]), j])) >= ORDINAL_BELOW
    }
    count = sum(j in numbers for pair in pairs for j in pair)
    for pair in pairs:
        if sides := [(j, z) for j, z in (pair, pair[::-1]) if z in numbers]:
            reduced = Around.of(model, pair).reduced
            smooth = [SmoothPair(model, reduced, j, z) for j, z in sides]
            jumps = [Jump(1.0) if (cut := own.best_cut()) is None else own.jump(cut) for own in smooth]
            found[pair] = Jump(min(min(jumps).p_value * count, 1.0), max(own.p_gradual for own in jumps))
    return found
