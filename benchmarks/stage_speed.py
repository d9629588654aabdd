"""The interactions stage of the demo beside its own model fits, and on two workers beside one.

    python benchmarks/stage_speed.py

Times are on the wall clock, from the stage's start to its end, so the machine must be otherwise idle.
The bare loop hands each of the stage's fits, with its settings and labels, to the library's own `train`.
Its rows are binned before its clock starts. Each figure is the median of three turns.
"""

import os
import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any
from unittest.mock import patch

import lightgbm
import xgboost

from holdsup.flows import interactions
from holdsup.kernels.learners import forest
from holdsup.kernels.learners import lightgbm as our_lightgbm
from holdsup.kernels.learners import xgboost as our_xgboost
from holdsup.kernels.portfolio import credit_portfolio

TURNS = 3


def stage_seconds(folder: str, workers: int) -> float:
    seen: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as cache:
        interactions(
            credit_portfolio(),
            target="default",
            workers=workers,
            storage=cache,
            out=f"{folder}/out",
            on_progress=lambda event: seen.setdefault(event.stage, time.perf_counter()),
        )
    return seen["report"] - seen["interactions"]


def recorded_fits(folder: str) -> list[tuple[dict, Any, Any, tuple]]:
    """The settings, rows, labels and further arguments of each fit. This run also loads and compiles."""
    fits = []

    def noting(grow: Callable[..., Any]) -> Callable[..., Any]:
        def run(settings: dict, rows: Any, *rest: Any) -> Any:
            fits.append((dict(settings), rows, rows.get_label().copy(), rest))
            return grow(settings, rows, *rest)

        return run

    with (
        patch.object(our_xgboost, "grow", noting(our_xgboost.grow)),
        patch.object(our_lightgbm, "grow", noting(our_lightgbm.grow)),
        patch.object(forest, "grow", noting(forest.grow)),
    ):
        stage_seconds(folder, 2)
    return fits


def bare_seconds(fits: list[tuple[dict, Any, Any, tuple]]) -> float:
    start = time.perf_counter()
    for settings, rows, labels, rest in fits:
        rows.set_label(labels)
        if isinstance(rows, lightgbm.Dataset):
            lightgbm.train(settings, rows, keep_training_booster=True)
        else:
            xgboost.train(settings, rows, rest[0])
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["HOLDSUP_HOME"] = folder
        fits = recorded_fits(folder)
        turns = [
            (bare_seconds(fits), stage_seconds(folder, 1), stage_seconds(folder, 2)) for _ in range(TURNS)
        ]
    bare, one, two = map(median, zip(*turns, strict=True))
    print(f"{len(fits)} fits in a bare loop: {bare:.1f} s")
    print(f"one worker: {one:.1f} s, {one / bare:.2f} times the fits (target 1.5)")
    print(f"two workers: {two:.1f} s, {one / two:.2f} times faster (target 1.7)")


if __name__ == "__main__":
    main()
