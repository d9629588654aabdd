"""A study's name, and the file and command that repeat it."""

import os
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import yaml

from ..tasks.outputs.folder import folder_name
from .options.validation import Settings
from .study import Study
from .study_file import command_line

S = TypeVar("S", bound=Settings)

# Not study.yaml, which may be the user's own file in the same folder.
RESOLVED_FILE = "resolved-study.yaml"


def study_name(study: Settings) -> str:
    source = Path(study.data).stem if study.data and "://" not in study.data else "table"
    return (study.name or f"{source}-{study.target}")[:200]


def run_name(study: Settings, started: datetime) -> str:
    """In Prefect and in MLflow. The time is this machine's."""
    return f"{study_name(study)} {started.astimezone():%Y-%m-%d %H:%M:%S}"


def in_own_folder(study: S) -> S:
    """With its outputs in a folder of its name, below `out`."""
    return study.model_copy(update={"out": f"{study.out}/{folder_name(study_name(study))}"})


def resolved(study: S) -> S:
    """With its name, and with paths that mean the same from any folder."""
    paths = {name: getattr(study, name) for name in ("data", "out", "storage")}
    models = {name: getattr(study, name, None) for name in ("model", "rival")}
    paths |= {name: path for name, path in models.items() if path and os.path.exists(path)}
    absolute = {
        name: os.path.abspath(os.path.expanduser(path))
        for name, path in paths.items()
        if path and "://" not in path
    }
    return study.model_copy(update={"name": study_name(study), **absolute})


def study_yaml(study: Settings) -> bytes:
    return yaml.safe_dump(study.model_dump(mode="json"), sort_keys=False, allow_unicode=True).encode()


def command(study: Study) -> str:
    """A table that came as a DataFrame has no path, so TABLE stands for a file that holds it."""
    table = [] if study.query else [study.data or "TABLE"]
    return command_line("audit", *table, "--study", str(Path(study.out, RESOLVED_FILE)))
