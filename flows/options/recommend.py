"""Settings of the `recommend` stage."""

from typing import Literal

from pydantic import Field, FiniteFloat

from . import Options


class ScreenOptions(Options):
    """The settings that the stage shares with `holdsup recommend`."""

    exclusion_margin: float = Field(default=0.05, gt=0, le=0.5)
    """An exclusion holds when the feature is shown to add less than this share of what the model explains."""
    frac: float = Field(default=0.05, ge=0, allow_inf_nan=False)
    """The screen's limit for mean |SHAP|, as a share of that mean's spread across features."""
    n_boot: int = Field(default=500, ge=30, le=100_000)
    """Resamples for the bound on mean |SHAP|."""
    min_delta_r2: float = Field(default=0.01, ge=0, le=1)
    """The least share of an attribution's variance that a curve must add to a line."""
    min_cell: int = Field(default=100, ge=2)
    """The fewest rows in each stratum of a contrast."""
    n_bins: int = Field(default=10, ge=2, le=200)
    """A feature with up to this many values gets indicators in the screen, and any other a spline."""
    df_spline: int = Field(default=4, ge=3, le=30)
    """The columns of the screen's natural cubic spline."""
    dispersion_thresh: float = Field(default=0.10, ge=0, allow_inf_nan=False)
    """The least dispersion, against mean |SHAP|, at which a feature is screened for partners."""
    min_abs_effect: float = Field(default=0.10, ge=0, allow_inf_nan=False)
    """The least effect, against mean |SHAP|, at which the screen names a pair."""
    se_method: Literal["sandwich", "bootstrap"] = "sandwich"
    """The standard errors of the screen's tests of pairs."""
    n_boot_screen: int = Field(default=300, ge=30, le=100_000)
    """Resamples for those errors, if they are bootstrapped."""
    cutpoints: dict[str, FiniteFloat] = Field(default_factory=dict)
    """For a feature, the value at which it is cut into strata for a binary partner."""
    top_k: int | None = Field(default=None, ge=0)
    """Select at most this many of the screen's pairs."""
    budget: int | None = Field(default=None, ge=0)
    """The most columns that the selected pairs may take. By default, what Riley's criterion leaves."""
    shrinkage: float = Field(default=0.9, gt=0, lt=1)
    """The expected shrinkage factor that Riley's budget keeps."""


class RecommendOptions(ScreenOptions):
    subcohort: str | None = None
    """A feature whose low and high values form the subcohorts. By default, cross-fitted risk does."""
