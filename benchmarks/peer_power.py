"""The peers' false pairs and power on the planted tables of `audits.py`, and on the same rows.

    python benchmarks/peer_power.py --data FOLDER [--samples 20]

Needs Python 3.12 with predykt 0.2.0, shap-recommender 0.9.0, scikit-survival and effector 0.6.0. All explain
XGBoost with holdsup's default settings. SHAP values come from holdsup's kernel, which gives shap's numbers.
predykt takes binary targets only, and runs one learner with 20 null draws.

As shipped, a peer names what its own rule names. To hold it to 5%, its pairs are ranked by each measure that
it reports, and cut where no scenario has a false pair in over 5% of its samples. Its best measure is shown.
The last table cuts each scenario apart, which takes knowing the truth and so is more than a user could do.
"""

import argparse
import contextlib
import io
import os
import runpy
import warnings
from collections import defaultdict
from importlib.metadata import distribution
from itertools import combinations
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import effector
import numpy as np
import pandas as pd
import xgboost
from planted import COMPARED, FIRST_SEED, SCENARIOS, plant, share
from shap_recommender import Recommender

from holdsup.kernels import shap_interactions
from holdsup.kernels.learners import Learner
from holdsup.kernels.learners.xgboost import DEFAULTS
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.recommend import subcohorts
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import holdout
from holdsup.kernels.targets import Binary, Survival

ALPHA = 0.05
NAMED = "named"
OURS = "holdsup's test"

# Its one module is enough, and spares the package's other dependencies.
Tester = runpy.run_path(str(distribution("predykt").locate_file("predykt/interaction_stability.py")))[
    "InteractionTester"
]
Tester._pair_metrics.__globals__["_tree_interactions"] = shap_interactions


def by_predykt(sample: Sample, seed: int) -> pd.DataFrame:
    """Each peer gives a row a pair: whether it is `named`, and measures that rise with the evidence."""
    X, settings = pd.DataFrame(sample.X, columns=sample.names), DEFAULTS | {"n_jobs": 1}
    tester = Tester(xgboost.XGBClassifier, settings, n_bootstrap=0, n_null=20, n_folds=2, random_state=seed)
    rows = {}
    for found in tester.test_pairs(X, sample.target.y.astype(int), list(combinations(sample.names, 2))):
        size, null = found.mean_abs_interaction, found.null_distribution
        rows[found.feature_i + found.feature_j] = {
            NAMED: found.robust,
            "size": size,
            "z": (size - null.mean()) / null.std(),
            "term AUC": found.oof_interaction_auc,
        }
    return pd.DataFrame(rows).T


def by_recommender(sample: Sample, seed: int) -> pd.DataFrame:
    """For survival, with its filter by a Cox model."""
    model, peer, tests = Learner("xgboost").fit(sample, seed), Recommender(), []
    for name, rows in zip(subcohorts.NAMES, subcohorts.halves(model.predict(sample.X)), strict=True):
        cohort = subcohorts.explained(name, sample.take(rows), model)
        phi, X = (pd.DataFrame(values, columns=sample.names) for values in (cohort.phi, cohort.X))
        tests.append(peer.interaction(phi, X, subcohort=name)[0])
    tests = peer.merge_interaction_candidates(pd.concat(tests, ignore_index=True))[1]
    if not len(tests):
        return pd.DataFrame()
    measures = {
        "effect": tests.effect_vs_scale * tests.selected,
        "z": tests.abs_effect / (tests.ci_high - tests.ci_low),
    }
    if isinstance(target := sample.target, Survival):
        X, y = pd.DataFrame(sample.X, columns=sample.names), {"time": target.y, "event": target.event}
        tests = peer.target_model_filter(tests, X, y, sample.names)[0]
        measures["Cox p"] = -np.log(tests.get("target_p", 1.0) + 1e-300)
    table = pd.DataFrame(measures | {NAMED: tests.selected})
    return table.groupby(tests.pair.str.replace("||", "")).max()


