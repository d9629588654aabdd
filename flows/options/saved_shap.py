"""Settings of `holdsup recommend`, which works on saved SHAP files."""

from pathlib import Path

from pydantic import Field

from .recommend import ScreenOptions


class SavedShap(ScreenOptions):
    res_dir: Path
    """The folder with shap_values_TAG.tsv and sel_data_TAG.tsv, whose first column is the row index."""
    nonlinear_candidates: list[str] | None = None
    """The features that are tested for a curve. By default, all."""
    low_tag: str = "low_train"
    """The tag of the low subcohort's files."""
    high_tag: str = "high_train"
    """The tag of the high subcohort's files."""
    candidates: list[str] | None = None
    """The features that are screened for pairs. By default, all."""
    out: Path = Path("recs")
    """The folder for the tables and recommendations.json."""
    alpha: float = Field(default=0.05, ge=0.001, le=0.5)
    """The screen's false discovery rate, and the most that the chance of a false `holds` may be."""
    seed: int = Field(default=1, ge=0, lt=2**31)
    """The seed of the resamples."""
    keep: list[str] = Field(default_factory=list)
    """Features that are never excluded."""
    outcome: Path | None = None
    """A table of outcomes, with the same row index in its first column. Without it, nothing can hold."""
    target: str | None = None
    """The outcome's column, if that table has several. With `event`, the follow-up time."""
    event: str | None = None
    """The column that says whether follow-up ended in the event."""
    order: list[str] = Field(default_factory=list)
    """The target's levels from lowest to highest. It makes the target ordinal."""
    positive: str | None = None
    """The label that counts as the event."""
    censored: list[str] = Field(default_factory=list)
    """The event column's codes for censoring, if it has more than two."""
    group: str | None = None
    """The outcome table's column of groups, whose rows are not independent."""
    time: str | None = None
    """The outcome table's column that orders rows which depend on their neighbours in time."""
    weight: str | None = None
    """The outcome table's column of sampling weights."""
