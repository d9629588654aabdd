"""A default audit of a large simulated table, through the command: time, peak memory and what holds.

    python benchmarks/scale.py ROWS[,ROWS...] COLUMNS

Neighbouring columns correlate 0.5, every tenth is a category, and x1 × x4 is the only interaction.
With several numbers of rows, in rising order, each CPU time is also given over the first.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((columns, rows))
    for j in range(1, columns):
        X[j] = 0.5 * X[j - 1] + 0.866 * X[j]
    eta = np.tanh(X[0]) + 0.3 * X[2] ** 2 + 0.6 * X[1] * X[4] + 0.2 * X[10:19].sum(axis=0) - 2
    frame = pd.DataFrame(X.T).add_prefix("x")
    for name in frame.columns[9::10]:
        frame[name] = pd.qcut(frame[name], 6, labels=list("abcdef"))
    return frame.assign(y=(rng.random(rows) < expit(eta)).astype(int))


def audit(rows: int, columns: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, study = Path(folder, "table.parquet"), Path(folder, "study.yaml")
        table(rows, columns).to_parquet(data)
        study.write_text(json.dumps({"target": "y", "storage": f"{folder}/cache", "out": folder}))
        subprocess.run(
            [Path(sys.executable).with_name("holdsup"), "audit", data, "--study", study], check=True
        )


def main() -> None:
    columns, seconds = int(sys.argv[2]), []
    for rows in map(int, sys.argv[1].split(",")):
        audit(rows, columns)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(used.ru_utime + used.ru_stime - sum(seconds))
        print(
            f"{rows:,} x {columns}: {seconds[-1]:.0f} CPU s ({seconds[-1] / seconds[0]:.1f} x the first), "
            f"{used.ru_maxrss / 2**20:.1f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
