"""The flags that several commands share, and how their text becomes a study's settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from ..flows.study import STAGES, Study
from ..flows.study_file import load_study
from ..kernels.errors import InputError

_LISTS = ("order", "drop", "categorical", "missing", "keep", "only", "censored", "modifiers")


def _flag(name: str, metavar: str, panel: str, more: str = "") -> Any:
    field = Study.model_fields[name]
    default = f" By default, {field.default}." if type(field.default) in (str, int, float) else ""
    about = f"{field.description}{more}{default}"
    return typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=about, rich_help_panel=panel)


Data = Annotated[str | None, typer.Argument(metavar="DATA", help=Study.model_fields["data"].description)]
StudyFile = Annotated[
    Path | None, typer.Option("--study", metavar="FILE", help="A study; flags override it.")
]
Target = Annotated[str | None, _flag("target", "COL", "Target")]
Event = Annotated[str | None, _flag("event", "COL", "Target")]
Order = Annotated[list[str] | None, _flag("order", "A,B,C", "Target")]
Positive = Annotated[str | None, _flag("positive", "LABEL", "Target")]
Horizon = Annotated[float | None, _flag("horizon", "T", "Target")]
Link = Annotated[str | None, _flag("link", "SCALE", "Target")]
Exposure = Annotated[str | None, _flag("exposure", "COL", "Target")]
Censored = Annotated[list[str] | None, _flag("censored", "LABEL,...", "Target")]
Start = Annotated[str | None, _flag("start", "COL", "Target")]
Treatment = Annotated[str | None, _flag("treatment", "COL", "Questions asked in advance")]
Modifiers = Annotated[list[str] | None, _flag("modifiers", "A,B", "Questions asked in advance")]
Monotone = Annotated[list[str] | None, _flag("monotone", "A=up,B=down", "The saved model")]
Scorecard = Annotated[bool | None, _flag("scorecard", "", "The saved model")]
Drop = Annotated[list[str] | None, _flag("drop", "A,B", "Columns")]
Categorical = Annotated[list[str] | None, _flag("categorical", "A,B", "Columns")]
Cyclical = Annotated[list[str] | None, _flag("cyclical", "COL=24,...", "Columns")]
Special = Annotated[list[str] | None, _flag("special", "COL=999,...", "Columns")]
Missing = Annotated[list[str] | None, _flag("missing", "CODE,...", "Columns")]
Keep = Annotated[list[str] | None, _flag("keep", "A,B", "Columns")]
Group = Annotated[str | None, _flag("group", "COL", "Rows")]
Time = Annotated[str | None, _flag("time", "COL", "Rows")]
Weight = Annotated[str | None, _flag("weight", "COL", "Rows")]
Model = Annotated[str | None, _flag("model", "FILE_OR_URI", "Run")]
ModelMissing = Annotated[float | None, _flag("model_missing", "NUMBER", "Run")]
Only = Annotated[list[str] | None, _flag("only", "STAGE,...", "Run", f" They are {', '.join(STAGES)}.")]
Effort = Annotated[str | None, _flag("effort", "LEVEL", "Run", " It is quick, standard or thorough.")]
Alpha = Annotated[float | None, _flag("alpha", "P", "Run")]
Seed = Annotated[int | None, _flag("seed", "N", "Run")]
Runner = Annotated[str | None, _flag("runner", "RUNNER", "Run")]
Workers = Annotated[int | None, _flag("workers", "N", "Run")]
Name = Annotated[str | None, _flag("name", "NAME", "Run")]
Out = Annotated[str | None, _flag("out", "DIR", "Run")]


def study_from(flags: Mapping[str, Any], file: Path | None = None) -> Study:
    """The study that a command's arguments describe. A flag that takes a list may also be repeated."""
    given = {key: value for key, value in flags.items() if key in Study.model_fields and value is not None}
    for key in given.keys() & set(_LISTS):
        given[key] = [piece.strip() for piece in ",".join(given[key]).split(",") if piece.strip()]
    if "cyclical" in given:
        periods = _assignments("cyclical", given["cyclical"], "hour=24,month=12")
        if several := [name for name, values in periods.items() if len(set(values)) > 1]:
            raise InputError(f"--cyclical gives {several[0]!r} two periods. Give it one.")
        given["cyclical"] = {name: values[0] for name, values in periods.items()}
    if "special" in given:
        given["special"] = _assignments("special", given["special"], "income=-1,-2,age=999")
    if "monotone" in given:
        given["monotone"] = _directions(given["monotone"])
    return load_study(file, given)


def _directions(texts: list[str]) -> dict[str, str]:
    """`a=up,b=down` as {a: up, b: down}. A name may hold a comma or an equals sign."""
    text, one = ",".join(texts).rstrip(", "), r"(?i)(.+?)=\s*(up|down|auto)\s*(?:,|$)"
    if re.sub(one, "", text):
        raise InputError(f"--monotone takes COLUMN=up, down or auto, as in age=up, but was given {text!r}.")
    return {name.strip(): way.lower() for name, way in re.findall(one, text)}


def _assignments(flag: str, texts: list[str], example: str) -> dict[str, list[str]]:
    """`a=1,2,b=3` as {a: [1, 2], b: [3]}. A name may hold a comma or an equals sign."""
    text = ",".join(texts).rstrip(", ")
    number = r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*"
    found: dict[str, list[str]] = {}
    while text:
        if not (match := re.match(rf"(.+?)=({number}(?:,{number})*)(?:,|$)", text)):
            raise InputError(f"--{flag} takes COLUMN=NUMBER, as in {example}, but was given {text!r}.")
        found.setdefault(match[1].strip(), []).extend(value.strip() for value in match[2].split(","))
        text = text[match.end() :]
    return found
