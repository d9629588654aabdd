"""A readable model laid out for a reader: each term's size and picture, and each feature's effect."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..labels import FEWEST_NAMED
from ..model.codings import Levels, Ramps, Values
from ..sample.features import Feature
from ..sample.splits import thin
from .fitting import ReadableFit
from .intervals import Errors
from .knots import is_whole, rounded
from .model import ReadableModel
from .plan import Advice

_MOST_POINTS = 32
_MOST_LINES = 4
# Enough for quartiles that are rounded, and for the terms' sizes.
_TYPICAL_ROWS = 100_000
_REACH = float(ndtri(0.975))
_RATIOS = [
    "feature",
    "value",
    "against",
    "where",
    "at_reference",
    "question",
    "difference",
    "low",
    "high",
    "p_value",
]


@dataclass(frozen=True)
class Picture:
    """An effect over `feature`: one line, or one for each value of a partner or each question.

    x: (points,) encoded values. effect, errors: (lines, points), NaN where no row is near.
    """

    title: str
    feature: Feature
    x: np.ndarray
    legend: str
    lines: list[str]
    effect: np.ndarray
    errors: np.ndarray


@dataclass(frozen=True)
class Description:
    """Terms, ratios and pictures are in order of size. `baseline` is the reference row's forecast."""

    terms: pd.DataFrame
    coefficients: pd.DataFrame
    ratios: pd.DataFrame
    reference: pd.DataFrame
    baseline: float
    pictures: list[Picture]


def describe(model: ReadableModel, fitted: ReadableFit, advice: Advice) -> Description:
    """`model` has the terms of `fitted`, a chosen fit. A decomposition gets no errors."""
    reader = _Reader(model, fitted)
    terms = pd.DataFrame(
        [reader.term_row(key, advice) for key in reader.keys],
        columns=["term", "form", "columns", "degrees_of_freedom", "size", "evidence", "read_with"],
    )
    features, names = reader.ranked_features(), fitted.fit.sample.names
    reference = {
        name: np.array([reader.reference[names.index(name)]]) for name in (f.name for f in model.features)
    }
    ratios = pd.DataFrame([row for j in features for row in reader.ratios(j)], columns=_RATIOS)
    return Description(
        terms,
        reader.coefficients(),
        ratios if model.link.questions else ratios.drop(columns="question"),
        pd.DataFrame(
            [(f.name, f.label(reference[f.name][0])) for f in model.features], columns=["feature", "value"]
        ),
        float(model.forecast(reference, 1).expected[0]),
        list(reader.pictures()),
    )


