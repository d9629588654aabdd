"""Curves, exclusions and proportionality, all from one model of the outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..inference.status import Evidence, Status
from ..model.outcome import OutcomeModel
from ..model.term import Subset
from ..pairs.screen import screen
from ..proportionality import proportionality
from ..sample import Sample
from ..threads import one_thread
from .curves import Shape, confirm_curves
from .exclusions import Credited, Exclusion, confirm_exclusions

MARGIN = 0.05


@dataclass(frozen=True)
class Confirmation:
    """The evidence on each feature's curve and exclusion, by its index, and the proportionality check."""

    names: list[str]
    curve_evidence: dict[int, Evidence]
    shapes: dict[str, Shape]
    exclusion_evidence: dict[int, Exclusion]
    proportionality: pd.DataFrame
    margin: float

    @property
    def rivals(self) -> list[list[str]]:
        """The pairs that a curve could not be told from."""
        return [
            own.rival_names(self.names) for own in self.curve_evidence.values() if own.status is Status.PAIR
        ]

    @property
    def curves(self) -> pd.DataFrame:
        """`departure` is the root mean square distance of the fitted effect from the nearest line."""
        rows = [
            (
                *(self.names[j], own.status.value, own.p_value, own.p_challenge, own.p_adjusted),
                *(*[*own.rival_names(self.names), None, None][:2], self.shapes[self.names[j]].departure),
            )
            for j, own in self.curve_evidence.items()
        ]
        return _table(rows, ["p_value", "p_challenge", "p_adjusted", "rival_a", "rival_b", "departure"])

    @property
    def exclusions(self) -> pd.DataFrame:
        rows = [
            (
                self.names[j],
                own.status.value,
                own.share,
                own.share_high,
                own.p_value,
                own.p_adjusted,
                own.p_effect,
            )
            for j, own in self.exclusion_evidence.items()
        ]
        return _table(rows, ["share", "share_high", "p_value", "p_adjusted", "p_effect"])


def _table(rows: Sequence[tuple], columns: list[str]) -> pd.DataFrame:
    numbers = {name: float for name in columns if not name.startswith("rival")}
    return pd.DataFrame(rows, columns=["feature", "status", *columns]).astype(numbers)


@one_thread()
def confirm(sample: Sample, pairs: Sequence[Subset], alpha: float = 0.05, **settings: Any) -> Confirmation:
    """As `confirm_in`, in a model with these `pairs`."""
    return confirm_in(OutcomeModel(sample).with_terms(pairs), alpha, **settings)


def confirm_in(
    model: OutcomeModel,
    alpha: float,
    *,
    margin: float = MARGIN,
    keep: Collection[str] = (),
    curved: Sequence[str] | None = None,
    directions: Credited | None = None,
    check: pd.DataFrame | None = None,
) -> Confirmation:
    """`curved` limits the features that are tested for a curve. `check` is `PairTests.proportionality`."""
    sample = model.sample
    beside = model.fit.part(*model.terms) if model.terms else None
    table: pd.DataFrame = proportionality(sample, alpha, beside) if check is None else check
    candidates = None if curved is None else [sample.index(name) for name in curved]
    curves, shapes = confirm_curves(model, alpha, candidates, table)
    exclusions = confirm_exclusions(
        model,
        alpha,
        margin,
        keep=[j for j, name in enumerate(sample.names) if name in keep],
        varying=np.flatnonzero(table.p_value <= alpha).tolist(),
        directions=directions,
    )
    return Confirmation(sample.names, curves, shapes, exclusions, table, margin)


def entered_pairs(sample: Sample, alpha: float = 0.05) -> list[Subset]:
    """The pairs that the conditional test puts into its model, in their order of entry."""
    return screen(sample, alpha)[1].entered
