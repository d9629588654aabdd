"""Settings of the `bins` stage."""

from pydantic import Field

from . import Options


class BinsOptions(Options):
    max_bins: int = Field(default=6, ge=2, le=24)
    """The most bins on a cycle."""
    min_share: float = Field(default=0.05, ge=0, le=0.5)
    """Each bin's least share of the rows on the cycle."""
    min_events: int = Field(default=10, ge=0)
    """Each bin's fewest events, for a binary or survival target."""
    min_non_events: int = Field(default=10, ge=0)
    """Each bin's fewest non-events, for a binary target."""
    smoothing: float = Field(default=0.5, ge=0, allow_inf_nan=False)
    """Added to each bin's events and non-events, in the objective and the WOE."""
    penalty: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """What a bin must add to the objective, beside having the permutation test's support."""
    uplift_pairs: int = Field(default=6, ge=0, le=100)
    """How many of the single fit's largest pairs get an IV uplift. With 0, that screen is left out."""
