"""Settings of the scorecard, and the wording of the saved model's reasons."""

from datetime import date
from typing import Annotated

from pydantic import Field, FiniteFloat

from . import Options


class ScoringOptions(Options):
    reasons: dict[str, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    """A feature's words in `predict --reasons`. Features with the same words are one reason."""
    points: int = Field(default=600, ge=0, le=100_000)
    """A scorecard's points at `odds`."""
    odds: float = Field(default=50, gt=0, le=1e6)
    """The odds against the event at `points`: 50 is 50 to 1."""
    points_to_double: float = Field(default=20, ge=5, le=10_000)
    """The points that double those odds."""
    cuts: dict[str, list[FiniteFloat | date]] = Field(default_factory=dict)
    """For a number or date, the values at which a scorecard's classes start, in place of optbinning's."""
    min_class_share: float = Field(default=0.05, ge=0.001, le=0.5)
    """The least share of the rows in a class that optbinning chooses."""
