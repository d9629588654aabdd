"""The weakest pair that is found 80% of the time, as a multiple of the scenario's shape.

    python benchmarks/weakest_effect.py --data FOLDER [--steps 80] [--voted-steps 20]

A staircase draws a new table at each step. A miss raises the strength four times as far as a find lowers
it, so it settles where four in five are found. The estimate is the geometric mean after
the first fifth of the steps. The test on the outcome goes first, and the whole verdict starts where it ends.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from audits import audited
from planted import COMPARED, FIRST_SEED, SCENARIOS, Planted, plant
from threadpoolctl import threadpool_limits

from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.sample.splits import holdout

STEP = 1.3
# Rough guesses, which only shorten the way.
STARTS = {"binary": 0.7, "continuous": 0.25, "ordinal": 0.45, "survival": 0.35}
WIDER = {"corner": 4.0}
VOTED = ("product", "weak product")


def passes(planted: Planted, seed: int) -> bool:
    table = screen(planted.sample.take(holdout(planted.sample, seed).train), 0.05)[1].table()
    return planted.pairs <= set(
        zip(table.feature_a[table.passes], table.feature_b[table.passes], strict=True)
    )


def holds(planted: Planted, seed: int) -> bool:
    findings = audited(planted, seed, ["interactions"])
    return any(finding.verdict == "holds" and finding.features in planted.pairs for finding in findings)


def staircase(found: Callable[[float, int], bool], start: float, steps: int) -> tuple[float, str]:
    """The strength, and the same in words with how many of the counted steps found the pair."""
    strengths, finds = [start], []
    for seed in range(FIRST_SEED, FIRST_SEED + steps):
        finds.append(found(strengths[-1], seed))
        strengths.append(strengths[-1] * STEP ** (-0.25 if finds[-1] else 1))
    strength, counted = float(np.exp(np.log(strengths[steps // 5 :]).mean())), finds[steps // 5 :]
    return strength, f"{strength:.2f} ({sum(counted)} of {len(counted)})"


def at_strength(judge: Callable, name: str, kind: str, data: Path, strength: float, seed: int) -> bool:
    return judge(plant(replace(SCENARIOS[name], strength=strength), kind, seed, data), seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="has hour.csv and UCI_Credit_Card.csv")
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--voted-steps", type=int, default=20, help="for the products; 0 leaves the vote out")
    args = parser.parse_args()
    print("| Scenario | Target | Passes the test | Holds |\n|---|---|---|---|")
    for name, kind in ((name, kind) for name, kind in COMPARED if SCENARIOS[name].pair):
        case, voted = (name, kind, args.data), ""
        start, tested = staircase(
            partial(at_strength, passes, *case), STARTS[kind] * WIDER.get(name, 1), args.steps
        )
        if name in VOTED and args.voted_steps:
            voted = staircase(partial(at_strength, holds, *case), start, args.voted_steps)[1]
        print(f"| {name} | {kind} | {tested} | {voted} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
