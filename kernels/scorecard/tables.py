"""A scorecard laid out for a reviewer: each class with its counts, weight of evidence and points."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
import pandas as pd

from ..export.table import span_label
from ..labels import FEWEST_NAMED
from ..model.codings import Classes
from ..readable.knots import pooled
from ..readable.model import FittedTerm, ReadableModel
from ..sample import Sample
from ..sample.features import Feature

OTHER = "anything else"
_COLUMNS = ["feature", "class", "rows", "share", "events", "event_rate", "woe", "iv", "points"]
_PAIR_COLUMNS = ["feature", "class", "feature_2", "class_2", "rows", "event_rate", "points"]


def card_tables(card: ReadableModel, sample: Sample) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The classes, with the features of widest range in points first, and the cells of the pairs.

    `sample` has the rows that the card was fitted to. Rows and events are counted; the rest is weighted. The
    weight of evidence is the log of a class's share of the non-events over its share of the events, with a
    half added to both counts if one is zero. The outcomes of fewer than `FEWEST_NAMED` are not shown.
    """
    sample, features = pooled(sample), {feature.name: feature for feature in card.features}
    classes, cells = [], []
    for term in sorted(card.terms, key=lambda term: -np.ptp(term.coefficients)):
        codings = [factor.coding for factor in term.factors if isinstance(factor.coding, Classes)]
        labels = [[*_labels(own, features[own.feature]), OTHER] for own in codings]
        places = [own.class_of(sample.values[own.feature]) % (own.count + 1) for own in codings]
        shape = tuple(len(own) for own in labels)
        table = _counts(np.ravel_multi_index(places, shape), shape, sample)
        table["points"] = _points(card, term).ravel()
        table[["class", "class_2"][: len(shape)]] = list(product(*labels))
        table[["feature", "feature_2"][: len(shape)]] = term.features
        if len(shape) == 1:
            classes.append(table[_COLUMNS][table.rows > 0])
        else:
            cells.append(table[_PAIR_COLUMNS][np.pad(np.ones(np.subtract(shape, 1), bool), (0, 1)).ravel()])
    return _stacked(classes, _COLUMNS), _stacked(cells, _PAIR_COLUMNS)


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def _points(card: ReadableModel, term: FittedTerm) -> np.ndarray:
    """With a last entry of zero along each axis, for a value in no class."""
    points = np.rint(card.link.units.factor * np.array(term.coefficients[0])).astype(int)
    return np.pad(points.reshape([len(factor.means) for factor in term.factors]), (0, 1))


def _counts(cell: np.ndarray, shape: tuple[int, ...], sample: Sample) -> pd.DataFrame:
    size, happened = int(np.prod(shape)), sample.target.y
    rows = np.bincount(cell, minlength=size)
    events, others = (np.bincount(cell, sample.weights * own, size) for own in (happened, 1 - happened))
    half = 0.5 * (events * others == 0)
    bad, good = (events + half) / events.sum(), (others + half) / others.sum()
    outcomes = {
        "events": pd.array(np.bincount(cell, happened, size), dtype="Int64"),
        "event_rate": events / np.maximum(events + others, 1e-300),
        "woe": np.log(good / bad),
        "iv": (good - bad) * np.log(good / bad),
    }
    table = pd.DataFrame(outcomes).mask(pd.Series(rows < FEWEST_NAMED), axis=0)
    return table.assign(rows=rows, share=(events + others) / sample.weights.sum())


def _labels(classes: Classes, feature: Feature) -> Iterator[str]:
    spans = [span_label(feature, *ends) for ends in pairwise([-np.inf, *classes.cuts, np.inf])]
    if feature.period and classes.cuts:
        # The first and the last interval are one arc.
        last, first = (feature.label(cut % feature.period) for cut in (classes.cuts[-1], classes.cuts[0]))
        spans = [f"{last} to under {first}", *spans[1:-1], ""]
    levels = [feature.label(level) for level in classes.flags.levels]
    parts = [
        *spans[: len(classes.intervals)],
        *(levels if feature.categorical else map("code {}".format, levels)),
    ]
    parts += ["missing"] * classes.flags.missing
    for own in range(classes.count):
        yield ", ".join(part for part, at in zip(parts, classes.members, strict=True) if at == own and part)
