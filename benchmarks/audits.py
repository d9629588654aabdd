"""Whole audits of planted tables, from the frame to the verdicts: how often does anything false hold?

    python benchmarks/audits.py --data FOLDER [--samples 6]

Every setting that bears on a verdict is the default. Bootstraps, resamples and the other descriptions are
turned down, and the stages that have no verdict with a known truth are left out.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from planted import COMPARED, FIRST_SEED, SCENARIOS, Planted, Scenario, plant, share

from holdsup.flows.prepare import prepare
from holdsup.flows.protocol import checked_plan, run_protocol
from holdsup.flows.study import Study
from holdsup.kernels.findings import Finding
from holdsup.kernels.learners import Learner
from holdsup.kernels.recommend.confirm import MARGIN
from holdsup.kernels.sample.splits import holdout
from holdsup.kernels.targets import Ordinal, Survival
from holdsup.tasks.cache.store import stored_at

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


def true_share(scenario: Scenario, name: str, excluded: set[str], data: Path) -> float:
    """Of the truth's variance, what the feature adds to those that stay, by LightGBM on noiseless rows."""
    sample = plant(replace(scenario, rows=15_000, noise=0.0), "continuous", 0, data).sample
    train, test = holdout(sample, 0)
    errors = []
    for left_out in (excluded, excluded - {name}):
        rows = sample.select([j for j, own in enumerate(sample.names) if own not in left_out])
        model = Learner("lightgbm", {"num_iterations": 400}).fit(rows.take(train), 0)
        errors.append(np.mean((model.predict(rows.X[test]) - rows.target.y[test]) ** 2))
    return float((errors[0] - errors[1]) / sample.target.y.var())


def false_ones(held: list[Finding], scenario: Scenario, planted: Planted, data: Path) -> list[Finding]:
    """A formula is judged by its pair."""
    excluded = {finding.features[0] for finding in held if finding.kind == "exclusion"}

    def is_false(kind: str, names: tuple[str, ...]) -> bool:
        if kind == "nonlinearity":
            return names[0] not in planted.curved
        if kind == "exclusion":
            return names[0] in planted.used and true_share(scenario, names[0], excluded, data) > MARGIN
        # A product changes gradually, so it has no regions.
        gradual = kind == "region" and scenario.pair == "product" and not scenario.real
        return gradual or tuple(sorted(names)) not in planted.pairs

    return [finding for finding in held if is_false(finding.kind, finding.features)]


def trial(name: str, kind: str, seed: int, data: Path) -> dict[str, Any]:
    planted = plant(SCENARIOS[name], kind, seed, data)
    findings = audited(planted, seed, VERDICTS)
    held = [finding for finding in findings if finding.verdict == "holds"]
    false = false_ones(held, SCENARIOS[name], planted, data)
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
