"""How often anything false holds, and how often a planted truth does, under default settings.

    python benchmarks/error_rates.py [FINDING ...] [--data FOLDER] [--samples 200] [--seconds S]

Each module in benchmarks/trials is one kind of finding, and its counts go to benchmarks/results. Batches are
cached, so an interrupted run resumes. The exit status is 1 if a scenario exceeds 5% beyond Monte Carlo error.
"""

import argparse
import re
import sys
import time
from importlib import import_module
from pathlib import Path

import pandas as pd
from planted import FIRST_SEED, Trial, share
from scipy.stats import binomtest

from holdsup.tasks.cache.caching import cached
from holdsup.tasks.cache.digest import digest

HERE = Path(__file__).parent
FINDINGS = sorted(path.stem for path in (HERE / "trials").glob("[a-z]*.py"))
COLUMNS = ["scenario", "target", "samples", "false", "found"]
ALPHA = 0.05
BATCH = 5


@cached
def run_trials(
    finding: str, key: tuple[str, str], seeds: range, data: str | None, source: str
) -> tuple[list[Trial], float]:
    """With their CPU time. `source` is the digest of the benchmark's code, which the cache does not see."""
    trial = import_module(f"trials.{finding}").trials(data and Path(data))[key]
    start = time.process_time()
    return [trial(seed) for seed in seeds], time.process_time() - start


def measure(finding: str, samples: int, seconds: float, data: str | None, only: str) -> bool:
    """Prints and saves each scenario's counts, and says whether every one keeps to alpha."""
    source = digest([path.read_bytes() for path in (HERE / "planted.py", HERE / "trials" / f"{finding}.py")])
    seeds, file = range(FIRST_SEED, FIRST_SEED + samples), HERE / "results" / f"{finding}.csv"
    keys, kept = list(import_module(f"trials.{finding}").trials(data and Path(data))), True
    rows = {row[:2]: row for row in pd.read_csv(file).itertuples(index=False)} if file.exists() else {}
    for key in (key for key in keys if re.search(only, key[0])):
        trials, spent = [], 0.0
        while len(trials) < samples and spent < seconds:
            more, taken = run_trials(finding, key, seeds[len(trials) :][:BATCH], data, source)
            trials, spent = trials + more, spent + taken
        false = [bool(trial.false) for trial in trials]
        found = [bool(trial.found) for trial in trials if trial.found is not None]
        print(finding, *key, f"false {share(false)}", f"found {share(found) or '–'}", sep=" | ", flush=True)
        rows[key] = (*key, len(trials), sum(false), sum(found) if found else None)
        table = pd.DataFrame([tuple(rows[key]) for key in keys if key in rows], columns=COLUMNS)
        table.astype({"found": "Int64"}).to_csv(file, index=False)
        kept &= binomtest(sum(false), len(trials), ALPHA, alternative="greater").pvalue > 0.01
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("findings", nargs="*", help=f"by default all of {', '.join(FINDINGS)}")
    parser.add_argument("--data", help="a folder with hour.csv and UCI_Credit_Card.csv")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument(
        "--seconds", type=float, default="inf", help="no batch starts after so long a scenario"
    )
    parser.add_argument("--scenario", default="", help="only the scenarios whose name matches this pattern")
    args = parser.parse_args()
    kept = [
        measure(name, args.samples, args.seconds, args.data, args.scenario)
        for name in args.findings or FINDINGS
    ]
    sys.exit(0 if all(kept) else 1)


if __name__ == "__main__":
    main()
