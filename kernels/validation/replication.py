"""Whether each pair and each curve of the model is borne out by the new rows."""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..inference.multiplicity import holm
from ..readable.model import ReadableModel
from . import estimates, terms
from .batch import Batch
from .checks import Family, Measured, Part, Precedence, tail
from .development import Development
from .estimates import Estimate

# The standard deviation of what a term wrongly adds to the score, in the target's `unit`.
LOSS_LIMITS = 0.10, 0.20
# Only a term that keeps less than this share of its established effect has failed.
_KEPT = 0.5


def replication(model: ReadableModel, development: Development | None, batch: Batch, alpha: float) -> Part:
    observed = batch.with_outcome()
    batch = terms.affordable(model, observed)
    shapes = terms.Shapes(model, batch)
    if not (shapes.columns and estimates.informative(batch)):
        return Part()
    if batch.sample.target.effective_size() < 2 * len(model.terms):
        return Part(notes=["There are too few outcomes to check each of the model's pairs and curves."])
    # The audit's held-out slope already said how much of its effects the model would keep.
    held_out = float(np.clip(development.slope.value, 0, 1)) if development and development.slope else 1.0
    part, rows, unit = Part(), [], batch.sample.target.unit(batch.weights)
    for ((kind, title), own), adjusted in zip(
        shapes.multipliers().items(), holm(shapes.p_values()), strict=True
    ):
        was = (development and development.shapes.get(title)) or Estimate(1.0, 0.0)
        usual, spread = min(was.value, 1.0) * held_out, float(shapes.columns[kind, title].std())
        # The term was chosen and shaped to look large. Scheffé's bound says how much of that luck could give.
        bound = chdtri(shapes.widths[kind, title], alpha / len(model.features) ** 2)
        luck = min(bound * (was.error / was.value) ** 2, 1.0) if was.value > 0 else 1.0
        verdict = "replicates" if adjusted <= alpha else "is not confirmed"
        if own.interval[1] < _KEPT * usual:
            verdict = "has reversed" if own.interval[1] < 0 else "has faded"
        name = f"curve in {title}" if kind == "curve" else f"pair {title}"
        reason = f"The {name} {verdict}: its effect is {own.value:.2f} times the model's."
        size = (usual - own.value) * spread / unit
        p_value = tail(_KEPT * usual * (1 - luck) - own.value, float(np.hypot(own.error, was.error)))
        part.measured.append(
            Measured(
                f"{kind}_replication",
                title,
                own.value,
                own.interval,
                reason,
                size,
                LOSS_LIMITS,
                p_value,
                Family.TERMS,
                Precedence.TERM,
            )
        )
        rows.append(
            (
                title,
                kind,
                spread,
                own.value,
                *own.interval,
                adjusted,
                verdict.removeprefix("is ").removeprefix("has "),
            )
        )
    columns = ["term", "kind", "size", "multiplier", "low", "high", "p_adjusted", "result"]
    part.tables["terms"] = pd.DataFrame(rows, columns=columns).sort_values(
        "size", ascending=False, ignore_index=True
    )
    if len(batch) < len(observed):
        part.notes.append(
            f"The pairs and curves are checked on {len(batch):,} of the {len(observed):,} rows."
        )
    return part
