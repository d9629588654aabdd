"""One module a stage, named after it: `def section(result: StageResult, data: DataSummary) -> Section`.

It is called in the figures' house style, and never for a stage that was skipped or failed. The page itself
shows the stage's notes, and puts its cards with their facts.
"""

from importlib import import_module

from ...kernels.findings import DataSummary, StageResult
from ..blocks import Section

ANSWERS = ("modifiers", "models")
"""The stages whose sections follow the facts. Those of the others are workings."""
TITLES = {
    "modifiers": "Treatment effect",
    "models": "The readable model",
    "interactions": "Interactions",
    "recommend": "Curves and exclusions",
    "bins": "Bins",
    "regions": "Regions",
    "mixture": "Combinations",
    "representations": "Formulas",
    "seeds": "Seeds",
    "attribution": "Attribution",
}
"""In the order of reading."""


def in_reading_order(stages: list[StageResult]) -> list[StageResult]:
    return sorted(stages, key=lambda s: [*TITLES].index(s.stage))


def section_of(result: StageResult, data: DataSummary) -> Section:
    return import_module(f"{__name__}.{result.stage}").section(result, data)
