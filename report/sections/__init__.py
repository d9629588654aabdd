"""One module a stage, named after it: `def section(result: StageResult, data: DataSummary) -> Section`.

It is called in the figures' house style, and never for a stage that was skipped. The page itself shows the
stage's notes, and lists its findings on the first screen in the order in which the stage gave them.
"""

from importlib import import_module
from importlib.util import find_spec

from ...kernels.findings import DataSummary, StageResult
from ..blocks import Card, Section, leading

# The findings, then the model that is built from them, then what only describes the black box.
_ORDER = [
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
    return sorted(stages, key=lambda s: _ORDER.index(s.stage) if s.stage in _ORDER else len(_ORDER))


def section_of(result: StageResult, data: DataSummary) -> Section:
    """A stage with no module here gets a list of its findings."""
    module = f"{__name__}.{result.stage}"
    if find_spec(module):
        return import_module(module).section(result, data)
    return Section(result.stage.capitalize(), leading([Card(f) for f in result.findings], 15), "")
