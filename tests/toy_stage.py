"""A stage that costs nothing, for tests of what surrounds the stages. It stands in for `seeds`."""

import sys
from types import ModuleType

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from holdsup.flows.stages import stage
from holdsup.kernels.findings import Finding, StageResult
from holdsup.report.blocks import Plot, Section
from holdsup.tasks.cache.caching import cached
from holdsup.tasks.cache.store import load
from holdsup.tasks.fanout import fan_out

TINY_P = 3.3e-111


def table(rows=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["=cmd|a", "bmi (kg/m2)", "c"])
    return frame.assign(y=frame["c"] + random.normal(size=rows))


@cached
def column_mean(train, column):
    return float(load(train).X[:, column].mean())


def means(context):
    names = context.summary.features
    found = fan_out(column_mean, [{"train": context.train, "column": j} for j in range(len(names))], "mean")
    findings = [
        Finding("nonlinearity", (name,), "holds", "It bends.", mean, (mean - 0.2, mean + 0.2), TINY_P, TINY_P)
        for name, mean in zip(names, found, strict=True)
    ]
    return StageResult(
        "seeds",
        findings,
        tables={"means": pd.DataFrame([found], columns=names)},
        metrics={"largest": max(found), "undefined": float("nan")},
        settings={"by column": dict.fromkeys(names, 1)},
        files={"model/means.txt": repr(found).encode()},
    )


def install(monkeypatch, protocol=means, name="seeds", **members):
    """Put a stage module in place of the real one, for one test."""
    module = ModuleType(f"holdsup.flows.stages.{name}")

    def run(context):
        result = protocol(context)
        result.stage = name
        return result

    run.__module__ = module.__name__
    vars(module).update({"NEEDS": (), "run": stage(run), **members})
    monkeypatch.setitem(sys.modules, module.__name__, module)

    page = ModuleType(f"holdsup.report.sections.{name}")
    page.section = _section
    monkeypatch.setitem(sys.modules, page.__name__, page)


def _section(result, data):
    figure = Figure(figsize=(1, 1))
    return Section("Toy", [Plot("blank", figure, "Nothing.")], "It takes means.")
