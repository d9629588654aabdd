"""Settings of the `seeds` stage."""

from pydantic import Field

from . import Options
from .learners import LearnerOptions


class SeedsOptions(Options):
    n_seeds: int | None = Field(default=None, ge=3, le=10_000)
    """Fits of each configuration. By default 30, up to 60, or 200, by effort. ROBUST needs 30."""
    sigma_max: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The largest acceptable SD of the score over seeds. By default, 1% of the mean score."""
    rivals: list[LearnerOptions] = Field(default_factory=list)
    """Other configurations, such as a search's runners-up, to see whether the black box won by luck."""
