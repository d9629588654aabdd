"""Whole audits of planted tables, from the frame to the verdicts: how often does anything false hold?

    python benchmarks/audits.py --data FOLDER [--samples 6]

Every setting that bears on a verdict is the default. Bootstraps, resamples and the other descriptions are
turned down, and the stages that have no verdict with a known truth are left out.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from planted import COMPARED, FIRST_SEED, SCENARIOS, Planted, plant, share

from holdsup.flows.prepare import prepare
from holdsup.flows.protocol import checked_plan, run_protocol
from holdsup.flows.study import Study
from holdsup.kernels.findings import Finding
from holdsup.kernels.targets import Ordinal, Survival
from holdsup.tasks.store import stored_at

CASES = [*COMPARED, ("groups", "binary"), ("wide", "continuous")]
VERDICTS = ["bins", "interactions", "representations", "regions", "mixture", "recommend"]
KINDS = ["leakage", "cyclical_bins", "interaction", "representation", "region", "subset", "nonlinearity"]
KINDS += ["exclusion"]
UNDESCRIBED = {
    "bins": {"uplift_pairs": 0},
    "interactions": {"bootstraps": 2, "leading_pairs": 1},
    "regions": {"resamples": 0},
}


def audited(planted: Planted, seed: int, stages: list[str]) -> list[Finding]:
    """The table gains an `hour` that has no effect."""
    sample, target = planted.sample, planted.sample.target
    frame = sample.frame().assign(hour=np.random.default_rng(seed).integers(0, 24, len(sample)), y=target.y)
    roles: dict[str, Any] = {"target": "y", "cyclical": {"hour": 24}}
    if isinstance(target, Survival):
        frame["event"], roles["event"] = target.event, "event"
    if isinstance(target, Ordinal):
        roles["order"] = [str(grade) for grade in np.unique(target.y)]
    if sample.groups is not None:
        frame["group"], roles["group"] = sample.groups, "group"
    with tempfile.TemporaryDirectory() as cache, stored_at(cache), warnings.catch_warnings(action="ignore"):
        prepared = prepare(frame, Study(**roles, **UNDESCRIBED, only=stages, seed=seed))
        return [f for result in run_protocol(prepared, checked_plan(prepared)) for f in result.findings]


def is_false(finding: Finding, planted: Planted) -> bool:
    """A formula is judged by its pair, and an exclusion by whether the feature is in the truth at all."""
    if finding.kind == "nonlinearity":
        return finding.features[0] not in planted.curved
    if finding.kind == "exclusion":
        return finding.features[0] in planted.used
    return tuple(sorted(finding.features)) not in planted.pairs


def trial(name: str, kind: str, seed: int, data: Path) -> dict[str, Any]:
    planted = plant(SCENARIOS[name], kind, seed, data)
    findings = audited(planted, seed, VERDICTS)
    held = [finding for finding in findings if finding.verdict == "holds"]
    false = [finding for finding in held if is_false(finding, planted)]
    for finding in false:
        print(f"{name}, {kind}, seed {seed}: a false {finding.kind} {finding.features}", flush=True)
    pairs = [f for f in findings if f.kind == "interaction" and f.features in planted.pairs]
    return {own: any(finding.kind == own for finding in false) for own in KINDS} | {
        "any": bool(false),
        "passes": any(f.details["status"] == "passes" for f in pairs) if planted.pairs else None,
        "holds": any(f.verdict == "holds" for f in pairs) if planted.pairs else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="has hour.csv and UCI_Credit_Card.csv")
    parser.add_argument("--samples", type=int, default=6)
    parser.add_argument("--workers", type=int, default=-1)
    args, tables = parser.parse_args(), []
    print("| Scenario | Target | Anything false | The pair passes | The pair holds |\n|---|---|---|---|---|")
    for name, kind in CASES:
        seeds = range(FIRST_SEED, FIRST_SEED + args.samples)
        table = pd.DataFrame(Parallel(args.workers)(delayed(trial)(name, kind, s, args.data) for s in seeds))
        shares = [share(table[column].dropna()) for column in ("any", "passes", "holds")]
        print(f"| {name} | {kind} | {' | '.join(shares)} |", flush=True)
        tables.append(table)
    every = pd.concat(tables)
    print(f"\n| Kind | Any false `holds`, in {len(every)} audits |\n|---|---|")
    for kind in KINDS:
        print(f"| `{kind}` | {share(every[kind])} |")


if __name__ == "__main__":
    main()
