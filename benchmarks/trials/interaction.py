"""The conditional test. A pair cannot hold without passing it, so its error rate bounds the verdict's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from planted import SCENARIOS, Scenario, Trial, plant

from holdsup.kernels.pairs.screen import screen

# Each scenario runs for the kinds of target that it is hardest on.
KINDS = {
    "smooth": "binary continuous ordinal survival",
    "stepped": "continuous ordinal",
    "wave": "continuous",
    "heavy tails": "binary continuous",
    "uneven noise": "continuous",
    "rare events": "binary survival",
    "many levels": "binary",
    "missing": "binary continuous",
    "groups": "binary continuous survival",
    "15 groups": "binary",
    "15 groups, own slopes": "continuous",
    "time": "continuous",
    "weights": "binary continuous",
    "categorical": "binary ordinal",
    "not proportional": "ordinal survival",
    "small": "binary continuous ordinal survival",
    "large": "continuous",
    "product": "binary continuous survival",
    "weak product": "continuous",
    "corner": "binary continuous",
    "xor": "binary ordinal",
    "number x category": "binary",
    "twins": "continuous",
    "wide": "continuous",
    "bike features": "continuous",
    "credit features": "binary",
}


def _trial(scenario: Scenario, kind: str, data: Path | None, seed: int) -> Trial:
    planted = plant(scenario, kind, seed, data)
    table = screen(planted.sample, 0.05)
    passing = set(zip(table.feature_a[table.passes], table.feature_b[table.passes], strict=True))
    return Trial(bool(passing - planted.pairs), planted.pairs <= passing if planted.pairs else None)


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name, kind): partial(_trial, SCENARIOS[name], kind, data)
        for name, kinds in KINDS.items()
        for kind in kinds.split()
        if data or not SCENARIOS[name].real
    }
