"""The verdict on one cyclical feature.

details of a finding: `period`, `split_points` (bin j starts at the j-th, in the encoded values of Sample.X,
and the last wraps), `bins`, `ranges`, `iv`, `p_steps` (the test of 1, 2, ... bins), `turns` and
`looked_real`. Its effect is the gap on the link scale between the `highest` and the `lowest` arc, whose
95% interval is `effect_interval`. A finding that does not hold has one bin.
"""

from typing import Any

import numpy as np
from scipy.special import ndtri

from ..findings import Finding
from ..inference.influence import Influence
from ..inference.score_test import ScoreTest
from ..inference.status import Evidence, Status
from ..model.fit import Fit
from ..model.refine import MainEffects
from ..sample import Sample
from .binning import Binning, Support, describe, support, usual_draws
from .circle import Circle, Rules

# The usual rule: at least two bins, 0.02 of IV for each, and a feature is of use from an IV of 0.02.
_USUAL_PENALTY = _USEFUL_IV = 0.02
_SEEN = "The outcome varies round the cycle"


def examine(sample: Sample, j: int, rules: Rules, alpha: float, seed: int) -> tuple[Finding, Binning]:
    """Every cyclical feature of the sample gets an equal part of alpha, for its bins and their number."""
    count = sum(feature.period is not None for feature in sample.features)
    circle, level = Circle(sample, j, rules), alpha / count
    found = support(circle, level, usual_draws(level), seed)
    # A penalty may ask for fewer bins than the data supports, and never for more.
    partition = circle.penalised(rules.penalty, 1, found.bins) if rules.penalty else circle.best(found.bins)
    assert partition is not None
    binning = describe(circle, partition)
    status, words = _status(binning, found, level)
    if status is Status.PASSES and _stands_for_others(sample, j, binning, level):
        status, words = Status.UNCONFIRMED, {"seen": _SEEN, "doubt": "the other features explain that"}
        binning = describe(circle, circle.best(1) or partition)
    verdict = status.verdict
    details: dict[str, Any] = {
        "period": circle.period,
        "split_points": binning.split_points.tolist(),
        "bins": binning.n_bins,
        "ranges": binning.table.range[: binning.n_bins].tolist(),
        "iv": binning.iv if circle.binary else None,
        "p_steps": [test.p_value for test in found.tests],
        "turns": found.turns,
    }
    effect = None
    if verdict == "holds":
        arcs = binning.table.iloc[: binning.n_bins]
        levels = -arcs.woe if circle.binary else arcs.effect
        effect = float(np.ptp(levels))
        details |= {"highest": arcs.range[levels.idxmax()], "lowest": arcs.range[levels.idxmin()]}
        reach = _reach(sample, binning.bin_of(sample.X[:, j]), levels.idxmax(), levels.idxmin())
        details["effect_interval"] = [effect - reach, effect + reach]
    elif circle.binary and (usual := circle.penalised(_USUAL_PENALTY, 2, rules.max_bins)):
        gained = usual.objective - partition.objective
        details["looked_real"] = bool(gained >= _USEFUL_IV)
    if verdict == "inconclusive" and found.tests:
        details["looked_real"] = True
    p = found.tests[0].p_value if found.tests else None
    adjusted = None if p is None else min(1.0, p * count)
    names = (circle.feature.name,)
    return Evidence(status, p, adjusted).finding(
        "cyclical_bins", names, (), effect, None, details, **words
    ), binning


def _reach(sample: Sample, bins: np.ndarray, highest: Any, lowest: Any) -> float:
    """Half the 95% interval of the gap between two bins. It takes the cuts as given."""
    others = [at for at in np.unique(bins) if at != lowest]
    fit = Fit.of(sample, {0: 1.0 * np.equal.outer(bins, others)}, 30.0)
    gap = 1.0 * np.equal.outer([highest], others)
    return float(ndtri(0.975) * Influence(fit).uncertainty(fit.block(0)).errors(gap)[0])


def _stands_for_others(sample: Sample, j: int, binning: Binning, level: float) -> bool:
    """Whether the other features take most of the bins' evidence, as the temperature can a month's."""
    others = [k for k in range(len(sample.features)) if k != j]
    if not others:
        return False
    columns = 1.0 * (binning.bin_of(sample.X[:, j])[:, None] == np.arange(1, binning.n_bins))
    fits = Fit.of(sample, {}), MainEffects(sample.select(others)).fit()
    alone, beside = (ScoreTest(fit, drift=False).test(columns) for fit in fits)
    return beside.p_value > level and beside.statistic < alone.statistic / 2


def _status(binning: Binning, found: Support, level: float) -> tuple[Status, dict[str, str]]:
    if binning.n_bins > 1:
        ranges = binning.table.range[: binning.n_bins].tolist()
        return Status.PASSES, {
            "claim": f"The data supports {len(ranges)} bins: {', '.join(ranges[:-1])} and {ranges[-1]}"
        }
    if not found.tests:
        return Status.UNCERTAIN, {
            "bound": "No two bins would each have enough rows and events, so it keeps one bin"
        }
    if found.bins == 1 and found.tests[0].p_independent > level:
        return Status.REFUTED, {
            "doubt": "No part of the cycle differs from the rest by more than chance: one bin"
        }
    doubt = "by no more than rows that move together could give"
    if found.bins > 1:
        doubt = "by less than the penalty for a bin"
    elif found.turns:
        turns = "once or less" if found.turns == 1 else f"only {found.turns} times"
        doubt = f"the data goes round it {turns}, so its pattern could be drift over time"
    return Status.UNCONFIRMED, {"seen": _SEEN, "doubt": doubt}
