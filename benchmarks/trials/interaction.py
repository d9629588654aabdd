"""The conditional test. A pair cannot hold without passing it, so its error rate bounds the verdict's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from planted import SCENARIOS, Scenario, Trial, plant

from holdsup.kernels.pairs.screen import screen


def _trial(scenario: Scenario, kind: str, data: Path | None, seed: int) -> Trial:
    planted = plant(scenario, kind, seed, data)
    table = screen(planted.sample, 0.05)
    passing = set(zip(table.feature_a[table.passes], table.feature_b[table.passes], strict=True))
    return Trial(bool(passing - planted.pairs), planted.pairs <= passing if planted.pairs else None)


def trials(data: Path | None) -> dict[tuple[str, str], Callable[[int], Trial]]:
    """For each scenario and kind of target, a function from a seed to a Trial."""
    return {
        (name, kind): partial(_trial, scenario, kind, data)
        for name, scenario in SCENARIOS.items()
        for kind in scenario.kinds
        if data or not scenario.real
    }
