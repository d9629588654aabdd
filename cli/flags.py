"""A command's flags, made from the fields of its settings, and how their text becomes those settings."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from ..flows.options.text import from_text, type_of
from ..flows.study import STAGES, Study
from ..flows.study_file import load_study

Command = Callable[..., None]
Data = Annotated[str | None, typer.Argument(metavar="DATA", help=Study.model_fields["data"].description)]

# Fields of the study, by their heading in the help.
TABLE = {
    "Target": ("target", "event", "order", "positive", "horizon", "link", "exposure", "censored", "start"),
    "Questions asked in advance": ("treatment", "modifiers"),
    "The saved model": ("monotone", "scorecard"),
    "Columns": ("drop", "categorical", "cyclical", "special", "missing", "keep"),
    "Rows": ("group", "time", "weight"),
}
RUN = ("only", "effort", "alpha", "seed", "runner", "workers", "name", "out")

# What stands for a flag's value in the help: by the flag's name, or else by its type.
_METAVARS = {
    **{str: "COL", list: "A,B", int: "N", float: "X", bool: "", "positive": "LABEL", "order": "A,B,C"},
    **{"horizon": "T", "link": "SCALE", "censored": "LABEL,...", "monotone": "A=up,B=down"},
    **{"cyclical": "COL=24,...", "special": "COL=999,...", "missing": "CODE,...", "model": "FILE_OR_URI"},
    **{"only": "STAGE,...", "effort": "LEVEL", "alpha": "P", "runner": "RUNNER", "name": "NAME"},
    **{"out": "DIR", "res_dir": "DIR", "low_tag": "TAG", "high_tag": "TAG", "outcome": "FILE"},
    **{"se_method": "sandwich|bootstrap", "model_missing": "NUMBER"},
    **{"rival": "COL_FILE_OR_URI", "rival_missing": "NUMBER"},
}
_CHOICES = {"only": f" They are {', '.join(STAGES)}.", "effort": " It is quick, standard or thorough."}


def spelt(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def taking(settings: type[BaseModel], panels: Mapping[str, Sequence[str]]) -> Callable[[Command], Command]:
    """Give a command a flag for each of these fields. It gets their values as keywords, None if not given."""

    def with_flags(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [_flag(settings, name, panel) for panel, names in panels.items() for name in names]
        vars(command)["__signature__"] = inspect.Signature(sorted([*added, *own], key=lambda p: p.kind))
        return command

    return with_flags


def _flag(settings: type[BaseModel], name: str, panel: str) -> inspect.Parameter:
    field, kind = settings.model_fields[name], kind_of(settings, name)
    shown = isinstance(field.default, str | int | float | Path) and kind is not bool
    default = f" By default, {field.default}." if shown else ""
    about = f"{field.description}{_CHOICES.get(name, '')}{default}"
    metavar = _METAVARS.get(name, _METAVARS.get(kind, _METAVARS[list]))
    option = typer.Option(spelt(name), metavar=metavar, help=about, rich_help_panel=panel)
    annotation = Annotated[(list[str] if kind in (list, dict) else kind) | None, option]
    unset = inspect.Parameter.empty if field.is_required() and kind is Path else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=unset, annotation=annotation)


def kind_of(settings: type[BaseModel], name: str) -> Any:
    """The type in which a field is taken from the command line. A choice among words is text."""
    kind = type_of(settings, name)
    return kind if kind in (list, dict, bool, int, float, Path) else str


def given_to(settings: type[BaseModel], flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that were given. A list is split at its commas, and its flag may also be repeated."""
    given = {name: value for name, value in flags.items() if value is not None}
    joined = {name: ",".join(given[name]) for name in given if kind_of(settings, name) in (list, dict)}
    return from_text(settings, given | joined, spelt)


def study_from(flags: Mapping[str, Any], file: Path | None = None) -> Study:
    """The study that a command's arguments describe."""
    return load_study(file, given_to(Study, flags))
