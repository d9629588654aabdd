"""Terms from their specs. Knots, levels and means come from the rows' features, never from the outcome."""

from dataclasses import replace

import numpy as np

from ..model.basis import Basis, basis_for, main_basis
from ..model.codings import Bins, Coding, Flexible, Line, flags_for
from ..model.smooth import Entry
from ..model.term import PAIR_COLUMNS, Term
from ..sample import Sample
from ..sample.features import Feature
from .plan import Spec

# A category with more levels than this is shrunk towards its average, unless the user keeps it.
_PLAIN_LEVELS = 10


def main_coding(spec: Spec, feature: Feature, x: np.ndarray, basis: Basis) -> Coding:
    """`basis` is what the feature gets as a curve or as a category."""
    line = x[feature.on_line(x)]
    if feature.categorical:
        return Flexible(feature.name, basis)
    if spec.form == "bins":
        return Bins(feature.name, flags_for(feature, x), spec.starts, spec.period)
    if spec.form == "line" or len(np.unique(line)) <= 2:
        return Line(feature.name, flags_for(feature, x))
    if spec.form == "square" and basis.knots:
        return Line(feature.name, flags_for(feature, x), float(line.mean()))
    return Flexible(feature.name, basis)


def form_of(coding: Coding) -> str:
    if isinstance(coding, Flexible):
        return "curve" if coding.basis.knots else "steps" if coding.basis.cuts else "levels"
    return "square" if isinstance(coding, Line) and coding.powers == 2 else coding.form


def build(spec: Spec, sample: Sample) -> Entry:
    """The term for a penalised fit. What is not shrunk keeps its ordinary coefficients."""
    j, values = sample.index(spec.features[0]), sample.values
    if spec.form == "product":
        parts = [build(part, sample) for part in spec.parts]
        pair = Term("pair", tuple(part.term.factors[0] for part in parts))
        if pair.width <= PAIR_COLUMNS:
            return Entry.of(pair, sample, shrunk=any(part.shrunk for part in parts))
        return Entry.pair(sample, (j, sample.index(spec.features[1])))

    feature = sample.features[j]
    basis = Basis()
    if feature.categorical or spec.form == "curve":
        basis = main_basis(sample, j)
    elif spec.form == "square":
        basis = basis_for(feature, sample.X[:, j], 5, most_levels=_PLAIN_LEVELS)
    shrunk = len(basis.levels) > _PLAIN_LEVELS and not spec.kept
    if feature.categorical and not shrunk:
        basis = replace(basis, levels=basis.levels[1:])
    coding = main_coding(spec, feature, sample.X[:, j], basis)
    shrunk = shrunk if feature.categorical else isinstance(coding, Flexible)
    return Entry.of(Term.of(form_of(coding), values, coding), sample, shrunk=shrunk)
