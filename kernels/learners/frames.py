"""A sample's rows as the DataFrame that a user's model was trained on: its columns, types and levels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from ..errors import InputError
from ..labels import level_name
from ..sample import Sample
from ..sample.features import Feature
from .columns import Source, absent_column, known_sources, sources_of
from .recoding import check_levels, level_numbers, trained_levels

Types = Mapping[str, Any]
"""The pandas type of each column that the model is known to take, from a frame or an MLflow signature."""

_TRIED_ROWS = 200


@dataclass(frozen=True, eq=False)
class _Column:
    """`natives` are the model's own values for the encoded values in `codes`. A number has a `dtype`."""

    source: Source
    dtype: Any = None
    codes: np.ndarray | None = None
    natives: Any = None
    missing: float | None = None

    def __call__(self, X: np.ndarray) -> Any:
        x = self.source.of(X[:, self.source.position])
        if self.natives is not None:
            at = pd.Index(self.codes).get_indexer(x)
            values = pd.api.extensions.take(self.natives, at, allow_fill=True)
            return pd.Series(values, dtype=values.dtype)
        if dtypes.is_datetime64_any_dtype(self.dtype):
            dates = pd.to_datetime(x, unit="D", utc=True).round("ms")
            return dates.tz_convert(getattr(self.dtype, "tz", None))
        if self.missing is not None:
            x = np.where(np.isnan(x), self.missing, x)
        fits = dtypes.is_float_dtype(self.dtype) or (x == np.round(x)).all()
        return pd.Series(x).astype(self.dtype) if fits else x


@dataclass(frozen=True, eq=False)
class Frames:
    """Makes a model's input from rows (rows, features). `constants` are columns that the sample lacks."""

    names: tuple[str, ...]
    columns: dict[str, _Column]
    constants: dict[str, Any]
    as_array: bool

    def __call__(self, X: np.ndarray) -> Any:
        made = {name: column(X) for name, column in self.columns.items()} | self.constants
        frame = pd.DataFrame({name: made[name] for name in self.names if name in made}, range(len(X)))
        return frame.to_numpy() if self.as_array else frame

    @classmethod
    def of(
        cls,
        model: Any,
        sample: Sample,
        types: Types,
        *,
        missing: float | None = None,
        categories: bool = False,
        complete: bool = False,
    ) -> Self:
        """A column of unknown type is as `pandas.read_csv` gives it, or of category type with `categories`.

        `missing` fills the gaps in numbers. With `complete`, a column that the sample lacks is a constant.
        """
        names, count = trained_columns(model)
        as_array = names is None and count is not None
        if as_array and not complete:
            sources_of(None, count or 0, sample)
        names = names or [*sample.names, *(f"#{j}" for j in range(len(sample.names), count or 0))]
        sources, levels = known_sources(names, sample), dict(_encoded_levels(model, names))
        columns = {
            name: _column(source, sample, types.get(name), levels.get(name), missing, categories)
            for name, source in sources.items()
        }
        absent = [name for name in names if name not in sources and complete]
        return cls(tuple(names), columns, {name: levels.get(name, [0.0])[0] for name in absent}, as_array)


def accepted_frames(
    model: Any, predict: Callable[[Any], Any], sample: Sample, types: Types, **options: Any
) -> Frames:
    """The frames that the model predicts on: with text, or else with pandas' category type."""
    errors = []
    for categories in (False, True):
        frames = Frames.of(model, sample, types, categories=categories, **options)
        try:
            predict(frames(sample.X[:_TRIED_ROWS]))
        except Exception as error:
            errors.append(error)
        else:
            return frames
    for name in frames.names:
        if name not in frames.columns and name not in frames.constants:
            raise absent_column(name, sample) from errors[0]
    raise cannot_predict(errors[0]) from errors[0]


