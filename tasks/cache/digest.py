"""Digests of content: equal for equal values, however and in whichever process they were built."""

import dataclasses
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from pydantic import BaseModel

# Whatever can change a task's result.
_LIBRARIES = (
    *("catboost", "lightgbm", "numba", "numpy", "optbinning", "ortools", "pandas", "scikit-learn"),
    *("scipy", "shap", "statsmodels", "torch", "xgboost", "xgboost-cpu"),
)


def digest(value: Any) -> str:
    found = hashlib.sha256()
    for part in _parts(value):
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        found.update(b"%d:" % len(data))
        found.update(data)
    return found.hexdigest()


def _parts(value: Any) -> Iterator[str | bytes]:
    """Pickles of equal values differ with their history, so they serve only for types not known here."""
    kind = type(value)
    yield f"{kind.__module__}.{kind.__qualname__}"
    if value is None or isinstance(value, bool | int | float | range | slice):
        yield repr(value)
    elif isinstance(value, str | bytes):
        yield value
    elif hasattr(kind, "__digest__"):
        yield value.__digest__()
    elif kind is np.ndarray or isinstance(value, np.generic):
        yield from _array_parts(np.asarray(value))
    elif isinstance(value, pd.DataFrame):
        yield from _parts([value.columns, value.index, *(column.array for _, column in value.items())])
    elif isinstance(value, pd.Series | pd.Index):
        yield from _parts([value.name, value.array, getattr(value, "index", None)])
    elif isinstance(value, pd.Categorical):
        yield from _parts([value.categories, value.ordered, value.codes])
    elif isinstance(value, pd.api.extensions.ExtensionArray):
        yield from _parts([str(value.dtype), np.asarray(value)])
    elif isinstance(value, BaseModel):
        yield from _parts(dict(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield from _parts(_state(value))
    elif isinstance(value, Mapping):
        # A task may iterate over a mapping, so its order is part of its content.
        yield from _parts(list(value.items()))
    elif isinstance(value, set | frozenset):
        yield from _parts(sorted(digest(item) for item in value))
    elif isinstance(value, list | tuple):
        yield str(len(value))
        for item in value:
            yield from _parts(item)
    else:
        yield cloudpickle.dumps(value)


def _array_parts(array: np.ndarray) -> Iterator[str | bytes]:
    yield f"{array.dtype} {array.shape}"
    if array.dtype.names:
        yield from _parts([array[name] for name in array.dtype.names])
    elif array.dtype.kind in "OT":
        yield from _parts(array.tolist())
    else:
        rows = np.atleast_1d(array)
        step = max(1, 2**24 * len(rows) // max(rows.nbytes, 1))
        for start in range(0, len(rows), step):
            yield rows[start : start + step].tobytes()


def _state(record: Any) -> dict[str, Any]:
    """The fields, and what a fit has set beside them, but not what a property has merely remembered."""
    names = {field.name for field in dataclasses.fields(record)} | set(getattr(record, "__dict__", ()))
    return {
        name: getattr(record, name, None)
        for name in sorted(names)
        if not isinstance(getattr(type(record), name, None), cached_property)
    }


@cache
def versions() -> dict[str, str]:
    """Python's version, and that of each installed library that a result depends on."""
    found = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def code_digest(*above: str) -> str:
    """The source of the kernels, the tasks and any layers `above`, and the libraries below them."""
    root = Path(__file__).parents[2]
    files = sorted(path for layer in ("kernels", "tasks", *above) for path in (root / layer).rglob("*.py"))
    return digest([versions(), [(path.relative_to(root).as_posix(), path.read_bytes()) for path in files]])
