"""Why a row scores as it does: each feature's contribution, and those that raise its risk most."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..export.lookup import Lookup
from ..model.codings import Values
from .model import ReadableModel

# Less than this share of the model's largest coefficient is rounding error, and no reason.
_NOTHING = 1e-9


def contributions(model: ReadableModel, values: Values, rows: int) -> tuple[float, np.ndarray]:
    """The baseline, and (rows, features) amounts that add up to the rest of each row's sum.

    The baseline is the sum of a row in which every feature has its average effect. A pair gives half of its
    effect to each side, which is its Shapley value against that row. The features that bound a region share
    their side's half evenly. Competing events are left out, and a decomposition's sums are averaged.
    """
    own = model.without_competing()
    place = {feature.name: at for at, feature in enumerate(own.features)}
    shares = np.zeros((rows, len(place)), order="F")
    for block, term, effect in own.effects(values, rows):
        half = effect.mean(axis=1) / len(term.factors)
        for factor in term.factors:
            for name in factor.features:
                shares[block, place[name]] += half / len(factor.features)
    return float(np.mean(own.intercepts)), shares


def reasons(
    model: ReadableModel, values: Values, shares: np.ndarray, count: int, wording: Mapping[str, str]
) -> np.ndarray:
    """(rows, count) the wording of the largest positive contributions, and "" where those run out.

    Features with one wording are one reason. It is marked if the largest of them is missing, since "too
    high" would then be untrue. For the same cause, a feature that has its best value is no reason, though
    that can be worse than an average which missing values have pulled down.
    """
    least = _NOTHING * max((np.abs(term.coefficients).max(initial=0) for term in model.terms), default=0)
    shares = np.where((shares > 0) & (shares <= _best_effects(model) + least), 0, shares)
    named: dict[str, list[int]] = {}
    for at, feature in enumerate(model.features):
        named.setdefault(wording.get(feature.name, feature.name), []).append(at)
    rows = np.arange(len(shares))[:, None]
    totals, gaps = np.empty((len(shares), len(named))), np.empty((len(shares), len(named)), dtype=bool)
    for at, members in enumerate(named.values()):
        missing = np.isnan([values[model.features[member].name] for member in members]).T
        totals[:, at] = shares[:, members].sum(axis=1)
        gaps[:, at] = missing[rows[:, 0], shares[:, members].argmax(axis=1)]
    order = np.argsort(-totals, axis=1, kind="stable")[:, :count]
    chosen = np.zeros((len(shares), count), dtype=int)
    chosen[:, : order.shape[1]] = (totals[rows, order] > least) * (1 + 2 * order + gaps[rows, order])
    texts = ["", *(text for name in named for text in (name, f"{name} (missing)"))]
    return np.array(texts, dtype=object)[chosen]


@lru_cache(maxsize=8)
def _best_effects(model: ReadableModel) -> np.ndarray:
    """(features,) the lowest main effect of a level or a number. A line without ends has none."""
    features = {feature.name: feature for feature in model.features}
    best = dict.fromkeys(features, -np.inf)
    for term in model.without_competing().terms:
        if len(term.factors) == len(term.features) == 1:
            feature = features[term.features[0]]
            cells = Lookup.of(term, features, model.pooling, 1).cells
            own = [c for c in cells if c.pieces[0].when == ("equals" if feature.categorical else "range")]
            if own and own[0].coefficients.shape[1] == 1:
                best[feature.name] = min(cell.coefficients[:, 0].mean() for cell in own)
    return np.array(list(best.values()))


def explanation(
    model: ReadableModel, values: Values, rows: int, count: int, whole: bool, wording: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """The columns of `count` reasons and, if `whole`, of the baseline and every contribution."""
    baseline, shares = contributions(model, values, rows)
    given = reasons(model, values, shares, count, wording).T if count else ()
    columns = {f"reason_{at}": own for at, own in enumerate(given, 1)}
    if not whole:
        return columns
    units = model.link.units
    baseline, shares = units.origin + units.factor * baseline, units.factor * shares
    if units.whole:
        baseline, shares = round(baseline), np.round(2 * shares) / 2
    columns["baseline"] = np.full(rows, float(baseline))
    return columns | {
        f"contribution_{f.name}": own + 0.0 for f, own in zip(model.features, shares.T, strict=True)
    }
