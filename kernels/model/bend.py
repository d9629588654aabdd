"""A bend of the link: a spline of the additive predictor (Pregibon, 1980; Ramsey, 1969).

A floor, a ceiling or some mislabelled rows make every two strong features seem to interact.
"""

import numpy as np

from ..sample import Sample
from ..sample.discretised import FeatureGrid
from ..sample.features import Feature
from .algebra import whitener
from .basis import Basis, basis_for
from .design import coded, scaled
from .fit import Fit

_COLUMNS = 6
_ROUNDS = 4
_STEP = 0.01
_MOST_TURNED = 0.1


def bends(basis_columns: np.ndarray, lines: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """What a basis adds to some lines, in columns of unit variance from the smoothest to the roughest.

    Each row may stand for `counts` rows.
    """
    shares = np.full(len(lines), 1 / len(lines)) if counts is None else counts / counts.sum()
    columns, lines, root = (
        basis_columns - shares @ basis_columns,
        lines - shares @ lines,
        shares[:, None] ** 0.5,
    )
    columns = columns - lines @ np.linalg.lstsq(root * lines, root * columns, rcond=None)[0]
    return columns @ whitener((root * columns).T @ (root * columns), share=1e-8, floor=1e-12)[:, ::-1]


def link_bend(index: np.ndarray) -> np.ndarray:
    grid, basis = _basis(index)
    return grid.to_rows(bends(basis.columns(grid.points), grid.points[:, None], grid.counts))


def fitted_index(additive: Fit) -> np.ndarray:
    """The additive predictor under the likeliest link, by Gauss-Newton steps on a single-index model.

    A strong bend distorts the main effects, and a spline of their sum would leave part of it over.
    """
    sample, design = additive.sample, additive.design[:, 1:]
    unit = sample.target.unit(sample.weights)
    index, coef = additive.combine(additive.coef) / unit, additive.coef[1:] / unit
    for _ in range(_ROUNDS):
        grid, basis = _basis(index)
        link = Fit.of(sample, {"link": coded(grid, basis.columns(grid.points))}, 3.0)
        rise = basis.columns(grid.points + _STEP) - basis.columns(grid.points - _STEP)
        slope = grid.to_rows(rise @ link.coef[1:, None])[:, 0] / (2 * _STEP * unit)
        step = link.extend({"index": scaled(design, slope)}, np.minimum(additive.prior[1:], 0.3))
        coef = coef + step.coef[step.block("index")] / unit
        index = design @ coef
    return index


def rising_link(sample: Sample, index: np.ndarray) -> Fit | None:
    """The fit of a spline of the index alone, or None if that turns back, as no link does.

    Where the index has few values, a spline that may turn can mimic any interaction.
    """
    grid, basis = _basis(index)
    link = Fit.of(sample, {"link": coded(grid, basis.columns(grid.points))}, 3.0)
    steps = np.diff(link.eta[np.argsort(index)][len(index) // 50 : -(len(index) // 50) or None])
    return link if -steps[steps < 0].sum() <= _MOST_TURNED * np.abs(steps).sum() else None


def _basis(index: np.ndarray) -> tuple[FeatureGrid, Basis]:
    grid = FeatureGrid.of(Feature(""), index)
    return grid, basis_for(Feature(""), grid, _COLUMNS)
