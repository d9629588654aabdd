"""How often anything false holds, and how often a planted truth does, under default settings.

    python benchmarks/error_rates.py [FINDING ...] [--data FOLDER] [--samples 200]

Each module in benchmarks/trials is one kind of finding. The trials run as cached tasks of a Prefect flow,
so an interrupted run resumes. The exit status is 1 if a scenario exceeds 5% beyond Monte Carlo error.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from planted import FIRST_SEED, Trial, share
from scipy.stats import binomtest

from holdsup.flows.session import as_flow
from holdsup.flows.study import Study
from holdsup.tasks.cache.caching import cached
from holdsup.tasks.cache.digest import digest
from holdsup.tasks.fanout import fan_out
from holdsup.tasks.servers.connection import find_server
from holdsup.tasks.servers.runners import task_runner

HERE = Path(__file__).parent
FINDINGS = sorted(path.stem for path in (HERE / "trials").glob("[a-z]*.py"))
ALPHA = 0.05
BATCH = 50


@cached
def run_trials(
    finding: str, key: tuple[str, str], seeds: range, data: str | None, source: str
) -> list[Trial]:
    """`source` is the digest of the benchmark's own code, which the cache does not otherwise see."""
    trial = import_module(f"trials.{finding}").trials(data and Path(data))[key]
    return [trial(seed) for seed in seeds]


def measure(finding: str, samples: int, data: str | None, only: str) -> bool:
    """Prints a table, and says whether every scenario keeps to alpha."""
    source = digest([path.read_bytes() for path in (HERE / "planted.py", HERE / "trials" / f"{finding}.py")])
    seeds = range(FIRST_SEED, FIRST_SEED + samples)
    keys = [key for key in import_module(f"trials.{finding}").trials(data and Path(data)) if only in key[0]]
    print(f"\n{finding}, {samples} samples\n\n| Scenario | Target | False | Found |\n|---|---|---|---|")
    kept = True
    for key in keys:
        shared = {"finding": finding, "key": key, "data": data, "source": source}
        calls = [shared | {"seeds": seeds[start : start + BATCH]} for start in range(0, samples, BATCH)]
        trials = [trial for batch in fan_out(run_trials, calls, f"{finding}: {key[0]}") for trial in batch]
        false = [bool(trial.false) for trial in trials]
        found = [bool(trial.found) for trial in trials if trial.found is not None]
        print(f"| {key[0]} | {key[1]} | {share(false)} | {share(found)} |", flush=True)
        kept &= binomtest(sum(false), samples, ALPHA, alternative="greater").pvalue > 0.01
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("findings", nargs="*", help=f"by default all of {', '.join(FINDINGS)}")
    parser.add_argument("--data", help="a folder with hour.csv and UCI_Credit_Card.csv")
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--scenario", default="", help="only the scenarios whose name holds this")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()

    def work() -> list[bool]:
        return [measure(name, args.samples, args.data, args.scenario) for name in args.findings or FINDINGS]

    with find_server().connected(), task_runner("threads", args.workers) as runner:
        kept = as_flow("error rates", Study(target="planted"), work, task_runner=runner)
    sys.exit(0 if all(kept) else 1)


if __name__ == "__main__":
    main()
