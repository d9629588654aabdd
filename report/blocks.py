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
    """The page shows the first `rows` rows, and says how many more there are.

    The index is not shown. Numbers are rounded, a column named `verdict` is coloured, and one whose name
    starts with `p_` or ends with `_p` holds p-values. Underscores in headings become spaces.
    """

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
    """One finding: its verdict, sentence and evidence, its effect in the outcome's terms, its figures.

    The first screen repeats `effect`, so it is one short sentence. `title` replaces the features' names.
    """

    finding: Finding
    effect: str = ""
    blocks: list[Text | Table | Plot] = field(default_factory=list)
    title: str = ""


Block = Text | Table | Plot | Card


@dataclass
class Section:
    """`method` is a short paragraph for the end of the report, `headline` a sentence for the first screen."""

    title: str
    blocks: list[Block]
    method: str
    headline: str = ""
