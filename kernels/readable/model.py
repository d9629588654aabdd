"""A fitted readable model, and its saved form: plain JSON with a version."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..model.codings import POOLED, Classes, Levels, Ramps, Values, by_name
from ..model.term import Term
from ..sample.features import Feature, as_frame, encode
from ..targets.link import Forecast, SavedLink
from .piecewise import Places, Surface

FORMAT = 2
_READABLE_FORMATS = (1, 2)
# Rows at a time, so that what is computed of them stays in the processor's cache.
_BLOCK = 16_384


@dataclass(frozen=True)
class FittedTerm(Term):
    """`coefficients` has a list for each of the model's sums, with an entry for each centred column."""

    coefficients: tuple[tuple[float, ...], ...]

    @cached_property
    def _surface(self) -> Surface:
        return Surface.of(self.factors, self.coefficients)

    def effect(self, values: Values, places: Places | None = None) -> np.ndarray:
        """(rows, sums). Terms that are given the same `places`, for the same rows, share their look-ups."""
        return self._surface.at(values, {} if places is None else places).T

    def __getstate__(self) -> dict[str, Any]:
        """Without its look-up table, so that having scored does not change a model's bytes."""
        return {own.name: getattr(self, own.name) for own in fields(self)}


@dataclass(frozen=True)
class ReadableModel:
    """Intercepts plus terms, through a link. There is one sum, and one for each competing outcome.

    An ordinal decomposition has one for each question. `features` are only those that a term uses.
    """

    target: str
    features: tuple[Feature, ...]
    link: SavedLink
    intercepts: tuple[float, ...]
    terms: tuple[FittedTerm, ...]

    @property
    def ranges(self) -> dict[str, tuple[float, ...]]:
        """The rounded training range of each number or date. Models of format 1 have none."""
        codings = (factor.coding for term in self.terms for factor in term.factors)
        return {own.feature: own.span for own in codings if isinstance(own, Ramps | Classes) and own.span}

    @property
    def pooling(self) -> set[str]:
        """The categories in which a level without a name is `POOLED`. In format 1 it counts as missing."""
        codings = (factor.coding for term in self.terms for factor in term.factors)
        named = {own.feature for own in codings if isinstance(own, Levels | Classes)}
        return {feature.name for feature in self.features if feature.categorical} & named

    def encoded(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        """The values that the terms and the link read."""
        values = by_name(encode(table, self.inputs), self.inputs)
        for name in self.pooling:
            values[name][np.isnan(values[name]) & table[name].notna().to_numpy()] = POOLED
        return values

    def forecast(self, values: Values, rows: int) -> Forecast:
        sums = np.full((rows, len(self.intercepts)), self.intercepts, dtype=float)
        for block, _, effect in self.effects(values, rows):
            sums[block] += effect
        return self.link.forecast(sums)

    def effects(self, values: Values, rows: int) -> Iterator[tuple[slice, FittedTerm, np.ndarray]]:
        """Each term's (rows, sums) effect, in one block of the rows after another."""
        for start in range(0, rows, _BLOCK):
            block, places = slice(start, start + _BLOCK), {}
            own = values if rows <= _BLOCK else {f.name: values[f.name][block] for f in self.features}
            for term in self.terms:
                # Keeping the places of main effects too would cost more in cache than it saves.
                yield block, term, term.effect(own, places if len(term.factors) > 1 else None)

    @property
    def inputs(self) -> tuple[Feature, ...]:
        """The columns that `predict` reads: the features, and those of the link, such as an exposure."""
        return (*self.features, *(Feature(name, "number") for name in self.link.inputs))

    def at(self, horizon: float | None) -> Self:
        """With risk at another time. None keeps the saved one."""
        return replace(self, link=self.link.at(horizon))

    def without_competing(self) -> Self:
        """Only the sums of the target itself, to describe. It cannot forecast."""
        if (own := len(self.link.questions) or 1) == len(self.intercepts):
            return self
        terms = tuple(replace(term, coefficients=term.coefficients[:own]) for term in self.terms)
        return replace(self, intercepts=self.intercepts[:own], terms=terms)

    def predict(self, table: Any) -> pd.DataFrame:
        """One row of outputs for each row. Columns are matched by name, and others are ignored."""
        table = as_frame(table)
        return pd.DataFrame(self.outputs(self.encoded(table), len(table)), index=table.index)

    def outputs(self, values: Values, rows: int) -> dict[str, np.ndarray]:
        return self.link.outputs_given(self.forecast(values, rows), values)

    def example(self) -> pd.DataFrame:
        """The outputs for a row in which everything is missing."""
        return self.predict(pd.DataFrame(np.nan, index=[0], columns=[f.name for f in self.inputs]))

    def to_json(self, **beside: Any) -> str:
        """`beside` are further keys of the file, which `from_json` passes over."""
        saved = {"format": FORMAT} | TypeAdapter(ReadableModel).dump_python(self) | beside
        return json.dumps(saved, indent=1, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            saved: Any = json.loads(text)
        except ValueError:
            saved = None
        if not isinstance(saved, dict) or "format" not in saved or "terms" not in saved:
            raise InputError("This is no saved holdsup model. Name the `model` folder that an audit wrote.")
        if saved["format"] not in _READABLE_FORMATS:
            raise InputError(
                f"The model is saved in format {saved['format']!r}, and this holdsup reads formats up to "
                f"{FORMAT}. Upgrade holdsup."
            )
        try:
            model = TypeAdapter(cls).validate_python(saved)
            model.example()
        except (ValueError, LookupError) as error:
            place = (
                ".".join(map(str, error.errors()[0]["loc"]))
                if isinstance(error, ValidationError)
                else "terms"
            )
            raise InputError(
                f"The saved model is damaged at `{place}`. Take a fresh copy from the audit."
            ) from error
        return model
