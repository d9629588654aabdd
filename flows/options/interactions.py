"""Settings of the `interactions` stage."""

from pydantic import Field

from . import Options
from .learners import LearnerOptions


class InteractionsOptions(Options):
    surrogate: LearnerOptions | None = Field(default=None, title="Surrogate")
    """An additive learner that generates the null. By default, the conditional test's main effects."""
    null_draws: int | None = Field(default=None, ge=1, le=100_000)
    """The most null replicates a learner. By default 2 / alpha, or 20 / alpha when thorough."""
    early_stop: bool = True
    """Stop drawing once no further draw can change a vote."""
    bootstraps: int | None = Field(default=None, ge=2, le=10_000)
    """Resamples for the spread of each magnitude. By default 5, 10 or 100, by effort."""
    leading_pairs: int = Field(default=10, ge=1, le=1000)
    """How many of the single fit's largest pairs are voted on, beside those that the outcome supports."""
