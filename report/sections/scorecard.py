"""The scorecard, within the section of the `models` stage."""

import pandas as pd

from ...kernels.findings import StageResult
from .. import wording
from ..blocks import MOST_FOLDED, Block, Heading, Table, Text

METHOD = (
    "With --scorecard the saved model is the card, and smooth is the model described next. The card's "
    "classes are the study's cuts, the cyclical bins, or optbinning's. The step between neighbouring classes "
    "is shrunk as far as the data asks. For the scores, the classes are chosen again. "
)


def blocks(result: StageResult) -> list[Block]:
    classes, cells, scaling = (
        result.tables["scorecard"],
        result.tables["scorecard_pairs"],
        result.plots["link"].scaling,
    )
    base = result.tables["lookup"].points.iloc[0]
    tables = " and one cell of each two-way table" if len(cells) else ""
    found: list[Block] = [
        Heading("The scorecard"),
        Text(
            f"Start from {base} points, and add those of one class of each feature{tables}. "
            f"{scaling.points:g} points are odds of {scaling.odds:g} to 1 against the event, and "
            f"{scaling.points_to_double:g} more double those odds, so the probability is "
            f"1 / (1 + {scaling.odds:g} × 2^((points − {scaling.points:g}) / {scaling.points_to_double:g})). "
            "Zero is a feature's average, and is what a value in no class gets. The weight of evidence (WOE) "
            "and information value (IV) describe a feature alone. Points allow for the others."
        ),
    ]
    for name, own in classes.groupby("feature", sort=False):
        partners = [
            *cells.feature_2[cells.feature == name].unique(),
            *cells.feature[cells.feature_2 == name].unique(),
        ]
        paired = (
            f" Its points cannot be read without its table with {wording.listed(partners)}."
            if partners
            else ""
        )
        found.append(
            Table(
                _classes(own).rename(columns={"class": name}),
                f"{name}: IV {own.iv.sum():.3f}.{paired}",
                MOST_FOLDED,
            )
        )
    for (first, second), own in cells.groupby(["feature", "feature_2"], sort=False):
        caption = f"{first} × {second}: further points, with the rows in brackets. The columns are {second}."
        found.append(Table(_two_way(own, str(first)), caption, MOST_FOLDED))
    return found


def _classes(own: pd.DataFrame) -> pd.DataFrame:
    def fixed(column: pd.Series, form: str) -> pd.Series:
        return column.map(
            lambda value: wording.ABSENT if pd.isna(value) else format(value, f"z{form}").replace("-", "−")
        )

    return pd.DataFrame(
        {
            "class": own["class"],
            "rows": own.rows,
            "share": fixed(own.share, ".1%"),
            "events": own.events,
            "event rate": fixed(own.event_rate, ".1%"),
            "WOE": fixed(own.woe, ".3f"),
            "IV": fixed(own.iv, ".3f"),
            "points": own.points.map(_signed),
        }
    )


def _two_way(own: pd.DataFrame, first: str) -> pd.DataFrame:
    cells = [f"{_signed(points)} ({rows:,})" for points, rows in zip(own.points, own.rows, strict=True)]
    width = int((own["class"] == own["class"].iloc[0]).sum())
    rows = [[own["class"].iloc[at], *cells[at : at + width]] for at in range(0, len(own), width)]
    return pd.DataFrame(rows, columns=[first, *own.class_2.iloc[:width]])


def _signed(points: int) -> str:
    return f"{points:+d}".replace("-", "−") if points else "0"
