"""A kind of target that holdsup has never heard of needs only its own file: this one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from running import run_stages, stage_of

from holdsup.flows import prepare as preparing
from holdsup.flows.study import STAGES
from holdsup.kernels.targets.base import Target, View, Working
from holdsup.kernels.targets.link import Forecast, Link
from holdsup.report import render
from holdsup.tasks.model_folder import load_model
from holdsup.tasks.outputs.formats import audit_files


@dataclass(frozen=True)
class Minutes(Link):
    kind: str = "wait"

    def forecast(self, sums):
        return Forecast(sums[:, 0], np.exp(sums[:, 0]))

    def outputs(self, forecast):
        return {"minutes": forecast.expected}

    def formulas(self, sums, inputs, algebra):
        return {"minutes": algebra.exp(sums[0])}

    def metrics(self, target, forecast, weights):
        return {}

    def meaning(self, target):
        return f"the mean {target}", ""


@dataclass
class Wait(Target):
    """An exponential waiting time, whose mean is exp(eta)."""

    y: np.ndarray

    kind, scale, ratio, metric = "wait", "log-minutes", "wait ratio", "d2"

    def link(self, eta, weights, horizon):
        return Minutes()

    def views(self):
        return {"the wait": View(np.arange(len(self)), self.y, False)}

    def take(self, rows):
        return replace(self, y=self.y[rows])

    def strata(self):
        return np.zeros(len(self), dtype=int)

    def effective_size(self):
        return float(len(self))

    def start(self, weights):
        return float(np.log(np.average(self.y, weights=weights)))

    def loss(self, eta, weights):
        return eta + self.y * np.exp(-eta)

    def working(self, eta, weights):
        return Working(weights * (self.y * np.exp(-eta) - 1), weights)

    def simulate(self, eta, uniforms, *, fitted, weights):
        return replace(self, y=-np.exp(eta) * np.log1p(-uniforms))

    def score(self, eta, weights):
        fitted, constant = (
            weights @ (self.loss(own, weights) - np.log(self.y) - 1) for own in (eta, self.start(weights))
        )
        return float(1 - fitted / constant)


def test_it_runs_through_every_stage_and_the_report_and_its_model_is_saved(monkeypatch, tmp_path):
    random = np.random.default_rng(0)
    a, b, c = random.uniform(-1, 1, (3, 1200))
    hour, arm = random.integers(0, 24, 1200), random.integers(0, 2, 1200)
    mean = np.exp(1 + 0.7 * a + 2 * a * b + 0.5 * arm + 1.0 * (hour < 6))
    table = pd.DataFrame({"a": a, "b": b, "c": c, "hour": hour, "arm": arm, "y": random.exponential(mean)})

    # The reading of targets is the one other place that names a kind.
    def read(column, *arguments, build=preparing.build_target, **options):
        built = build(column, *arguments, **options)
        built.target = Wait(column.to_numpy())
        return built

    monkeypatch.setattr(preparing, "build_target", read)
    result = run_stages(
        table,
        target="y",
        link="identity",
        cyclical={"hour": 24},
        treatment="arm",
        effort="quick",
        learners=["lightgbm"],
        seeds={"n_seeds": 5},
        interactions={"null_draws": 20, "bootstraps": 2},
    )
    assert result.data.target_kind == "wait"
    assert [stage.stage for stage in result.stages if not stage.skipped] == list(STAGES)
    assert [f.features for f in stage_of(result, "interactions").holding()] == [("a", "b")]
    assert "wait ratio" in render(result).html

    for name, content in audit_files(result).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    minutes = load_model(tmp_path).predict(table)["minutes"]
    assert np.sqrt(np.mean(np.log(minutes / mean) ** 2)) < 0.5 * np.log(mean).std()
