"""From the screen's tests to pairs: all that it selects, the largest few, or those within a budget."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..sample.features import Feature

Spec = dict[str, list[str]]


def ranked(tests: pd.DataFrame) -> pd.DataFrame:
    """Each selected pair once, by its largest effect, which also says which feature comes first."""
    selected = tests[tests.selected].sort_values("effect_vs_scale", ascending=False, kind="stable")
    return selected.drop_duplicates("pair")[["pair", "strat", "partner", "effect_vs_scale"]].reset_index(
        drop=True
    )


def with_others(pairs: pd.DataFrame, others: Iterable[Sequence[str]]) -> pd.DataFrame:
    """The `ranked` pairs, then others that the screen did not name."""
    rows = [("||".join(sorted(ends)), *ends, np.nan) for ends in others]
    both = pd.DataFrame([*pairs.itertuples(index=False, name=None), *rows], columns=pairs.columns)
    return both.drop_duplicates("pair", ignore_index=True)


def spec_of(pairs: Iterable[tuple[str, str]]) -> Spec:
    spec: Spec = {}
    for feature, partner in pairs:
        spec.setdefault(feature, []).append(partner)
    return spec


def select(
    pairs: pd.DataFrame, widths: Mapping[str, int], *, top_k: int | None = None, budget: int | None = None
) -> pd.DataFrame:
    """The `ranked` pairs with their `cost` in columns, whether they `entered`, and the `reason` if not.

    A pair that is too dear is passed over, and a cheaper one after it may still enter.
    """
    costs = [widths.get(a, 0) * widths.get(b, 0) for a, b in zip(pairs.strat, pairs.partner, strict=True)]
    reasons, spent = [], 0
    for cost in costs:
        if not cost:
            reasons.append("main effect excluded")
        elif top_k is not None and reasons.count("") >= top_k:
            reasons.append("beyond top k")
        elif budget is not None and spent + cost > budget:
            reasons.append("budget exhausted")
        else:
            reasons.append("")
            spent += cost
    return pairs.assign(
        cost=costs, entered=np.array([not why for why in reasons], dtype=bool), reason=reasons
    )


def column_counts(
    features: Sequence[Feature],
    X: np.ndarray,
    excluded: Collection[str],
    curved: Collection[str],
    n_bins: int,
) -> dict[str, int]:
    """Each feature's columns in a product: none, one, or an indicator for each level after the first."""
    widths = {}
    for feature, x in zip(features, X.T, strict=True):
        levels = len(np.unique(x[~np.isnan(x)]))
        expanded = feature.categorical or (feature.name in curved and levels <= n_bins)
        widths[feature.name] = 0 if feature.name in excluded else max(levels - 1, 0) if expanded else 1
    return widths
