"""One module a stage, named after it: `def section(result: StageResult, data: DataSummary) -> Section`.

It is called in the figures' house style, and never for a stage that was skipped. The page itself shows the
stage's notes, and lists its findings on the first screen in the order in which the stage gave them.
"""

from importlib import import_module
from importlib.util import find_spec

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from .. import wording
from ..blocks import Section, Table


def section_of(result: StageResult, data: DataSummary) -> Section:
    """A stage with no module here gets a table of its findings."""
    module = f"{__name__}.{result.stage}"
    if find_spec(module):
        return import_module(module).section(result, data)
    return Section(result.stage.capitalize(), [findings_table(result.findings, "Every finding.")], "")


def findings_table(findings: list[Finding], caption: str, rows: int = 15) -> Table:
    columns = ["finding", "verdict", "effect", "p_adjusted", "reason"]
    cells = [(wording.subject(f), f.verdict, f.effect, f.p_adjusted, f.reason) for f in findings]
    return Table(pd.DataFrame(cells, columns=columns).dropna(axis="columns", how="all"), caption, rows)
