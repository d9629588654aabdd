"""The settings of an audit. One model backs the flags, the YAML file and Prefect's run form."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from .options import Effort, Options
from .options.interactions import InteractionsOptions
from .options.learners import LearnerOptions

StageName = Literal[
    "seeds",
    "bins",
    "interactions",
    "representations",
    "attribution",
    "regions",
    "mixture",
    "recommend",
    "models",
]
STAGES: tuple[StageName, ...] = get_args(StageName)


def _usual_learners() -> list[LearnerOptions]:
    return [LearnerOptions(family=family) for family in ("xgboost", "lightgbm", "forest")]


class Study(Options):
    target: str
    """The column to explain. With `event`, the follow-up time."""
    data: str | None = None
    """The table: a CSV, TSV, Parquet or Excel file."""
    name: str | None = None
    """The MLflow experiment. By default, the file's name and the target."""
    event: str | None = None
    """The column that says whether follow-up ended in the event. It makes the target survival."""
    order: list[str] = Field(default_factory=list)
    """The target's levels from lowest to highest. It makes the target ordinal."""
    positive: str | None = None
    """The label that counts as the event."""
    drop: list[str] = Field(default_factory=list)
    """Columns to leave out."""
    categorical: list[str] = Field(default_factory=list)
    """Numeric columns whose values are codes."""
    cyclical: dict[str, Annotated[int, Field(ge=2, le=366)]] = Field(default_factory=dict)
    """Columns that wrap round, each with its period."""
    special: dict[str, list[float]] = Field(default_factory=dict)
    """For a numeric column, the codes that are levels of their own, such as 999."""
    keep: list[str] = Field(default_factory=list)
    """Columns that are never excluded, such as a treatment or a confounder."""
    group: str | None = None
    """Rows with one value here are not independent, and stay on one side of every split."""
    time: str | None = None
    """The column that orders the rows. No split trains on the future."""
    weight: str | None = None
    """Sampling weights."""
    horizon: float | None = Field(None, gt=0)
    """The time at which a survival model gives risk and calibration."""
    model: str | None = None
    """A saved booster or an MLflow model URI to explain, and to refit with its settings."""
    learners: list[LearnerOptions] = Field(default_factory=_usual_learners, min_length=1)
    """The learners that vote. The first is the black box that the other stages explain."""
    only: list[StageName] = Field(default_factory=list)
    """Run these stages, and those that they need. By default, all."""
    effort: Effort = "standard"
    """How many replicates and rows to spend. It changes power, and never the error rate."""
    alpha: float = Field(0.05, ge=0.001, le=0.5)
    """The most that the chance of any false `holds` may be, within a kind of finding."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same study and seed give the same findings."""
    runner: str = Field("threads", pattern=r"^(threads|dask|(tcp|tls)://.+)$")
    """Where tasks run: threads, dask for a local cluster, or a Dask scheduler's address."""
    workers: int | None = Field(None, ge=1)
    """How many tasks run at once. By default, one a core."""
    out: str = "holdsup-out"
    """The folder for the report and the findings."""

    interactions: InteractionsOptions = Field(default_factory=InteractionsOptions)
