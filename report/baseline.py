"""The features by outcome."""

import pandas as pd

from ..kernels.findings import DataSummary
from .blocks import Section, Table

_ROWS = 60


def section(data: DataSummary) -> Section:
    if not (data.baseline and data.baseline.by_outcome):
        return Section("The data", [], "")
    groups = [f"{name} ({rows:,} rows)" for name, rows in data.baseline.groups.items()]
    table = pd.DataFrame(data.baseline.by_outcome, columns=["feature", "level", *groups])
    table["feature"] = table.feature.mask(table.feature.duplicated(), "")
    caption = (
        "The features by outcome. Rows are counted without weights, quantiles are rounded, and no "
        "count under five is given."
    )
    return Section("The data", [Table(table, caption, _ROWS)], "")