def by_effector(sample: Sample, seed: int) -> pd.DataFrame:
    """The first split of each feature's PDP, and the heterogeneity that it removes."""
    model, rows = Learner("xgboost").fit(sample, seed), []
    kinds = ["nominal" if feature.categorical else "continuous" for feature in sample.features]
    effect = effector.PDP(sample.X, model.predict, schema={"feature_types": kinds})
    for j, name in enumerate(sample.names):
        regions = effect.find_regions(j, finder=effector.space_partitioning.Best(max_depth=1))
        root, *children = regions
        if children:
            left = sum(child.heterogeneity * child.weight for child in children)
            pair = "".join(sorted([name, *(sample.names[k] for k in children[0].rule.features)]))
            drop = root.heterogeneity - left
            rows.append((pair, True, drop, drop / root.heterogeneity))
    return pd.DataFrame(rows, columns=["pair", NAMED, "drop", "share"]).groupby("pair").max()


def by_holdsup(sample: Sample, seed: int) -> pd.DataFrame:
    table = screen(sample, ALPHA)[1].table()
    measures = pd.DataFrame({NAMED: table.passes, "p": -table.p_adjusted.fillna(1)})
    return measures.set_axis(table.feature_a + table.feature_b)


METHODS = {
    "predykt": by_predykt,
    "shap-recommender": by_recommender,
    "effector": by_effector,
    OURS: by_holdsup,
}


def trials(data: Path, samples: int) -> pd.DataFrame:
    """For each method, scenario, sample and measure: the best false pair's value, and the planted pair's."""
    rows = []
    for (name, kind), seed in ((case, FIRST_SEED + k) for case in COMPARED for k in range(samples)):
        planted = plant(SCENARIOS[name], kind, seed, data)
        sample = planted.sample.take(holdout(planted.sample, seed).train)
        true = ["".join(pair) for pair in planted.pairs]
        for method, run in METHODS.items():
            if run is by_predykt and not isinstance(sample.target, Binary):
                continue
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                table = run(sample, seed).astype(float).fillna(-np.inf)
            for measure in {NAMED, *table.columns}:
                values = table.get(measure, pd.Series(dtype=float))
                false = values.drop(true, errors="ignore").to_numpy().max(initial=-np.inf)
                real = values.get(true[0], -np.inf) if true else np.nan
                rows.append((method, name, kind, seed, measure, false, real))
    return pd.DataFrame(rows, columns=["method", "scenario", "target", "seed", "measure", "false", "real"])


def judged(rows: pd.DataFrame, samples: int) -> dict[str, pd.DataFrame]:
    """Each table has a row a scenario and a column a method."""
    case, tables = ["scenario", "target"], defaultdict(dict)
    allowed = int(ALPHA * samples)
    for method, own in rows.groupby("method", sort=False):
        named, ranked = own[own.measure == NAMED], own[own.measure != NAMED]
        cases = named.groupby(case, sort=False)
        tables["False, as shipped"][method] = cases.false.agg(lambda v: share(v > 0))
        tables["Found, as shipped"][method] = cases.real.agg(lambda v: share(v.dropna() > 0))
        apart = ranked.groupby([*case, "measure"]).false.transform(lambda v: v.nlargest(allowed + 1).min())
        cuts = {
            "Found, held to 5%": apart.groupby(ranked.measure).transform("max"),
            "Found, cut apart": apart,
        }
        for title, cut in cuts.items():
            found = ranked.assign(found=ranked.real > cut).dropna(subset="real")
            power = found.groupby([*case, "measure"], sort=False).found.sum().unstack() / samples
            # The best measure for each kind of target, since some measures exist for one kind only.
            best = power.groupby("target").mean().idxmax(axis=1)
            tables[title][method] = power.apply(
                lambda row, best=best: f"{row[best[row.name[1]]]:.0%}", axis=1
            )
    return {title: pd.DataFrame(columns).reindex(COMPARED).fillna("") for title, columns in tables.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="has hour.csv and UCI_Credit_Card.csv")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--save", type=Path, help="a CSV file for every trial's values")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = trials(args.data, args.samples)
    if args.save:
        rows.to_csv(args.save, index=False)
    for title, table in judged(rows, args.samples).items():
        print(f"\n{title}\n\n| Scenario | Target | {' | '.join(table.columns)} |")
        print("|" + "---|" * (2 + table.shape[1]))
        for case, row in table.iterrows():
            print(f"| {' | '.join([*case, *row])} |")


if __name__ == "__main__":
    main()
