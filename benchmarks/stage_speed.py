"""The interactions stage of the demo beside its own model fits, and on two workers beside one.

    python benchmarks/stage_speed.py

Times are on the wall clock, from the stage's start to its end, so the machine must be otherwise idle.
The fits are the time spent inside the boosting libraries' `train` during the run on one worker.
"""

import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import lightgbm
import xgboost

from holdsup.flows import interactions
from holdsup.kernels.portfolio import credit_portfolio

fits: list[float] = []


def timed(train: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any, **settings: Any) -> Any:
        start = time.perf_counter()
        model = train(*arguments, **settings)
        fits.append(time.perf_counter() - start)
        return model

    return run


def stage_seconds(folder: str, workers: int, **settings: Any) -> float:
    seen: dict[str, float] = {}
    fits.clear()
    with tempfile.TemporaryDirectory() as cache:
        interactions(
            credit_portfolio(),
            target="default",
            workers=workers,
            storage=cache,
            out=f"{folder}/out",
            on_progress=lambda event: seen.setdefault(event.stage, time.perf_counter()),
            **settings,
        )
    return seen["report"] - seen["interactions"]


def main() -> None:
    xgboost.train, lightgbm.train = timed(xgboost.train), timed(lightgbm.train)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["HOLDSUP_HOME"] = folder
        stage_seconds(folder, 2, interactions={"null_draws": 20, "bootstraps": 2})  # Loads and compiles.
        one, fitting = stage_seconds(folder, 1), sum(fits)
        print(f"one worker: {one:.1f} s, {one / fitting:.2f} times its {len(fits)} fits (target 1.5)")
        two = stage_seconds(folder, 2)
        print(f"two workers: {two:.1f} s, {one / two:.2f} times faster (target 1.7)")


if __name__ == "__main__":
    main()
