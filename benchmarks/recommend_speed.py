"""The screen of saved SHAP values beside shap-recommender, which must be installed.

python benchmarks/recommend_speed.py
"""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from shap_recommender import Recommender

from holdsup.kernels.recommend import screen, selection
from holdsup.kernels.recommend.rules import Rules
from holdsup.kernels.recommend.subcohorts import NAMES, Subcohort

ROWS, FEATURES = 5000, 20


def save(folder: Path) -> list[str]:
    rng = np.random.default_rng(0)
    for tag in NAMES:
        X = pd.DataFrame(rng.standard_normal((ROWS, FEATURES))).add_prefix("x")
        X.iloc[:, ::4] = 1.0 * (X.iloc[:, ::4] > 0)
        phi = np.tanh(X) * np.linspace(0, 1, FEATURES) * (1 + 0.3 * X.to_numpy()[:, ::-1])
        phi += rng.normal(0, 0.005, phi.shape)
        X.to_csv(folder / f"sel_data_{tag}.tsv", sep="\t")
        phi.to_csv(folder / f"shap_values_{tag}.tsv", sep="\t")
    return [f"x{j}" for j in range(FEATURES)]


def ours(folder: Path, names: list[str]) -> dict:
    rules, kinds = Rules(), ("shap_values", "sel_data")
    cohorts = [
        Subcohort.of(
            tag, *(pd.read_csv(folder / f"{kind}_{tag}.tsv", sep="\t", index_col=0) for kind in kinds)
        )
        for tag in NAMES
    ]
    excluded = screen.negligible(cohorts, rules)
    found = screen.combine(
        [screen.screen_subcohort(c, names, names, excluded, rules) for c in cohorts], excluded, rules
    )
    pairs = selection.ranked(found.tests)
    spec = selection.spec_of(zip(pairs.strat, pairs.partner, strict=True))
    return {"exclusion": excluded, "nonlinear": found.nonlinear, "interaction": spec}


def theirs(folder: Path, names: list[str]) -> dict:
    with contextlib.redirect_stdout(io.StringIO()):
        return Recommender(res_dir=str(folder)).generate(
            candidates_nonlinear=names, low_tag="low", high_tag="high", out=str(folder / "out")
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        names, found = save(Path(scratch)), []
        for name, run in {"holdsup": ours, "shap-recommender": theirs}.items():
            start = time.process_time()
            found.append(run(Path(scratch), names))
            print(f"{name}: {time.process_time() - start:.2f} CPU s")
    print("The recommendations", "agree." if found[0] == found[1] else f"differ: {found}")
