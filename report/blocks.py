"""What a stage's section of the report is made of. All text is plain; the page escapes it."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from ..kernels.findings import Finding


@dataclass
class Text:
    text: str


@dataclass
class Table:
    """The page shows the first `rows` rows, and says how many more there are."""

    frame: pd.DataFrame
    caption: str
    rows: int = 15


@dataclass
class Plot:
    """`name` is the figure's file name in MLflow, so it never holds a column's name."""

    name: str
    figure: Figure
    caption: str


@dataclass
class Card:
    """One finding: its verdict, sentence and evidence, its effect in the outcome's terms, its figures."""

    finding: Finding
    effect: str = ""
    blocks: list[Text | Table | Plot] = field(default_factory=list)


Block = Text | Table | Plot | Card


@dataclass
class Section:
    """`method` is a short paragraph for the end of the report."""

    title: str
    blocks: list[Block]
    method: str