class _Reader:
    """`keys` are the fit's, the largest term first. They leave out what only a competing outcome needs."""

    def __init__(self, model: ReadableModel, fitted: ReadableFit) -> None:
        self.model, self.fitted, self.sample = model, fitted, thin(fitted.fit.sample, _TYPICAL_ROWS, 0)
        self.terms = dict(zip(fitted.effects, model.without_competing().terms, strict=False))
        self.questions = model.link.questions or [""]
        self.sizes = {key: self._size(key) for key in self.terms}
        self.keys = sorted(self.terms, key=lambda key: -self.sizes[key])
        self.pairs = [key for key in self.keys if isinstance(key, tuple)]
        used = {self.sample.index(feature.name) for feature in model.features}
        self.reference = {j: self._typical(j, (0.5,), 1)[0] for j in used}
        self.freedom = fitted.fit.freedom
        self.errors = Errors(fitted.fit) if len(self.freedom) > 1 and not model.link.questions else None

    def _size(self, *keys: Hashable) -> float:
        effect, weights = sum(self.terms[key].effect(self.sample.values) for key in keys), self.sample.weights
        return float(np.sqrt(np.average((effect - np.average(effect, 0, weights)) ** 2, 0, weights).mean()))

    def ranked_features(self) -> list[int]:
        mains = [key for key in self.terms if isinstance(key, int)]
        return sorted(mains, key=lambda j: -self._size(j, *self._pairs_of(j)))

    def _pairs_of(self, j: Hashable) -> list[tuple[int, int]]:
        return [pair for pair in self.pairs if j in pair]

    def _coding(self, j: int) -> Ramps | Levels:
        coding: Any = self.terms[j].factors[0].coding
        return coding

    def _typical(self, j: int, shares: tuple[float, ...], most: int) -> list[float]:
        """A category's `most` commonest levels, or a number's rounded quantiles. Failing those, missing."""
        feature, x = self.sample.features[j], self.sample.X[:, j]
        if feature.categorical:
            codes, counts = np.unique(x[x >= 0], return_counts=True)
            return codes[np.argsort(-counts, kind="stable")[:most]].tolist() or [np.nan]
        return _quantiles(feature, np.sort(x[feature.on_line(x)]), shares) or [np.nan]

    def _gaps(self, j: int) -> list[float]:
        """The codes and the missing value that have effects of their own."""
        flags = self._coding(j).flags
        return [*(() if self.sample.features[j].categorical else flags.levels), *[np.nan] * flags.missing]

    def _ends(self, j: int, shares: tuple[float, ...]) -> list[float]:
        """Typical values that differ. Where most rows share one, that and the median of the others."""
        feature, x, found = (
            self.sample.features[j],
            self.sample.X[:, j],
            self._typical(j, shares, _MOST_LINES),
        )
        if len(found) > 1 or feature.categorical:
            return found
        return sorted(
            {*found, *_quantiles(feature, np.sort(x[feature.on_line(x) & (x != found[0])]), (0.5,))}
        )

    def _at(self, given: Mapping[int, Any]) -> Values:
        """Rows with these values, and otherwise the reference."""
        chosen = self.reference | dict(given)
        columns = np.broadcast_arrays(*map(np.atleast_1d, chosen.values()))
        return {self.sample.names[j]: own.astype(float) for j, own in zip(chosen, columns, strict=True)}

    def _estimates(
        self, keys: Collection[Hashable], values: Values, less: Values | None = None, *, errors: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """(rows, sums) what these terms add, perhaps `less` that in other rows; and (rows,) errors."""
        fit, rows = self.fitted.fit, len(next(iter(values.values())))
        effect, design = np.zeros((rows, len(self.questions))), np.zeros((rows, len(fit.coef)))
        for sign, own in [(1, values), *([] if less is None else [(-1, less)])]:
            for key in keys:
                effect += sign * self.terms[key].effect(own)
                design[:, fit.block(key)] += sign * self.fitted.effects[key].columns(own)
        return effect, self._errors(design * errors)

    def _errors(self, design: np.ndarray) -> np.ndarray:
        return np.full(len(design), np.nan) if self.errors is None else self.errors(design)

    def _read_with(self, key: Hashable) -> str:
        others = key if isinstance(key, tuple) else self._pairs_of(key)
        return "; ".join(self.terms[other].title for other in others)

    def term_row(self, key: Hashable, advice: Advice) -> tuple[Any, ...]:
        term, notes = self.terms[key], []
        if isinstance(key, tuple):
            notes.append("holds" if {*term.features} in map(set, advice.pairs) else "held-out gain only")
        elif term.title in advice.nonlinear:
            notes.append("curve holds")
        if isinstance(key, int) and key in self.fitted.signs:
            notes.append("only rises" if self.fitted.signs[key] > 0 else "only falls")
        freedom = self.freedom[self.fitted.fit.block(key)].sum()
        return (
            term.title,
            term.form,
            term.width,
            freedom,
            self.sizes[key],
            "; ".join(notes),
            self._read_with(key),
        )

    def coefficients(self) -> pd.DataFrame:
        """Each belongs to its column less the `centre`, times any partner's less the `partner_centre`."""
        model, fit, features = self.model, self.fitted.fit, {f.name: f for f in self.model.features}
        sums = model.link.questions or ["event", *["competing event"] * (len(model.intercepts) - 1)]
        tables = [
            pd.DataFrame(
                {
                    "term": "intercept",
                    "column": "intercept",
                    "question": sums,
                    "coefficient": model.intercepts,
                }
            )
        ]
        keys = list(self.terms)
        for at, term in enumerate(model.terms):
            errors, read_with = np.nan, ""
            if at < len(keys):
                design = np.zeros((term.width, len(fit.coef)))
                design[:, fit.block(keys[at])] = self.fitted.effects[keys[at]].axes
                errors, read_with = self._errors(design), self._read_with(keys[at])
            means = np.meshgrid(*(factor.means for factor in term.factors), indexing="ij")
            centres = dict(zip(("centre", "partner_centre"), map(np.ravel, means), strict=False))
            for name, own in zip(sums, term.coefficients, strict=True):
                row = {
                    "term": term.title,
                    "column": term.names(features),
                    "question": name,
                    "coefficient": own,
                }
                tables.append(
                    pd.DataFrame(
                        row
                        | {"error": errors if name == sums[0] else np.nan}
                        | centres
                        | {"read_with": read_with}
                    )
                )
        columns = [
            "term",
            "column",
            *["question"] * (len(sums) > 1),
            "coefficient",
            "error",
            "centre",
            "partner_centre",
            "read_with",
        ]
        return pd.concat(tables, ignore_index=True).reindex(columns=columns)

    def _steps(self, j: int) -> list[tuple[float, float]]:
        """(value, against): between the quartiles, or from the commonest level; and to each gap."""
        reference, coding = self.reference[j], self._coding(j)
        if isinstance(coding, Levels):
            steps = [(level, reference) for level in coding.flags.levels if level != reference]
        else:
            ends = self._ends(j, (0.25, 0.75))
            steps = [(ends[-1], ends[0])] * (len(ends) > 1)
            tails = [value for value in self._typical(j, (0.05, 0.95), 1) if value != reference]
            if steps and tails:
                tried = self._at({j: [ends[0], ends[-1], *tails]})
                low, high, *outer = self._estimates(
                    [j, *self._pairs_of(j)], tried, self._at({}), errors=False
                )[0][:, 0]
                # The quartiles hide a curve that turns between them, or that does most of its work outside.
                if (len(outer) > 1 and outer[0] * outer[1] > 0) or max(map(abs, outer)) > 3 * abs(high - low):
                    steps += [(value, reference) for value in tails if (value, reference) not in steps]
        return steps + [(gap, reference) for gap in self._gaps(j) if not np.isnan(reference)]

    def ratios(self, j: int) -> Iterator[tuple[Any, ...]]:
        """What each step does to the whole model. In a pair, that depends on where the partner is."""
        features, pairs, steps = self.sample.features, self._pairs_of(j), self._steps(j)
        partners = [a + b - j for a, b in pairs]
        places = [{k: self.reference[k] for k in partners}]
        places += [{k: at} for k in partners for at in self._ends(k, (0.25, 0.75)) if at != self.reference[k]]
        for place in places if steps else ():
            values, against = (self._at({j: own} | place) for own in np.array(steps).T)
            effects, errors = self._estimates([j, *pairs], values, against)
            where = ", ".join(
                f"{features[k].name} = {features[k].label(value)}" for k, value in place.items()
            )
            for step, own, error in zip(steps, effects, errors, strict=True):
                for question, effect in zip(self.questions, own, strict=True):
                    interval = effect - _REACH * error, effect + _REACH * error
                    p_value = 2 * ndtr(-abs(effect) / (error or np.inf))
                    yield (
                        features[j].name,
                        *map(features[j].label, step),
                        where,
                        place is places[0],
                        question,
                        effect,
                        *interval,
                        p_value,
                    )

    def pictures(self) -> Iterator[Picture]:
        """A feature in a pair is only drawn with its partner, and a number at least once along the axis."""

        def suits_the_axis(j: int) -> tuple[bool, bool, int]:
            feature = self.sample.features[j]
            return not feature.categorical, bool(feature.period), min(self.terms[j].width, 20)

        axes = {pair: max(pair, key=suits_the_axis) for pair in self.pairs}
        for j in self.ranked_features():
            pairs = self._pairs_of(j)
            if not pairs:
                yield self._picture(j)
            own = [pair for pair in pairs if axes[pair] == j]
            for pair in own or (pairs[:1] if self.terms[j].width > _MOST_LINES else []):
                yield self._picture(j, pair)

    def _picture(self, j: int, pair: tuple[int, int] | None = None) -> Picture:
        feature, coding = self.sample.features[j], self._coding(j)
        along = (
            coding.knots
            if isinstance(coding, Ramps)
            else sorted(self._typical(j, (), _MOST_POINTS) if feature.levels else ())
        )
        x = np.array([*along, *self._gaps(j)])
        if pair is None:
            effect, errors = self._estimates([j], self._at({j: x}))
            return Picture(
                feature.name, feature, x, "", self.questions, effect.T, np.tile(errors, (len(effect.T), 1))
            )
        k = sum(pair) - j
        partner = self.sample.features[k]
        lines = np.array([*self._ends(k, (0.1, 0.5, 0.9)), *self._gaps(k)])
        values = self._at({j: np.tile(x, len(lines)), k: np.repeat(lines, len(x))})
        effect, errors = self._estimates([j, k, pair], values)
        effect = effect.mean(axis=1).reshape(len(lines), len(x))
        near = np.zeros((len(lines) + 1, len(x) + 1), dtype=bool)
        near[_nearest(partner, lines, self.sample.X[:, k]), _nearest(feature, x, self.sample.X[:, j])] = True
        effect[~near[:-1, :-1]] = np.nan
        labels = [partner.label(value) for value in lines]
        return Picture(
            self.terms[pair].title, feature, x, partner.name, labels, effect, errors.reshape(effect.shape)
        )


def _quantiles(feature: Feature, line: np.ndarray, shares: tuple[float, ...]) -> list[float]:
    """Of sorted values: rounded, and each once. Too few values have none."""
    if len(line) < FEWEST_NAMED:
        return []
    low, high, *values = np.quantile(line, [0.1, 0.9, *shares], method="inverted_cdf")
    room = (high - low or np.ptp(line) or 1) / 10
    return sorted({rounded(line, value, room, whole=is_whole(feature, line)) for value in values})


def _nearest(feature: Feature, points: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each row's place among the points, or -1. Those on the number line come first, in order."""
    line = points[feature.on_line(points) & (not feature.categorical)]
    places = np.where(
        feature.on_line(x) & bool(len(line)), np.searchsorted((line[1:] + line[:-1]) / 2, x), -1
    )
    for at in range(len(line), len(points)):
        places[np.isnan(x) if np.isnan(points[at]) else x == points[at]] = at
    return places


def effects_table(pictures: list[Picture]) -> pd.DataFrame:
    """The pictures' numbers."""
    rows = [
        (
            p.title,
            p.feature.name,
            p.feature.label(x),
            f"{p.legend} = {line}" if p.legend else line,
            effect,
            error,
        )
        for p in pictures
        for line, effects, errors in zip(p.lines, p.effect, p.errors, strict=True)
        for x, effect, error in zip(p.x, effects, errors, strict=True)
        if np.isfinite(effect)
    ]
    return pd.DataFrame(rows, columns=["term", "feature", "value", "where", "effect", "error"])
