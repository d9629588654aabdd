"""Settings of the `mixture` stage."""

from pydantic import Field

from . import Options


class MixtureOptions(Options):
    max_order: int = Field(default=3, ge=2, le=4)
    """The most features in a subset."""
    max_subsets: int = Field(default=128, ge=8, le=1024)
    """The most subsets in the mixture. Where there are more, a search picks the most promising."""
    bins: int = Field(default=4, ge=2, le=16)
    """How many quantile bins a number with over 32 values is cut into."""
    max_found: int = Field(default=4, ge=1, le=20)
    """The search ends once this many subsets of three features or more have entered the model."""