def cannot_predict(error: Exception) -> InputError:
    """The library's words may quote a cell."""
    mend = (
        "Give the table the columns that it was trained on. Name one that it takes as text in --categorical, "
        "and the number that stood for a blank in --model-missing."
    )
    cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return InputError(
        f"The model cannot predict on the table: {cause}. {mend}",
        f"The model cannot predict on the table. {mend}",
    )


def trained_columns(model: Any) -> tuple[list[str] | None, int | None]:
    """The names and the number of the columns that a model was trained on, as far as it records them."""
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    if names is None:
        return None, getattr(model, "n_features_in_", None)
    return [str(name) for name in names], len(names)


def _column(
    source: Source, sample: Sample, dtype: Any, levels: Any, missing: float | None, categories: bool
) -> _Column:
    feature, x = sample.features[source.position], sample.X[:, source.position]
    if source.level is not None:
        return _Column(source, bool)
    if feature.kind == "date":
        return _Column(source, dtype if dtypes.is_datetime64_any_dtype(dtype) else np.dtype("M8[ns]"))
    typed = isinstance(dtype, pd.CategoricalDtype)
    if levels is None and typed:
        levels = tuple(dtype.categories)
    text = any(isinstance(level, str) for level in levels) if levels else isinstance(dtype, pd.StringDtype)
    if not (feature.categorical or typed or text):
        whole = dtype is None and (x == np.round(x)).all()
        numeric = dtype is not None and dtypes.is_numeric_dtype(dtype)
        return _Column(source, dtype if numeric else np.int64 if whole else np.float64, missing=missing)

    if not levels and not feature.categorical:
        raise InputError(f"The model takes {feature.name!r} as text. Name it in --categorical.")
    codes = np.arange(len(feature.levels), dtype=float) if feature.categorical else np.unique(x[~np.isnan(x)])
    names = feature.levels or [level_name(code) for code in codes]
    own = list(names) if text else _as_read(feature, names)
    if levels:
        check_levels(replace(feature, levels=tuple(map(level_name, own[: len(feature.levels)]))), x, levels)
        trained = trained_levels(levels)
        own = [trained.get(name, value) for name, value in zip(names, own, strict=True)]
    if typed or (categories and not isinstance(own[0], bool)):
        known = list(dict.fromkeys([*(dtype.categories if typed else ()), *own]))
        natives = pd.Categorical(own, known, ordered=typed and dtype.ordered)
    else:
        natives = np.array(own, dtype=object if any(isinstance(value, str) for value in own) else None)
    return _Column(source, codes=codes, natives=natives)


def _as_read(feature: Feature, names: Sequence[str]) -> list[Any]:
    """Levels as `pandas.read_csv` types them."""
    if all(name.casefold() in ("true", "false") for name in names):
        return [name.casefold() == "true" for name in names]
    with suppress(InputError):
        numbers = level_numbers(feature) if feature.categorical else np.array(names, dtype=float)
        return (numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers).tolist()
    return list(names)


def _encoded_levels(step: Any, names: Sequence[str]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The levels that scikit-learn's encoders know, for the columns that reach them as they are.

    An encoder that is told to ignore new levels would otherwise hide a column that is spelt differently.
    """
    if hasattr(step, "steps"):
        first = next((own for _, own in step.steps if type(own).__name__ != "SimpleImputer"), None)
        yield from _encoded_levels(first, names)
    elif hasattr(step, "transformers_"):
        every = pd.Series(names, index=names)
        for _, own, chosen in step.transformers_:
            with suppress(KeyError, IndexError, TypeError):
                by_name = any(isinstance(key, str) for key in np.atleast_1d(chosen).tolist())
                picked = every.loc[chosen] if by_name else every.iloc[chosen]
                yield from _encoded_levels(own, np.atleast_1d(picked).tolist())
    elif len(getattr(step, "categories_", ())) == len(names):
        for name, levels in zip(names, step.categories_, strict=True):
            if known := tuple(level for level in levels.tolist() if not pd.isna(level)):
                yield name, known
