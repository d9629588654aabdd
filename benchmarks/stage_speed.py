"""The interactions stage of the demo beside its own model fits, and on two workers beside one.

    python benchmarks/stage_speed.py [ROWS]

Times are on the wall clock, from the stage's start to its end, so the machine must be otherwise idle.
The bare loop hands each of the stage's fits, with its settings and labels, to the library's own `train`.
Its rows are binned before its clock starts. A turn times the bare loop, one worker and two, back to back.
Each figure is the median of the turns' own ratios, so that a machine whose speed drifts moves it little.
"""

import argparse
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


def stage_seconds(folder: str, rows: int, workers: int) -> float:
    seen: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as cache:
        interactions(
            credit_portfolio(rows),
            target="default",
            workers=workers,
            storage=cache,
            out=f"{folder}/out",
            on_progress=lambda event: seen.setdefault(event.stage, time.perf_counter()),
        )
    return seen["report"] - seen["interactions"]


def recorded_fits(folder: str, size: int) -> list[tuple[dict, Any, Any, tuple]]:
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
        stage_seconds(folder, size, 2)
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


def summary(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def main(rows: int, turns: int) -> None:
    over_fits, gains = [], []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["HOLDSUP_HOME"] = folder
        fits = recorded_fits(folder, rows)
        for _ in range(turns):
            bare, one, two = bare_seconds(fits), *(stage_seconds(folder, rows, n) for n in (1, 2))
            print(f"{len(fits)} bare fits {bare:.1f} s, one worker {one:.1f} s, two {two:.1f} s", flush=True)
            over_fits.append(one / bare)
            gains.append(one / two)
    print(f"one worker over the fits: {summary(over_fits)}, for a target of at most 1.5")
    print(f"one worker over two: {summary(gains)}, for a target of at least 1.7")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="?", type=int, default=4000)
    parser.add_argument("--turns", type=int, default=7)
    main(**vars(parser.parse_args()))
