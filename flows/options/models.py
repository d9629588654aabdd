"""Settings of the `models` stage."""

from typing import Literal

from pydantic import Field

from . import Options


class ModelsOptions(Options):
    max_pairs: int = Field(default=20, ge=0, le=50)
    """The most pairs in the readable model."""
    max_features: int | None = Field(default=None, ge=1)
    """The most features in the readable model. The weakest go first."""
    only_holding: bool = False
    """Save the model with only what holds: no other curves or pairs, and no other feature left out."""
    curve: Literal["spline", "square"] = "spline"
    """What a curved feature gets."""
    hierarchy: Literal["keep", "drop"] = "keep"
    """When a pair's partner is excluded: keep the partner, or drop the pair."""
    folds: int | None = Field(default=None, ge=2, le=20)
    """Folds for the scores. By default 5, or 3 with little effort, and one holdout for a large table."""
    bootstraps: int = Field(default=500, ge=100, le=10_000)
    """Resamples of the scored rows, for the intervals."""
    base_classifiers: list[Literal["logistic", "svm", "rf", "xgb"]] = Field(default_factory=list)
    """For an ordinal target, further classifiers whose decompositions are scored, though never saved."""
