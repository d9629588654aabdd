"""The model that a study names: a booster's file, an MLflow model, or an object from Python."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from ..kernels.errors import InputError
from . import logged_model
from .scoping import scoped

_FROM_PYTHON = " from Python>"


class NamedModel(NamedTuple):
    """A booster's bytes or a fitted model, the types of its columns, and the audit's DataFrame if any."""

    model: Any
    types: Mapping[str, Any]
    table: Any = None


_pinned: ContextVar[Callable[[str], NamedModel]] = ContextVar("pinned")
_from_python: ContextVar[tuple[Any, Any]] = ContextVar("from_python", default=(None, None))


def one_model() -> AbstractContextManager[object]:
    """A path or an alias may come to mean another model. Within the block it keeps its first meaning."""
    return scoped(_pinned, cache(_read))


def placeholder(model: Any) -> str:
    """What stands for an object in `Study.model`."""
    return f"<{type(model).__name__}{_FROM_PYTHON}"


def is_placeholder(place: str) -> bool:
    return place.endswith(_FROM_PYTHON)


def from_python(model: Any, table: Any) -> AbstractContextManager[object]:
    """Within the block the model's placeholder means it, and models are checked on the DataFrame."""
    return scoped(_from_python, (model, table))


def named_model(place: str) -> NamedModel:
    """The model at a path or an MLflow URI, or the object that a placeholder stands for."""
    return _pinned.get(_read)(place)


def _read(place: str) -> NamedModel:
    given, table = _from_python.get()
    if not is_placeholder(place):
        model, types = _stored(place)
    elif placeholder(given) != place:
        raise InputError(
            f"The model was an object, {place}, which a study file cannot hold. Pass it in `model` from "
            "Python, or log it to MLflow and give its URI in --model."
        )
    else:
        model, types = logged_model.unwrapped(given)
        _check_portable(model)
    own = {} if table is None else {str(name): dtype for name, dtype in table.dtypes.items()}
    # A signature calls a column of pandas' category type text.
    categories = {name: dtype for name, dtype in own.items() if dtype == "category"}
    return NamedModel(model, own | types | categories, table)


def _stored(place: str) -> tuple[Any, dict[str, Any]]:
    path = Path(place).expanduser()
    try:
        with tempfile.TemporaryDirectory() as folder:
            if ":/" in place and not path.drive:
                path = logged_model.download(place, folder)
            return logged_model.opened(path) if path.is_dir() else (path.read_bytes(), {})
    except OSError as error:
        raise InputError(f"Cannot read the model {place}: {error.strerror}. Check --model.") from None


def _check_portable(model: Any) -> None:
    """Tasks get their model through the store."""
    try:
        cloudpickle.dumps(model)
    except Exception as error:
        raise InputError(
            f"This {type(model).__name__} cannot be copied to the audit's tasks: {error}. Log it to MLflow, "
            "and give its URI."
        ) from error
