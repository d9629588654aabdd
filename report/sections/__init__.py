"""One module a stage, named after it: its `TITLE`, and `section(result, data)`, which gives a Section.

That is called in the figures' house style, and never for a stage that was skipped or failed. The page itself
shows the stage's notes, and puts its cards with their facts.
"""

from importlib import import_module

from ...kernels.findings import DataSummary, StageResult
from ..blocks import Section

ANSWERS = ("modifiers", "models")
"""The stages whose sections follow the facts. Those of the others are workings."""
_ORDER = [
    *ANSWERS,
    "interactions",
    "recommend",
    "bins",
    "regions",
    "mixture",
    "representations",
    "seeds",
    "attribution",
]


def in_reading_order(stages: list[StageResult]) -> list[StageResult]:
    return sorted(stages, key=lambda s: _ORDER.index(s.stage))


def section_of(result: StageResult, data: DataSummary) -> Section:
    return import_module(f"{__name__}.{result.stage}").section(result, data)


def title_of(stage: str) -> str:
    return import_module(f"{__name__}.{stage}").TITLE if stage in _ORDER else stage.capitalize()
