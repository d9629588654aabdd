"""The scorecard's test AUC beside that of optbinning's Scorecard, on the binary tables of accuracy.py.

    python benchmarks/scorecard.py DATA_FOLDER [--splits 3]

Both get the same rows and their default settings. Ours gets no pairs, which would need an audit.
"""

import argparse
from pathlib import Path

import pandas as pd
from accuracy import FIRST_SEED, TABLES, optbinning, split
from sklearn.metrics import roc_auc_score

from holdsup.kernels.sample import Sample
from holdsup.kernels.scorecard.fitting import fit_scorecard
from holdsup.kernels.scorecard.settings import CardSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    arguments, rows = parser.parse_args(), []
    for name, table in TABLES.items():
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.splits):
            X, new, y, truth = split(table, arguments.folder, seed)
            if y.nunique() > 2:
                break
            card = fit_scorecard(Sample.of(X, y), [], CardSettings())
            ours, theirs = (
                roc_auc_score(truth, p) for p in (card.predict(new).probability, optbinning(X, y)[0](new))
            )
            rows.append((table.half, name, ours, theirs, ours > theirs, len(card.features), X.shape[1]))
    columns = ["half", "table", "ours", "optbinning", "won", "features", "offered"]
    results = pd.DataFrame(rows, columns=columns).set_index(["half", "table"])
    for means in (results.groupby(["half", "table"]).mean(), results.groupby("half").mean(), results.mean()):
        print(means.round(4).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
