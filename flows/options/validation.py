"""The settings of a validation. One model backs the flags, the YAML file and Prefect's run form."""

from copy import copy
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from ..study import Study, without_password
from . import Options


def _as_in_a_study(name: str) -> Any:
    return copy(Study.model_fields[name])


class Validation(Options):
    """The settings of a validation. Only the model, and a table or a query, are needed."""

    model_config = ConfigDict(hide_input_in_errors=True)

    model: str
    """The `model` folder that an audit wrote."""
    data: str | None = _as_in_a_study("data")
    name: str | None = None
    """The MLflow experiment. By default, the audit's name with -validation."""
    by: str | None = None
    """A column to split the results by, such as a vintage, a site or a protected group."""
    cutoff: float | None = None
    """The forecast from which a row is flagged or declined. With `by`, approval rates are checked at it."""
    rival: str | None = None
    """A column of scores, a saved booster or an MLflow model URI, to compare as it stands."""
    rival_missing: float | None = None
    """The number that stood for a missing value when `rival` was trained."""
    horizon: float | None = Field(default=None, gt=0)
    """The time by which a survival model's risk is checked. By default, the audit's."""
    target: str | None = None
    """The outcome's column, if it has another name than in the audit."""
    event: str | None = None
    """The event column, if it has another name than in the audit."""
    positive: str | None = None
    """The label that counts as the event, if it is another than in the audit."""
    censored: list[str] = Field(default_factory=list)
    """The event column's codes for censoring, if they are others than in the audit."""
    start: str | None = None
    """When a row enters the risk set. By default, the audit's column."""
    group: str | None = None
    """Rows with one value here are not independent. By default, the audit's column."""
    time: str | None = None
    """The column that orders rows which depend on their neighbours. By default, the audit's."""
    weight: str | None = None
    """Sampling weights. By default, the audit's column."""
    alpha: float = Field(default=0.05, ge=0.001, le=0.5)
    """The most that the chance of a false alert may be, counting every check."""
    out: str = "holdsup-validation"
    """The folder for the report and validation.json."""
    storage: str | None = _as_in_a_study("storage")
    query: str | None = _as_in_a_study("query")
    database: str | None = _as_in_a_study("database")
    password_env: str | None = _as_in_a_study("password_env")
    password_secret: str | None = _as_in_a_study("password_secret")
    schedule: str | None = _as_in_a_study("schedule")
    timezone: str = _as_in_a_study("timezone")
    kind: Literal["validation"] = "validation"
    """What tells a validation's study file from an audit's."""

    _holds_no_password = field_validator("database", "storage")(without_password)


Settings = Study | Validation
