"""A bend of the link: a spline of the additive predictor (Pregibon, 1980; Ramsey, 1969).

A floor, a ceiling or some mislabelled rows make every two strong features seem to interact.
"""

import numpy as np

from ..sample import Sample
from ..sample.features import Feature
from .algebra import whitener
from .basis import Basis, basis_for
from .fit import Fit

_COLUMNS = 6
_ROUNDS = 4
_STEP = 0.01
_MOST_TURNED = 0.1


def bends(basis_columns: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """What a basis adds to some lines, in columns of unit variance from the smoothest to the roughest."""
    columns, lines = basis_columns - basis_columns.mean(axis=0), lines - lines.mean(axis=0)
    columns = columns - lines @ np.linalg.lstsq(lines, columns, rcond=None)[0]
    return columns @ whitener(columns.T @ columns / len(columns), share=1e-8, floor=1e-12)[:, ::-1]


def link_bend(index: np.ndarray) -> np.ndarray:
    return bends(_basis(index).columns(index), index[:, None])


def fitted_index(additive: Fit) -> np.ndarray:
    """The additive predictor under the likeliest link, by Gauss-Newton steps on a single-index model.

    A strong bend distorts the main effects, and a spline of their sum would leave part of it over.
    """
    sample, design = additive.sample, additive.columns(*additive.owners[1:])
    unit = sample.target.unit(sample.weights)
    index, coef = additive.combine(additive.coef) / unit, additive.coef[1:] / unit
    for _ in range(_ROUNDS):
        basis = _basis(index)
        link = Fit.of(sample, {"link": basis.columns(index)}, 3.0)
        slope = (
            (basis.columns(index + _STEP) - basis.columns(index - _STEP)) @ link.coef[1:] / (2 * _STEP * unit)
        )
        step = link.extend({"index": slope[:, None] * design}, np.minimum(additive.prior[1:], 0.3))
        coef = coef + step.coef[step.block("index")] / unit
        index = design @ coef
    return index


def rising_link(sample: Sample, index: np.ndarray) -> Fit | None:
    """The fit of a spline of the index alone, or None if that turns back, as no link does.

    Where the index has few values, a spline that may turn can mimic any interaction.
    """
    link = Fit.of(sample, {"link": _basis(index).columns(index)}, 3.0)
    steps = np.diff(link.eta[np.argsort(index)][len(index) // 50 : -(len(index) // 50) or None])
    return link if -steps[steps < 0].sum() <= _MOST_TURNED * np.abs(steps).sum() else None


def _basis(index: np.ndarray) -> Basis:
    return basis_for(Feature(""), index, _COLUMNS)
