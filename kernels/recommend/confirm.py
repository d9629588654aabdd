"""Curves, exclusions and proportionality, all from one model of the outcome."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..pairs import Pair
from ..pairs.screen import entered_names, screen
from ..proportionality import proportionality
from ..sample import Sample
from ..targets.grouped import Grouped
from ..threads import one_thread
from .curves import Shape, confirm_curves
from .exclusions import confirm_exclusions
from .outcome import OutcomeModel

MARGIN = 0.05


@dataclass(frozen=True)
class Confirmation:
    """The tables of `confirm_curves`, `confirm_exclusions` and `proportionality`."""

    curves: pd.DataFrame
    shapes: dict[str, Shape]
    exclusions: pd.DataFrame
    proportionality: pd.DataFrame
    margin: float


@one_thread()
def confirm(
    sample: Sample,
    pairs: Sequence[Pair],
    alpha: float = 0.05,
    *,
    margin: float = MARGIN,
    keep: Collection[str] = (),
    curved: Sequence[str] | None = None,
    directions: np.ndarray | None = None,
) -> Confirmation:
    """`pairs` entered the conditional test. `curved` limits the features that are tested for a curve."""
    model = OutcomeModel(sample, pairs)
    check = proportionality(sample, alpha, model.fit.part(*pairs) if pairs else None)
    candidates = None if curved is None else [sample.index(name) for name in curved]
    # Under Breslow's rule, many ties flatten the high end of a straight effect. The periods are free of that.
    coarse = any(isinstance(period, Grouped) for _, period in sample.target.pieces())
    curves, shapes = confirm_curves(model, alpha, candidates, proportional=not (coarse or check.fails.any()))
    exclusions = confirm_exclusions(
        model,
        alpha,
        margin,
        keep=[j for j, name in enumerate(sample.names) if name in keep],
        varying=np.flatnonzero(check.p_value <= alpha).tolist(),
        directions=directions,
    )
    return Confirmation(curves, shapes, exclusions, check, margin)


def entered_pairs(sample: Sample, alpha: float = 0.05, table: pd.DataFrame | None = None) -> list[Pair]:
    """In their order of entry, from the conditional test's `table`, which is run if it is not given."""
    tested: pd.DataFrame = screen(sample, alpha) if table is None else table
    return [(sample.index(a), sample.index(b)) for a, b in entered_names(tested)]
