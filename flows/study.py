"""The settings of an audit. One model backs the flags, the YAML file and Prefect's run form."""

import re
from typing import Annotated, Literal, get_args

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from .options import Effort, Options
from .options.attribution import AttributionOptions
from .options.bins import BinsOptions
from .options.interactions import InteractionsOptions
from .options.learners import LearnerOptions
from .options.mixture import MixtureOptions
from .options.models import ModelsOptions
from .options.recommend import RecommendOptions
from .options.regions import RegionsOptions
from .options.representations import RepresentationsOptions
from .options.scoring import ScoringOptions
from .options.seeds import SeedsOptions

StageName = Literal[
    "seeds",
    "bins",
    "interactions",
    "modifiers",
    "representations",
    "attribution",
    "regions",
    "mixture",
    "recommend",
    "models",
]
STAGES: tuple[StageName, ...] = get_args(StageName)

# Also in the run form's schema, so that Prefect's server refuses a password before it stores one.
NO_PASSWORD = r"^(?![^/]*//[^/:]*:.*@)(?!.*([Pp]assword|PASSWORD|[Pp]asswd|[Pp]wd|PWD)(=|%3[Dd]))"


def without_password(url: str | None) -> str | None:
    if url and not re.match(NO_PASSWORD, url):
        raise ValueError(
            "the URL holds a password, which would be logged. Take it out; for a database, name its "
            "place in password_env or password_secret"
        )
    return url


def _usual_learners() -> list[LearnerOptions]:
    return [LearnerOptions(family=family) for family in ("xgboost", "lightgbm", "forest")]


class Study(Options):
    """The settings of an audit. Only the target, and a table or a query, are needed."""

    model_config = ConfigDict(hide_input_in_errors=True)

    target: str
    """The column to explain. With `event`, the follow-up time."""
    data: str | None = None
    """The table: a CSV, TSV, Parquet, Excel, Stata, SPSS or SAS file, a Parquet folder, or a glob."""
    name: str | None = None
    """The MLflow experiment. By default, the file's name and the target."""
    event: str | None = None
    """The column that says whether follow-up ended in the event. It makes the target survival."""
    order: list[str] = Field(default_factory=list)
    """The target's levels from lowest to highest. It makes the target ordinal."""
    positive: str | None = None
    """The label that counts as the event."""
    link: Literal["auto", "identity", "log"] = "auto"
    """The scale of a continuous target: auto, identity or log. Auto takes the one that fits better."""
    exposure: str | None = None
    """The time or volume at risk, for a count or an amount."""
    censored: list[str] = Field(default_factory=list)
    """The event column's codes for censoring. Codes that are neither these nor `positive` compete."""
    start: str | None = None
    """When a row enters the risk set: for delayed entry, and for start-stop rows."""
    treatment: str | None = None
    """A column whose effect, and what modifies it, are questions asked in advance. It is always kept."""
    modifiers: list[str] = Field(default_factory=list)
    """The columns that may modify the treatment's effect. By default, every other feature."""
    monotone: dict[str, Literal["up", "down", "auto"]] = Field(default_factory=dict)
    """Columns in which the saved model may only rise (up) or only fall (down). Auto lets the data choose."""
    scorecard: bool = False
    """Save the model as a scorecard, with coarse classes and whole points. For a binary target."""
    drop: list[str] = Field(default_factory=list)
    """Columns to leave out."""
    categorical: list[str] = Field(default_factory=list)
    """Numeric columns whose values are codes."""
    cyclical: dict[str, Annotated[int, Field(ge=2, le=366)]] = Field(default_factory=dict)
    """Columns that wrap round, each with its period."""
    special: dict[str, list[float]] = Field(default_factory=dict)
    """For a numeric column, the codes that are levels of their own, such as 999."""
    missing: list[str] | None = None
    """The spellings of a missing value, in place of the usual ones. An empty cell is always missing."""
    keep: list[str] = Field(default_factory=list)
    """Columns that are never excluded, such as a treatment or a confounder."""
    group: str | None = None
    """Rows with one value here are not independent, and stay on one side of every split."""
    time: str | None = None
    """The column that orders the rows. Models are scored on the latest, unless groups share one period."""
    weight: str | None = None
    """Sampling weights."""
    horizon: float | None = Field(default=None, gt=0)
    """The time at which a survival model gives risk and calibration."""
    model: str | None = None
    """Your own model to explain: a booster's file, or the folder or URI of any MLflow model."""
    model_missing: float | None = None
    """The number that stood for a missing value when `model` was trained, such as -999, or 0 if sparse."""
    model_unseen: bool = False
    """Say that `model` was trained on none of these rows, so that it is scored as it stands."""
    learners: list[LearnerOptions] = Field(default_factory=_usual_learners, min_length=1)
    """The learners that vote. The first is the black box that the other stages explain."""
    only: list[StageName] = Field(default_factory=list)
    """Run these stages, and those that they need. By default, all."""
    effort: Effort = "standard"
    """How many replicates and rows to spend. It changes power, and never the error rate."""
    alpha: float = Field(default=0.05, ge=0.001, le=0.5)
    """The most that the chance of any false `holds` may be, within a kind of finding."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same study and seed give the same findings."""
    runner: str = Field(default="threads", pattern=r"^(threads|dask|(tcp|tls)://.+)$")
    """Where tasks run: threads, dask for a local cluster, or a Dask scheduler's address."""
    workers: int | None = Field(default=None, ge=1)
    """How many tasks run at once. By default, one a core."""
    out: str = "holdsup-out"
    """The folder for the report and the findings."""
    storage: str | None = None
    """A folder or fsspec URL for the data and the cache, which every worker must reach."""
    query: str | None = None
    """A SQL query that gives the table, in place of `data`."""
    database: str | None = None
    """The SQLAlchemy URL that `query` runs on, without its password."""
    password_env: str | None = None
    """The name of the environment variable that holds the database's password."""
    password_secret: str | None = None
    """The name of the Prefect Secret block that holds the database's password."""
    schedule: str | None = None
    """When `holdsup serve` runs this study's file, as a cron line such as 0 6 * * 1."""
    timezone: str = "UTC"
    """The schedule's time zone, such as Europe/Paris."""

    seeds: SeedsOptions = Field(default_factory=SeedsOptions)
    bins: BinsOptions = Field(default_factory=BinsOptions)
    interactions: InteractionsOptions = Field(default_factory=InteractionsOptions)
    representations: RepresentationsOptions = Field(default_factory=RepresentationsOptions)
    attribution: AttributionOptions = Field(default_factory=AttributionOptions)
    regions: RegionsOptions = Field(default_factory=RegionsOptions)
    mixture: MixtureOptions = Field(default_factory=MixtureOptions)
    recommend: RecommendOptions = Field(default_factory=RecommendOptions)
    models: ModelsOptions = Field(default_factory=ModelsOptions)
    scoring: ScoringOptions = Field(default_factory=ScoringOptions)

    @field_validator("missing", mode="before")
    @classmethod
    def _codes_as_text(cls, codes: object) -> object:
        return [str(code) for code in codes] if isinstance(codes, list | tuple) else codes

    @field_validator("modifiers")
    @classmethod
    def _have_a_treatment(cls, names: list[str], given: ValidationInfo) -> list[str]:
        if names and given.data.get("treatment") is None:
            raise ValueError("there is no treatment whose effect they could modify. Name it with --treatment")
        return names

    _holds_no_password = field_validator("database", "storage")(without_password)
