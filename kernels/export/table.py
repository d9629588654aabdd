"""A whole model as one table, from which its outputs can be worked out with nothing else."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from ..readable.model import ReadableModel
from ..sample.features import Feature
from ..targets.link import SavedLink
from .lookup import Lookup, Piece, lookups

_KEYS = ("feature", "class", "when", "value", "from", "to", "origin")
Row = dict[str, Any]


def lookup_table(model: ReadableModel) -> pd.DataFrame:
    """The intercept, a row for each cell of each term, and the constants of the link.

    Each sum is its intercept plus, for each term, the first row that matches. That row gives `effect`, plus
    `per_x` times x, `per_xy` times xy and so on, where x and y are the term's features less their `origin`.
    """
    intercepts, terms = lookups(model)
    effect = "points" if model.link.units.whole else "effect"
    rows: list[Row] = []
    for at, intercept in enumerate(intercepts):
        rows.append({"sum": at + 1, "term": "intercept", "when": "always", effect: intercept})
        rows += [{"sum": at + 1} | row for term in terms for row in _rows(term, at, effect)]
    for name, value in _flattened("", TypeAdapter(SavedLink).dump_python(model.link)):
        rows.append({"term": "link", "class": name, "when": "constant", "value": value})
    table = pd.DataFrame(rows)
    table = table.astype({name: "Int64" for name in ("sum", "points") if name in table.columns})
    widest = max((len(term.features) for term in terms), default=1)
    keys = [key + _suffix(side) for side in range(widest) for key in _KEYS]
    slopes = sorted((name for name in table.columns if name.startswith("per_")), key=lambda s: (len(s), s))
    order = ["sum"] * (len(intercepts) > 1) + ["term", *keys, effect, *slopes]
    return table[[name for name in order if name in table.columns]]


def span_label(feature: Feature, low: float, high: float) -> str:
    """From `low` up to but not including `high`, in the user's terms."""
    if np.isinf(low):
        return "any value" if np.isinf(high) else f"under {feature.label(high)}"
    start = feature.label(low)
    return f"{start} and over" if np.isinf(high) else f"{start} to under {feature.label(high)}"


def _suffix(side: int) -> str:
    return f"_{side + 1}" if side else ""


def _rows(term: Lookup, at: int, effect: str) -> Iterator[Row]:
    for pieces, coefficients in term.cells:
        own = coefficients[at]
        numbers = {
            "per_" + "".join(letter * power for letter, power in zip("xyzw", powers, strict=False)): value
            for powers, value in np.ndenumerate(own)
            if value and any(powers)
        }
        numbers[effect] = own.flat[0]
        for sides in product(*map(_matches, term.features, pieces)):
            keys = {key + _suffix(side): v for side, match in enumerate(sides) for key, v in match.items()}
            yield {"term": term.title} | keys | numbers


def _matches(feature: Feature, piece: Piece) -> list[Row]:
    """Each level has a row of its own, so that a join finds it."""
    row: Row = {"feature": feature.name, "when": piece.when}
    if piece.when == "equals":
        return [
            row | {"class": feature.label(x), "value": feature.label(x) if feature.categorical else x}
            for x in piece.values
        ]
    if piece.when != "range":
        return [row | {"class": "missing" if piece.when == "missing" else "any other level"}]
    row |= {key: end for key, end in (("from", piece.low), ("to", piece.high)) if np.isfinite(end)}
    row |= {"origin": piece.origin} if len(piece.nodes) > 1 else {}
    return [row | {"class": span_label(feature, piece.low, piece.high)}]


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(f"{name}.{key}" if name else key, item)
    elif isinstance(value, tuple | list):
        for place, item in enumerate(value, 1):
            yield from _flattened(f"{name}[{place}]", item)
    elif value is not None:
        yield name, value
