"""Scoring beside `pandas.read_csv` and EBM (interpret-core, which must be installed), and the other commands.

python benchmarks/scoring_speed.py

Times are CPU seconds on one thread. A command's include its start-up, and its temporary server if it has one.
The table has 26 numbers with three decimals and four categories. EBM gets as many pairs as our model has.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pyarrow as pa
from interpret.glassbox import ExplainableBoostingClassifier
from pyarrow import csv

from holdsup.cli.main import COMMANDS
from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.findings import ModelScore
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.validation.development import Development
from holdsup.tasks.model_folder import load_model, model_files

RESULTS = Path(__file__).resolve().parent / "results" / "scoring_speed.csv"
SIZES = {"small": 1_000, "medium": 100_000, "large": 1_000_000}
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


class Row(NamedTuple):
    work: str
    seconds: float
    peak_mb: float | None = None
    beside: str | None = None
    beside_seconds: float | None = None


def table(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 26)).round(3)).add_prefix("x")
    eta = np.abs(frame.x2) + frame.sum(axis=1) / 4 - 2.5
    eta += sum(frame[f"x{j}"] * frame[f"x{j + 1}"] for j in range(0, 20, 2)) * 0.7
    names = pd.array(["north", "south", "east", "west", "centre", "abroad"], dtype="str")
    levels = {name: names.take(rng.integers(0, 6, rows)) for name in ("home", "work", "branch", "born")}
    eta += sum((own == "south") * 0.7 for own in levels.values())
    return frame.assign(**levels, y=1 * (rng.logistic(size=rows) < eta))


def save_model(rows: pd.DataFrame, folder: Path) -> None:
    prepared = prepare(rows, Study(target="y"))
    model = ReadableFit.chosen(prepared.train, Limits(keep=tuple(prepared.train.names))).model("y")
    held = prepared.holdout
    auc = held.target.score(model.predict(held.frame()).log_odds.to_numpy(), held.weights)
    development = Development.of(model, prepared.train, ModelScore("all", "auc", auc, (np.nan, np.nan)))
    for name, content in model_files(model, prepared.recipe, development=development).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def save_shap(rows: int, features: int, folder: Path) -> None:
    rng = np.random.default_rng(10_000)
    folder.mkdir()
    for tag in ("low_train", "high_train"):
        X = pd.DataFrame(rng.standard_normal((rows, features)).round(3)).add_prefix("x")
        phi = np.tanh(X) * np.linspace(0, 1, features) * (1 + 0.3 * X.to_numpy()[:, ::-1])
        X.to_csv(folder / f"sel_data_{tag}.tsv", sep="\t")
        (phi + rng.normal(0, 0.005, phi.shape)).round(6).to_csv(folder / f"shap_values_{tag}.tsv", sep="\t")


def timed(work: Callable[..., Any], argument: Any, repeats: int) -> float:
    """The median, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.process_time()
        work(argument)
        times.append(time.process_time() - started)
    return float(np.median(times[1:]))


def command(line: str, repeats: int = 1) -> tuple[float, float]:
    """The median CPU seconds, and peak memory in MB."""
    words = [
        sys.executable,
        "-S",
        "-c",
        MEASURE,
        str(Path(sys.executable).with_name("holdsup")),
        *line.split(),
    ]
    runs = [subprocess.run(words, capture_output=True, text=True, check=True).stdout for _ in range(repeats)]
    return tuple(np.median([[float(word) for word in run.split()] for run in runs], axis=0).tolist())


def files() -> Iterator[Row]:
    read = "pandas.read_csv", timed(pd.read_csv, "large.csv", 3)
    large = command("predict model large.csv --out scores.csv", 3)
    yield Row("predict, 1,000,000 rows, CSV to CSV", *large, *read)
    yield Row(
        "predict, 1,000,000 rows, CSV to Parquet", *command("predict model large.csv --out s.parquet"), *read
    )
    medium = command("predict model medium.csv --out scores.csv")
    yield Row("predict, 100,000 rows", *medium, "ten times the rows", large[0])
    yield Row("predict, 1,000 rows", *command("predict model small.csv --out scores.csv"))
    yield Row("validate, 1,000 rows, in a new home", *command("validate model small.csv --out few"))
    yield Row("validate, 1,000,000 rows", *command("validate model large.csv --out many"), *read)


def loaded(training: pd.DataFrame) -> Iterator[Row]:
    saved, logged = load_model("model"), mlflow.pyfunc.load_model("model")
    pairs = sum(len(term.factors) > 1 for term in saved.model.terms)
    # The rounds and bags change how long EBM takes to fit, and not to predict.
    quick = {"outer_bags": 1, "max_rounds": 20, "smoothing_rounds": 0, "interaction_smoothing_rounds": 0}
    ebm = ExplainableBoostingClassifier(interactions=pairs, n_jobs=1, **quick)
    ebm.fit(training.drop(columns="y"), training.y)
    rows = pd.read_csv("medium.csv").drop(columns="y")
    ways = {"load_model": saved, "MLflow's get_raw_model": logged.get_raw_model(), "MLflow's pyfunc": logged}
    for size, own, repeats in (("one row", rows[:1], 200), ("100,000 rows", rows, 5)):
        for way, model in ways.items():
            ours = timed(model.predict, own, repeats // 3 if model is logged else repeats)
            yield Row(f"{size}, {way}", ours, None, f"EBM, {pairs} pairs", timed(ebm.predict, own, repeats))


def others() -> Iterator[Row]:
    for folder, size in (("narrow", "3 features"), ("model", "30 features")):
        sql = "--to sql --dialect postgres --table loans --out score.sql"
        yield Row(f"export to SQL, {size}", *command(f"export {folder} {sql}"))
        yield Row(f"export to a table, {size}", *command(f"export {folder} --to table --out table.csv"))
    for rows, features in ((500, 5), (20_000, 20)):
        save_shap(rows, features, Path(f"shap{rows}"))
        yield Row(f"recommend, 2 x {rows:,} rows of {features}", *command(f"recommend --res-dir shap{rows}"))
    for line in ("--version", "--help", *(f"{name} --help" for name in COMMANDS)):
        yield Row(line, *command(line))


def main() -> None:
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(
            HOLDSUP_HOME=str(Path(folder, "home")), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
        )
        for seed, (name, rows) in enumerate(SIZES.items(), 10_001):
            plain = csv.WriteOptions(quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(table(rows, seed)), f"{name}.csv", plain)
        training = table(6_000, 10_000)
        save_model(training, Path())
        save_model(training[["x0", "x1", "home", "y"]], Path("narrow"))
        results = pd.DataFrame([*files(), *loaded(training), *others()])
        os.chdir(RESULTS.parent)
    results["ratio"] = results.seconds / results.beside_seconds
    results.to_csv(RESULTS, index=False, float_format="%.4g")
    print(results.to_string(index=False, na_rep="", float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
