"""`holdsup validate` beside `holdsup predict` on one CSV file of 20 features, as whole commands.

python benchmarks/validation_speed.py [ROWS]

The CPU time of `validate` includes that of its temporary Prefect server.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv


def table(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 18)).round(3)).add_prefix("x")
    eta = frame.x0 * frame.x1 + np.abs(frame.x2) + frame.sum(axis=1) / 4 - 2.5
    levels = {name: rng.choice(list("abcdef"), rows) for name in ("job", "site")}
    eta += (levels["job"] == "a") * 0.7 + (levels["site"] == "b") * 0.7
    return frame.assign(**levels, y=1 * (rng.logistic(size=rows) < eta))


def run(folder: str, *arguments: str) -> tuple[float, float, float]:
    """CPU seconds, seconds on the clock, and the peak memory in GB."""
    started, command = time.monotonic(), [str(Path(sys.executable).with_name("holdsup")), *arguments]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1e6


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, count, seed in (("old.csv", 10_000, 10_000), ("new.csv", rows, 10_001)):
            csv.write_csv(pa.Table.from_pandas(table(count, seed)), Path(folder, name))
        os.environ["HOLDSUP_HOME"] = str(Path(folder, "home"))
        run(folder, "audit", "old.csv", "--target", "y", "--only", "models", "--effort", "quick")
        found = {
            "predict": run(folder, "predict", "holdsup-out", "new.csv", "--out", "scores.csv"),
            "validate": run(folder, "validate", "holdsup-out", "new.csv"),
        }
    results = pd.DataFrame(found, index=["CPU seconds", "seconds", "GB"])
    print(results.assign(ratio=results.validate / results.predict).round(2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
