"""Lists and assignments as they are typed on the command line and in Prefect's form: `a,b` and `hour=24`."""

import re
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ...kernels.errors import InputError


def type_of(settings: type[BaseModel], name: str) -> Any:
    """A field's type, without its None and without the type of its items."""
    kind = settings.model_fields[name].annotation
    kind = get_args(kind)[0] if isinstance(kind, UnionType) else kind
    return get_origin(kind) or kind


def from_text(
    settings: type[BaseModel], given: Mapping[str, Any], spelt: Callable[[str], str]
) -> dict[str, Any]:
    """With text read as the list or the assignments that its field takes. Errors name a field as `spelt`."""
    read = dict(given)
    for name, text in given.items():
        if isinstance(text, str) and name in settings.model_fields:
            if type_of(settings, name) is list:
                read[name] = [piece.strip() for piece in text.split(",") if piece.strip()]
            elif name in _ASSIGNMENTS:
                read[name] = _ASSIGNMENTS[name](spelt(name), text.rstrip(", "))
    return read


def _periods(field: str, text: str) -> dict[str, str]:
    periods = _numbers(field, text, "hour=24,month=12")
    if several := [name for name, values in periods.items() if len(set(values)) > 1]:
        raise InputError(f"{field} gives {several[0]!r} two periods. Give it one.")
    return {name: values[0] for name, values in periods.items()}


def _directions(field: str, text: str) -> dict[str, str]:
    """`a=up,b=down` as {a: up, b: down}. A name may hold a comma or an equals sign."""
    one = r"(?i)(.+?)=\s*(up|down|auto)\s*(?:,|$)"
    if re.sub(one, "", text):
        raise InputError(f"{field} takes COLUMN=up, down or auto, as in age=up, but was given {text!r}.")
    return {name.strip(): way.lower() for name, way in re.findall(one, text)}


def _numbers(field: str, text: str, example: str = "income=-1,-2,age=999") -> dict[str, list[str]]:
    """`a=1,2,b=3` as {a: [1, 2], b: [3]}. A name may hold a comma or an equals sign."""
    number = r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*"
    found: dict[str, list[str]] = {}
    while text:
        if not (match := re.match(rf"(.+?)=({number}(?:,{number})*)(?:,|$)", text)):
            raise InputError(f"{field} takes COLUMN=NUMBER, as in {example}, but was given {text!r}.")
        found.setdefault(match[1].strip(), []).extend(value.strip() for value in match[2].split(","))
        text = text[match.end() :]
    return found


_ASSIGNMENTS = {"cyclical": _periods, "special": _numbers, "monotone": _directions}
