"""How often a validation alerts on an unchanged process, and on three faults, and what it names first.

python benchmarks/validation.py [RUNS [FIRST_SEED]]

Each run develops a model on a sample of its own, so the rates cover that sample's noise too. The rows go to
benchmarks/results/validation.csv. A quarter of the runs also have the largest batch.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from holdsup.kernels.findings import ModelScore
from holdsup.kernels.readable.fitting import Limits, ReadableFit
from holdsup.kernels.readable.model import ReadableModel
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.splits import holdout
from holdsup.kernels.targets import Binary, Continuous, Ordinal, Rate, Survival, Target
from holdsup.kernels.validation import estimates
from holdsup.kernels.validation.batch import Batch
from holdsup.kernels.validation.calibration import performance
from holdsup.kernels.validation.checks import ValidationResult, judge
from holdsup.kernels.validation.development import Development
from holdsup.kernels.validation.replication import replication
from holdsup.kernels.validation.stability import stability

KINDS = ("binary", "clustered", "continuous", "ordinal", "survival", "competing", "rate")
SIZES = (200, 2_000, 20_000, 200_000)
DEVELOPED_ON = (400, 3_000)
FAULTS = {
    "changed unit": ("feature_psi", "income"),
    "column empty": ("missing_rate", "age"),
    "column absent": ("missing_rate", "age"),
    "doubled rate": ("observed_to_expected", None),
}


def draw(kind: str, rows: int, rng: np.random.Generator, fault: str | None = None) -> Sample:
    """A sample. In `clustered`, ten rows share an age, a town and a frailty. `competing` has late entry."""
    groups = np.arange(rows) // 10 if kind == "clustered" else np.arange(rows)
    count = groups[-1] + 1
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, count)[groups],
            "income": rng.lognormal(3.5, 0.5, rows),
            "dose": np.where(rng.random(rows) < 0.05, np.nan, rng.random(rows)),
            "visits": rng.poisson(1, rows),
            "noise": rng.standard_t(3, rows),
            "town": np.array([f"town {k}" for k in range(40)])[rng.zipf(1.4, count)[groups] % 40],
        }
    )
    wealth, dose = np.log(frame.income) - 3.5, frame.dose.fillna(0.5) - 0.5
    eta = (
        ((frame.age - 50) / 25) ** 2 - 0.5 - wealth + dose + 2 * wealth * dose + 0.2 * frame.visits
    ).to_numpy()
    eta = eta + 0.6 * (frame.town == "town 1").to_numpy() - 0.2
    eta = eta + (0.7 * rng.standard_normal(count)[groups] if kind == "clustered" else 0)
    target = _outcome(kind, eta, rng, 2 if fault == "doubled rate" else 1)
    frame["income"] *= 1000 if fault == "changed unit" else 1
    if fault == "column empty":
        frame["age"] = np.nan
    frame = frame.drop(columns=["age"] * (fault == "column absent"))
    return Sample.of(frame, target, groups=groups if kind == "clustered" else None)


def _outcome(kind: str, eta: np.ndarray, rng: np.random.Generator, times: float) -> Target:
    rows = len(eta)
    if kind in ("binary", "clustered"):
        return Binary(1.0 * (rng.random(rows) < times / (1 + np.exp(1.9 - eta))))
    if kind == "continuous":
        return Continuous(eta + rng.standard_t(5, rows))
    if kind == "ordinal":
        return Ordinal(np.digitize(eta + rng.logistic(size=rows), [-1, 0.5, 2]), tuple("abcd"))
    if kind == "rate":
        years = rng.uniform(0.2, 2, rows)
        mean = times * 0.3 * years * np.exp(eta) * rng.gamma(2, 0.5, rows)
        return Rate(1.0 * rng.poisson(mean), spread=1.3, exposure=years)
    entry = rng.uniform(0, 2, rows) * (rng.random(rows) < 0.5) * (kind == "competing")
    waits = rng.exponential([np.full(rows, 8), 12 * np.exp(-eta) / times, np.full(rows, 15)])
    waits = waits if kind == "competing" else waits[:2]
    ended = waits.argmin(axis=0)
    further = {"entry": entry, "competed": 1.0 * (ended == 2)} if kind == "competing" else {}
    return Survival(entry + waits.min(axis=0), 1.0 * (ended == 1), **further)


def fitted(sample: Sample) -> ReadableModel:
    return ReadableFit.chosen(sample, Limits()).model("y")


def develop(sample: Sample) -> tuple[ReadableModel, Development]:
    """The model of all the rows, and its summaries."""
    train, test = (sample.take(rows) for rows in holdout(sample, 0))
    trial, model = fitted(train), fitted(sample)
    batch = Batch.of_sample(trial, test)
    score, slope = estimates.discrimination(trial.link, batch), estimates.calibration_slope(trial.link, batch)
    details = (
        {"calibration_slope": slope.value, "calibration_slope_interval": slope.interval} if slope else {}
    )
    return model, Development.of(model, sample, ModelScore("", "", score.value, score.interval, details))


def validated(model: ReadableModel, development: Development | None, sample: Sample) -> ValidationResult:
    batch = Batch.of_sample(model, sample)
    parts = [stability(model, development, batch), performance(model.link, development, batch, None)]
    return judge([*parts, replication(model, development, batch, 0.05)], 0.05)


def trials(kind: str, seed: int, sizes: Sequence[int], faulty: Sequence[int]) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    developed_on = DEVELOPED_ON[seed % 2]
    model, development = develop(draw(kind, developed_on, rng))
    # A fault in a column that the model left out is none of its concern, and only a rate can double.
    watched = [*(feature.name for feature in model.features), *[None] * model.link.multiplies]
    faults = [fault for fault, (_, subject) in FAULTS.items() if subject in watched]
    for rows, fault in [*((rows, None) for rows in sizes), *((rows, f) for rows in faulty for f in faults)]:
        result = validated(model, development, draw(kind, rows, rng, fault))
        first = next(((cause.check, cause.subject) for cause in result.causes), None)
        yield {
            "kind": kind,
            "developed_on": developed_on,
            "fault": fault or "none",
            "rows": rows,
            "alerts": result.status == "alert",
            "watches": result.status == "watch",
            "named_first": result.status == "alert" and first == FAULTS.get(fault),
        }


def main(runs: int = 16, first_seed: int = 20_000) -> None:
    found = pd.DataFrame(
        row
        for kind in KINDS
        for at in range(runs)
        for row in trials(kind, first_seed + at, SIZES[: 3 + (at < runs / 4)], SIZES[:2] * (at < runs / 4))
    )
    grouped = found.groupby(["fault", "rows", "kind", "developed_on"])
    table = grouped.sum().assign(runs=grouped.size())
    (folder := Path(__file__).with_name("results")).mkdir(exist_ok=True)
    table.to_csv(folder / "validation.csv")
    print(table.groupby(["fault", "rows"]).sum())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
