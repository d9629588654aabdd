"""What a stage's section of the report is made of. All text is plain; the page escapes it."""

from dataclasses import dataclass, field, replace

import pandas as pd
from matplotlib.figure import Figure

from ..kernels.findings import Finding
from . import wording

MOST_FOLDED = 300
_MOST_HOLDING = 24
_MOST_DOUBTED = 4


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
class Plot:
    """`name` is the figure's file name in MLflow, so it is unique in its stage and holds no column's name."""

    name: str
    figure: Figure
    caption: str


@dataclass
class Fold:
    """Workings that stay closed until the reader opens them. On paper a closed one is only named."""

    title: str
    blocks: "list[Block]"


@dataclass
class Card:
    """One finding: its verdict, sentence and evidence, and its effect in the outcome's terms.

    The first screen repeats `effect`, so it is short. `title` replaces the features' names. `figure` stands
    beside the words if it is narrow, and `blocks` go below. With no figure, a card is a row in a list.
    """

    finding: Finding
    effect: str = ""
    figure: Plot | None = None
    blocks: "list[Block]" = field(default_factory=list)
    title: str = ""

    @property
    def name(self) -> str:
        return self.title or wording.subject(self.finding)


Block = Text | Heading | Table | Plot | Fold | Card


@dataclass
class Section:
    """`method` is a short paragraph for the end of the report.

    The first screen shows `headline`, a sentence, and beside it `scores`, a table of a few rows.
    """

    title: str
    blocks: list[Block]
    method: str
    headline: str = ""
    scores: Table | None = None


def doubted(findings: list[Finding]) -> list[Finding]:
    """Those that looked real and do not hold."""
    return [f for f in findings if f.verdict != "holds" and f.details.get("looked_real")]


def leading(cards: list[Card], most: int) -> list[Block]:
    """The first `most` cards, and the rest in a fold that names them. A single one is not worth a fold."""
    if len(cards) <= most + 1:
        return [*cards]
    rest = cards[most:]
    names = " · ".join(card.name for card in rest[:4]) + (" …" if len(rest) > 4 else "")
    beyond = [Text("findings.csv holds the rest.")] if len(rest) > MOST_FOLDED else []
    return [*cards[:most], Fold(f"{len(rest):,} more: {names}", [*rest[:MOST_FOLDED], *beyond])]


def do_hold(cards: list[Card], figures: int) -> list[Block]:
    """After the first `figures` cards, a finding keeps its words on the page and folds its figure."""
    rows = [
        replace(card, figure=None, blocks=[Fold("Its figure", [card.figure, *card.blocks])])
        if card.figure
        else card
        for card in cards[figures:]
    ]
    return leading(cards[:figures] + rows, _MOST_HOLDING)


def did_not_hold(cards: list[Card]) -> list[Block]:
    return [Heading("What looked real but did not hold up"), *leading(cards, _MOST_DOUBTED)] if cards else []
