"""The `models` stage's result.

tables:  scores, calibration, terms, ratios, reference, coefficients, lookup, effects, offers (the pairs that
         were tried on held-out rows), sparse, tuning, and for grades ordinal and proportional_odds.
plots:   pictures (each a Picture), recovery (a Recovery), link (the saved model's) and baseline (its forecast
         for the reference row).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from ..export.table import lookup_table
from ..findings import ModelScore, StageResult
from ..sample import Sample
from .comparison import Comparison
from .cross_validation import Built
from .description import Description, describe, effects_table
from .model import ReadableModel
from .plan import Advice
from .sparse import sparse_cases

Counts = dict[str, float]


class Saved(NamedTuple):
    """The model of all the rows, and its tables. A card has no description."""

    model: ReadableModel
    description: Description | None
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, built: Built, sample: Sample, advice: Advice) -> "Saved":
        model, fitted = built.models["recommended"], built.fitted
        offers = [
            (" × ".join(sample.names[j] for j in own.pair), *own[1:], own.accepted) for own in fitted.trials
        ]
        tables = {
            "lookup": lookup_table(model),
            "offers": pd.DataFrame(offers, columns=["term", "log_bayes_factor", "gain", "error", "accepted"]),
            "sparse": sparse_cases(sample, model.features),
        } | ({} if built.forms is None else {"ordinal": built.forms})
        return cls(model, describe(model, fitted, advice), tables)


def summarise(saved: Saved, comparison: Comparison, sizes: Sequence[Mapping[str, Counts]]) -> StageResult:
    """`sizes` has each split's `counts` of each model. All but the saved one get their median."""
    description, recovery = saved.description, comparison.recovery
    for score in comparison.scores:
        if score.name == "recommended":
            score.details.update(counts(saved.model))
        elif score.name in sizes[0]:
            median = pd.DataFrame([own[score.name] for own in sizes]).quantile(0.5, interpolation="lower")
            score.details.update({str(name): int(count) for name, count in median.items()})
    metrics = counts(saved.model) | {"boosted_gain": recovery.gain}
    tables = {
        "scores": pd.DataFrame([_row(score) for score in comparison.scores]),
        "calibration": comparison.calibration,
    }
    plots: dict[str, object] = {"recovery": recovery, "link": saved.model.link}
    if description:
        metrics["degrees_of_freedom"] = float(description.terms.degrees_of_freedom.sum())
        plots |= {"pictures": description.pictures, "baseline": description.baseline}
        tables |= {
            "terms": description.terms,
            "ratios": description.ratios,
            "reference": description.reference,
            "coefficients": description.coefficients,
            "effects": effects_table(description.pictures),
        }
    return StageResult(
        "models",
        tables=tables | saved.tables,
        metrics=metrics | ({} if recovery.share is None else {"recovered": recovery.share}),
        plots=plots,
        models=comparison.scores,
    )


def counts(model: ReadableModel) -> Counts:
    return {
        "terms": len(model.terms),
        "pairs": sum(term.form == "pair" for term in model.terms),
        "coefficients": sum(term.width for term in model.terms) * len(model.intercepts),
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
