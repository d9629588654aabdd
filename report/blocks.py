"""What a stage's section of the report is made of. All text is plain; the page escapes it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from ..kernels.findings import Finding
from . import wording

MOST_FOLDED = 300


@dataclass
class Text:
    text: str


@dataclass
class Heading:
    text: str


@dataclass
class Table:
    """The page shows the first `rows` rows, and folds the next few hundred.

    The index and empty columns are not shown. Numbers are rounded, a column named `verdict` is coloured, and
    one whose name starts with `p_` or ends with `_p` holds p-values. Underscores in headings become spaces.
    """

    frame: pd.DataFrame
    caption: str
    rows: int = 15


@dataclass
class Grid:
    """Worded numbers under `heads`, which `corner` names."""

    corner: str
    heads: list[str]
    rows: list[tuple[str, list[str]]]
    caption: str = ""

    @property
    def across(self) -> int:
        """How many columns fit across a printed page. The rest wrap onto further lines."""
        texts = [*self.heads, *(cell for _, cells in self.rows for cell in cells)]
        return 98 // (min(max([6, *map(len, texts)]), 20) + 1)

    @property
    def lines(self) -> int:
        return (len(self.rows) + 1) * -(-len(self.heads) // self.across)


@dataclass
class Plot:
    """`name` is the figure's file name in MLflow, so it is unique in its stage and holds no column's name.

    A `source` that is a function is called only if the page shows the figure and has not drawn it before.
    """

    name: str
    source: Figure | Callable[[], Figure]
    caption: str

    @property
    def figure(self) -> Figure:
        if not isinstance(self.source, Figure):
            self.source = self.source()
        return self.source


@dataclass
class Fold:
    """Workings that the reader may open. On paper, a fact's are open, as is one `printed`."""

    title: str
    blocks: "list[Block]"
    printed: bool = False


@dataclass
class Card:
    """What a stage has to say of one finding, beside its verdict and its reason.

    The page puts it on its fact's card, if there is one. `title` replaces the features' names.
    """

    finding: Finding
    detail: str = ""
    figure: Plot | None = None
    blocks: "list[Block]" = field(default_factory=list)
    title: str = ""

    @property
    def name(self) -> str:
        return self.title or wording.subject(self.finding)


Block = Text | Heading | Table | Grid | Plot | Fold | Card


@dataclass
class Section:
    """`method` is a short paragraph for the end of the report.

    The first screen shows `headline`, a sentence. `cards` go to their facts, and any others into a fold.
    """

    title: str
    blocks: list[Block]
    method: str
    headline: str = ""
    cards: list[Card] = field(default_factory=list)


def doubted(findings: list[Finding]) -> list[Finding]:
    """Those that a stage's own screen named, and that do not hold."""
    return [f for f in findings if f.verdict != "holds" and f.details.get("looked_real")]
