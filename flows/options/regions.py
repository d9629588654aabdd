"""Settings of the `regions` stage."""

from typing import Literal

from pydantic import Field

from . import Options


class RegionsOptions(Options):
    features: list[str] = Field(default_factory=list)
    """The features whose effects are partitioned. By default, up to 20 that interact most."""
    method: Literal["pdp", "ale", "shap"] = "pdp"
    """The local effects: ICE curves, accumulated local effects or SHAP dependence."""
    finder: Literal["node_wise", "level_wise"] = "node_wise"
    """Whether each node takes its own split, or all nodes of a level take the same one."""
    max_depth: int = Field(default=2, ge=1, le=4)
    """The most splits on the way to a region."""
    min_drop: float = Field(default=0.05, ge=0, le=1)
    """The share of a node's heterogeneity that a split must remove."""
    small_enough: float = Field(default=0.03, ge=0, allow_inf_nan=False)
    """A node is left whole if its heterogeneity is below this share of the predictions' spread."""
    min_rows: int = Field(default=20, ge=10)
    """The fewest rows in a region, among those that are searched."""
    min_share: float = Field(default=0.02, ge=0, le=0.5)
    """Each region's least share of the rows."""
    grid: int = Field(default=32, ge=2, le=1024)
    """The equal shares into which a node's rows are cut, before the best threshold is refined."""
    search_categorical: bool = True
    """Whether ordinal and nominal features get regions. They are split on either way."""
    categorical_proposer: Literal["subsets", "one_vs_rest", "ordered", "multiway"] = "subsets"
    """How the levels of a category are grouped."""
    continuous_proposer: Literal["threshold", "quantiles"] = "threshold"
    """Whether a number is cut in two, or at quantiles into up to five."""
    resamples: int | None = Field(default=None, ge=0, le=1000)
    """Refits that show how often a split recurs. By default 3, 5 or 40, by effort."""
