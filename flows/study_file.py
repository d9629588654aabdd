"""A study as a YAML file."""

import os
import shlex
import subprocess
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from ..kernels.errors import InputError, unknown_name
from ..kernels.findings import ColumnRole
from .options.validation import Settings, Validation
from .study import Study

S = TypeVar("S", bound=BaseModel)

FORMAT = 1
_TEXT = "tag:yaml.org,2002:str"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML would keep the last of two equal keys, and read the label `yes` or `01` as another type."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value} is set twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: yaml.Node) -> Any:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
            field = (Validation.model_fields | Study.model_fields).get(str(key.value))
            if field and field.annotation in (str, str | None, list[str], list[str] | None):
                names = value.value if isinstance(value, yaml.SequenceNode) else [value]
            else:
                names = [name for name, _ in value.value] if isinstance(value, yaml.MappingNode) else []
            for name in names:
                if isinstance(name, yaml.ScalarNode) and (
                    name is not value or not name.tag.endswith(":null")
                ):
                    name.tag = _TEXT
        return super().construct_document(node)


def load_study(path: str | Path | None, overrides: Mapping[str, Any] | None = None) -> Study:
    """The file's study, if there is a file, with `overrides` laid over it. None overrides nothing.

    The file's `data` and `model` are relative to the file's own folder.
    """
    return _loaded(Study, path, overrides or {})


def load_validation(path: str | Path | None, overrides: Mapping[str, Any] | None = None) -> Validation:
    """As `load_study`, for the settings of a validation."""
    return _loaded(Validation, path, overrides or {})


def load_settings(path: Path) -> Settings:
    """An audit's study, or a validation's if the file has a `kind`."""
    return _loaded(Validation if "kind" in _settings(path.expanduser()) else Study, path, {})


def _loaded(kind: type[S], path: str | Path | None, overrides: Mapping[str, Any]) -> S:
    settings = {} if path is None else _settings(Path(path).expanduser())
    if settings.get("kind") == "validation" and kind is not Validation:
        raise InputError(f"The study {path} is a validation. Run it with `holdsup validate --study`.")
    given = {key: value for key, value in overrides.items() if value is not None}
    if "data" in given:
        settings.pop("query", None)
    return validated(kind, settings | given, path, flags=list(given))


def validated(
    kind: type[S], settings: Mapping[str, Any], path: str | Path | None = None, flags: Sequence[str] = ()
) -> S:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error, path, flags)) from None


def _settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(
            f"Cannot read the study {path}: {error.strerror}. `holdsup init` writes one."
        ) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = (
            f", line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else " is not YAML in UTF-8"
        )
        raise InputError(f"The study {path}{cause}. Mend the file.") from None
    if not isinstance(settings, dict):
        raise InputError(f"The study {path} holds no settings. Write lines such as `target: default`.")
    if (version := settings.pop("format", FORMAT)) != FORMAT:
        raise InputError(
            f"The study {path} has format {version!r}, and this holdsup reads {FORMAT}. Upgrade it."
        )
    for key in ("data", "model"):
        if isinstance(place := settings.get(key), str) and ":/" not in place:
            settings[key] = str(path.parent / Path(place).expanduser())
    if isinstance(rival := settings.get("rival"), str) and os.path.exists(path.parent / rival):
        settings["rival"] = str(path.parent / rival)
    return {key: value for key, value in settings.items() if value is not None}


def explain(error: ValidationError, path: str | Path | None = None, flags: Sequence[str] = ()) -> str:
    """Pydantic's first complaint, in terms of the flag or the setting that caused it."""
    first = error.errors()[0]
    place = [str(part) for part in first["loc"]] or ["study"]
    if first["type"] == "missing" and place == ["target"]:
        return "No target was given. Name the column to explain with --target, or as `target` in the study."
    if first["type"] == "missing" and place == ["model"]:
        return "No model was given. Name the `model` folder that an audit wrote."
    if first["type"] == "extra_forbidden" and len(place) == 1:
        kind = Validation if error.title == Validation.__name__ else Study
        return str(unknown_name("setting", place[0], kind.model_fields))
    if place[0] in flags:
        where = " ".join(
            [f"--{place[0].replace('_', '-')}", *(part for part in place[1:] if not part.isdigit())]
        )
    else:
        where = f"`{'.'.join(place)}`" + (f" in {path}" if path else "")
    complaint = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] == "extra_forbidden":
        complaint = "there is no such setting"
    elif first["type"] == "list_type":
        complaint += ", such as [a, b]"
    elif place == ["runner"]:
        complaint = "it should be threads, dask, or a scheduler's address such as tcp://host:8786"
    return f"{where} is not valid: {complaint}."


def command_line(*arguments: str) -> str:
    """A holdsup command, quoted for this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["holdsup", *arguments])


def study_text(study: Study, roles: Sequence[ColumnRole] = ()) -> str:
    """Commented YAML. Settings that are at their default are shown, but commented out."""
    lines = ["# Run this study with: holdsup audit --study FILE", f"format: {FORMAT}"]
    if roles:
        lines += ["", "# The columns, as these settings have them read:"]
        for role in roles:
            text = f"{role.name}: {role.role}" + (f" ({role.reason})" if role.reason else "")
            lines.append("#   " + "".join(c if c.isprintable() else " " for c in text))
    values, chosen = study.model_dump(mode="json"), study.model_dump(exclude_defaults=True)
    for name, field in Study.model_fields.items():
        about = field.description or f"Settings of the `{name}` stage."
        flow = None if isinstance(values[name], list | dict) else False
        setting = yaml.safe_dump(
            {name: values[name]}, allow_unicode=True, sort_keys=False, default_flow_style=flow
        )
        lines += ["", *textwrap.wrap(about, 110, initial_indent="## ", subsequent_indent="## ")]
        lines.append(textwrap.indent(setting.rstrip(), "" if name in chosen else "# "))
    return "\n".join(lines) + "\n"
