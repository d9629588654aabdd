"""Prefect's run form: the few fields that every run needs, then the others in groups that start closed.

The form's layout is only a schema. A run takes a field inside its group or beside it, as in a study file.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from ..flows.options.text import from_text, type_of
from ..flows.options.validation import Settings, Validation
from ..flows.study import NO_PASSWORD, STAGES, Study
from ..flows.study_file import validated
from ..kernels.errors import InputError

S = TypeVar("S", Study, Validation)


@dataclass(frozen=True)
class _Group:
    about: str
    fields: str


_DATABASE = _Group("A query in place of a file.", "query database password_env password_secret")
_LEADING = {Study: "data target name effort", Validation: "model data name"}
_GROUPS = {
    Study: {
        "kind_of_target": _Group(
            "For survival, ordered levels, counts and amounts, or to say which label is the event.",
            "positive event censored start horizon order link exposure",
        ),
        "columns": _Group(
            "Columns to drop or keep, and those that hold codes, hours or months.",
            "drop keep categorical cyclical special missing",
        ),
        "rows": _Group("Groups of rows, their order in time, and weights.", "group time weight"),
        "treatment_question": _Group("A treatment, and what may modify its effect.", "treatment modifiers"),
        "saved_model": _Group("Monotone effects, a scorecard, and reasons.", "monotone scorecard scoring"),
        "black_box": _Group(
            "Your own model to explain, and the learners that vote.",
            "model model_missing model_unseen learners",
        ),
        "from_a_database": _DATABASE,
        "run": _Group(
            "Which stages run, the error rate, the workers, and where the outputs go.",
            "only alpha seed runner workers out storage",
        ),
        "stages": _Group(
            "Each stage's own settings.", " ".join(stage for stage in STAGES if stage != "modifiers")
        ),
    },
    Validation: {
        "comparisons": _Group(
            "Results by group, at a cut-off, or beside a rival.", "by cutoff rival rival_missing"
        ),
        "outcome": _Group(
            "If it is named or coded otherwise than in the audit.",
            "target positive event censored start horizon",
        ),
        "rows": _Group("Groups, order and weights, if not the audit's.", "group time weight"),
        "from_a_database": _DATABASE,
        "run": _Group("The error rate, and where the outputs go.", "alpha out storage"),
    },
}
_EXAMPLES = {
    **{"data": "extracts/loans.csv", "target": "default", "name": "loans 2026", "positive": "bad"},
    **{"event": "died", "censored": "alive, lost", "start": "entry_day", "horizon": "365"},
    **{"order": "mild, moderate, severe", "exposure": "years_insured", "drop": "customer_id, notes"},
    **{"keep": "age, sex", "categorical": "region_code", "cyclical": "hour=24, month=12"},
    **{"special": "income=-1, -2, age=999", "missing": "NA, unknown", "group": "customer_id"},
    **{"time": "opened_on", "weight": "sampling_weight", "treatment": "arm", "modifiers": "age, sex"},
    **{"monotone": "income=down, arrears=up", "model": "models/booster.json", "model_missing": "-999"},
    **{"query": "select * from loans order by id", "password_env": "RISK_DB_PASSWORD"},
    **{"database": "postgresql+psycopg://analyst@db.example.com/risk", "password_secret": "risk-db"},
    **{"runner": "dask", "workers": "4", "storage": "s3://bucket/holdsup", "by": "vintage"},
    **{"cutoff": "0.2", "rival": "bureau_score", "rival_missing": "-999", "out": "reports/loans"},
}
_PATHS = ("data", "model", "rival", "out", "storage")


def schema_for(kind: type[Settings], folder: str, *, without: str = "") -> type[BaseModel]:
    """The type that gives Prefect the form. Relative paths start from `folder`, which is in words."""

    def model(name: str, names: str, **others: Any) -> type[BaseModel]:
        fields: Any = {own: _field(kind, own, folder) for own in names.split() if own != without} | others
        return create_model(
            name, __config__=ConfigDict(title="Fill in", json_schema_extra=_laid_out), **fields
        )

    groups = {
        name: (model(name, group.fields) | None, Field(None, title=_title(name), description=group.about))
        for name, group in _GROUPS[kind].items()
    }
    return model("settings", _LEADING[kind], **groups)


def _laid_out(schema: dict[str, Any]) -> None:
    for position, field in enumerate(schema["properties"].values()):
        field["position"] = position  # PostgreSQL does not keep the order of keys.
    # Prefect's server then refuses a password before it stores one, also outside its group.
    schema["patternProperties"] = {"^(database|storage)$": {"pattern": NO_PASSWORD}}


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _field(kind: type[Settings], name: str, folder: str) -> tuple[Any, FieldInfo]:
    field, held = kind.model_fields[name], type_of(kind, name)
    example = "holdsup-out/loans/model" if (kind, name) == (Validation, "model") else _EXAMPLES.get(name)
    about = [field.description, f"A relative path starts from {folder}." * (name in _PATHS)]
    about += [example and f"Example: {example}"]
    shown: dict[str, Any] = {"title": _title(name), "description": " ".join(filter(None, about)) or None}
    annotation = field.rebuild_annotation()
    if held in (list, dict) and example:
        annotation = str | annotation
    elif isinstance(held, type) and issubclass(held, BaseModel):
        return annotation | None, Field(None, **shown)
    elif field.default is None and name not in _LEADING[kind].split():
        annotation = Annotated[held, Field(), *field.metadata]  # An empty box stands for None.
    if field.is_required():
        return annotation, Field(**shown)
    if name == "learners" or field.default not in (None, PydanticUndefined):
        return annotation, Field(field.get_default(call_default_factory=True), **shown)
    return annotation, Field(default_factory=lambda: None, **shown)


def to_form(study: Settings) -> dict[str, Any]:
    """The settings that differ from the defaults, each in its place in the form."""
    kind, values = type(study), study.model_dump(mode="json", exclude_defaults=True)
    form = {name: values[name] for name in _LEADING[kind].split() if name in values}
    for name, group in _GROUPS[kind].items():
        if own := {field: values[field] for field in group.fields.split() if field in values}:
            form[name] = own
    return form


def from_form(kind: type[S], form: Mapping[str, Any] | S) -> S:
    """The settings that were filled in. A box that is left empty sets nothing."""
    if not isinstance(form, Mapping):
        return form
    given = {name: value for name, value in form.items() if name not in _GROUPS[kind]}
    for name in _GROUPS[kind]:
        if not isinstance(group := form.get(name) or {}, Mapping):
            raise InputError(f"`{name}` is a group of settings. Give it as an object, or leave it out.")
        given |= _filled(group)
    return validated(kind, from_text(kind, _filled(given), lambda name: f"`{name}`"))


def _filled(given: Mapping[str, Any]) -> dict[str, Any]:
    stripped = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    return {name: value for name, value in stripped.items() if value is not None and value != ""}


def naming_fields(message: str) -> str:
    """A message with the flags in it replaced by the fields that they set."""
    fields = Study.model_fields.keys() | Validation.model_fields.keys()

    def field(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{name}`" if name in fields else flag[0]

    return re.sub(r"(?<![\w'-])--([a-z]+(?:-[a-z]+)*)", field, message)
