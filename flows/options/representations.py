"""Settings of the `representations` stage."""

from typing import Literal

from pydantic import Field

from . import Options


class FormulaOptions(Options):
    formula: str = Field(max_length=500)
    """Arithmetic on columns, such as age * log(income), or the name of a column that you engineered."""
    pair: list[str] | None = Field(default=None, min_length=2, max_length=2)
    """The two features that it stands for. By default, the two that the formula names."""
    name: str | None = None
    """What to call it. By default, the formula."""


class RepresentationsOptions(Options):
    formulas: list[FormulaOptions] = Field(default_factory=list)
    """Your own candidates, tested beside the product, ratios, difference, minimum and maximum."""
    least_share: float = Field(default=0.5, gt=0, lt=1)
    """The share of a pair's gain that a formula must be shown to capture."""
    criteria: list[Literal["ols", "hsic"]] = Field(default_factory=lambda: ["ols", "hsic"], min_length=1)
    """The tests against the residuals. The first names the winner, and a formula that holds must pass it."""
    correction: str = "fdr_bh"
    """How those tests are corrected: any method of statsmodels' multipletests."""
    scope: Literal["pair", "all"] = "pair"
    """Whether they are corrected within each pair or over all pairs."""
    placebos: int | None = Field(default=None, ge=1, le=100_000)
    """Placebo draws in a refutation. By default 100, or more for a small alpha."""
    subsamples: int = Field(default=50, ge=1, le=10_000)
    """Subsamples in a refutation."""
    stability: float = Field(default=0.8, ge=0, le=1)
    """The share of subsamples in which a formula must stay significant."""
    most_pairs: int | None = Field(default=None, ge=1, le=100)
    """How many of the pairs that hold are examined, the largest first. By default 3, 6 or 20, by effort."""
