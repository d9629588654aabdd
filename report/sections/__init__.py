"""One module a stage, named after it: `def section(result: StageResult, data: DataSummary) -> Section`.

It is called in the figures' house style, and never for a stage that was skipped or failed. The page itself
shows the stage's notes, and lists its findings on the first screen in the order that the stage gave.
"""

from importlib import import_module

from ...kernels.findings import DataSummary, StageResult
from ..blocks import Section

# What was asked in advance, the findings, the model built from them, then what describes the black box.
_ORDER = [
    "modifiers",
    "interactions",
    "recommend",
    "bins",
    "regions",
    "mixture",
    "representations",
    "models",
    "seeds",
    "attribution",
]


def in_reading_order(stages: list[StageResult]) -> list[StageResult]:
    return sorted(stages, key=lambda s: _ORDER.index(s.stage))


def section_of(result: StageResult, data: DataSummary) -> Section:
    return import_module(f"{__name__}.{result.stage}").section(result, data)
