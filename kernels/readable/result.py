"""The `models` stage's result.

tables:  scores, terms, coefficients, effects, calibration, offers (what the inner folds decided), tuning,
         and for an ordinal target ordinal and proportional_odds.
plots:   pictures (a Picture for each term), recovery (a Recovery) and link (the recommended model's).
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..findings import ModelScore, StageResult
from .comparison import Comparison
from .description import Description, effects_table
from .model import ReadableModel
from .selection import Decision

_OFFERED = {"surface": "pair", "product": "one product for the pair"}


def summarise(
    models: Mapping[str, ReadableModel],
    description: Description,
    comparison: Comparison,
    decisions: Sequence[Decision],
) -> StageResult:
    recommended, recovery = models["recommended"], comparison.recovery
    for score in comparison.scores:
        if model := models.get(score.name):
            score.details.update(_counts(model))
    metrics = _counts(recommended) | {"boosted_gain": recovery.gain}
    metrics["degrees_of_freedom"] = float(description.terms.degrees_of_freedom.sum())
    return StageResult(
        "models",
        tables={
            "scores": pd.DataFrame([_row(score) for score in comparison.scores]),
            "terms": description.terms,
            "coefficients": description.coefficients,
            "effects": effects_table(description.pictures),
            "calibration": comparison.calibration,
            "offers": _offers(decisions),
        },
        metrics=metrics | ({} if recovery.share is None else {"recovered": recovery.share}),
        plots={"pictures": description.pictures, "recovery": recovery, "link": recommended.link},
        models=comparison.scores,
    )


def _counts(model: ReadableModel) -> dict[str, float]:
    forms = [term.form for term in model.terms]
    columns = sum(term.width for term in model.terms) * len(model.intercepts)
    return {
        "terms": len(forms),
        "pairs": forms.count("pair"),
        "regions": forms.count("region"),
        "coefficients": columns,
    }


def _row(score: ModelScore) -> dict[str, object]:
    row = {"model": score.name, "metric": score.metric, "score": score.score}
    for name, value in {"interval": score.interval, **score.details}.items():
        if name.endswith("interval"):
            row |= {
                name.replace("interval", end): bound
                for end, bound in zip(("low", "high"), value, strict=True)
            }
        else:
            row[name] = value
    return row


def _offers(decisions: Sequence[Decision]) -> pd.DataFrame:
    rows = []
    for (spec, _), gain, error, accepted in decisions:
        first, *others = spec.features
        title = f"{first}, by {' and '.join(others)}" if spec.form == "region" else " × ".join(spec.features)
        rows.append((title, _OFFERED.get(spec.form, spec.form), spec.source, gain, error, accepted))
    columns = ["term", "offered", "evidence", "gain", "error", "accepted"]
    return pd.DataFrame(rows, columns=columns).astype(
        {"gain": np.float64, "error": np.float64, "accepted": bool}
    )
