"""Terms from their specs. Knots, levels and means come from the rows' features, never from the outcome."""

from dataclasses import replace
from itertools import product

import numpy as np

from ..basis import Basis, basis_for, main_term
from ..features import Feature
from ..sample import Sample
from .codings import Bins, Coding, Flexible, Leaves, Line, by_name, flags_for
from .plan import Spec
from .term import Factor, ReadableTerm

PAIR_COLUMNS = 150
# A category with more levels than this is shrunk towards its average, unless the user keeps it.
_PLAIN_LEVELS = 10
# (spline columns, most values with a parameter each) for a side of a pair, from fine to coarse.
_LADDER = ((5, 32), (5, 12), (5, 6), (3, 4))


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


def build(spec: Spec, sample: Sample) -> tuple[ReadableTerm, bool]:
    """The term for a penalised fit, and whether it is shrunk. What is not keeps its ordinary coefficients."""
    values = by_name(sample.X, sample.features)

    def term(form: str, *codings: Coding) -> ReadableTerm:
        return ReadableTerm(form, tuple(Factor.of(coding, values) for coding in codings))

    if spec.form == "region":
        bases = _sides(sample, spec.features[0])
        side = next((b for b in bases if b.width * len(spec.rules) <= PAIR_COLUMNS), bases[-1])
        return term("region", Flexible(spec.features[0], side), Leaves(spec.rules)), True
    if spec.form == "product":
        parts = [build(part, sample) for part in spec.parts]
        pair = ReadableTerm("pair", tuple(part.factors[0] for part, _ in parts))
        if pair.width <= PAIR_COLUMNS:
            return pair, any(shrunk for _, shrunk in parts)
    if spec.form in ("product", "surface"):
        sides = list(product(*(_sides(sample, name) for name in spec.features)))
        fitting = [(a, b) for a, b in sides if a.width * b.width <= PAIR_COLUMNS] or sides[-1:]
        finest = max(fitting, key=lambda bases: bases[0].width * bases[1].width)
        return term("pair", *map(Flexible, spec.features, finest)), True

    j = sample.index(spec.features[0])
    feature = sample.features[j]
    basis = Basis()
    if feature.categorical or spec.form == "curve":
        basis = main_term(sample, j).bases[0]
    elif spec.form == "square":
        basis = basis_for(feature, sample.X[:, j], 5, most_levels=_PLAIN_LEVELS)
    shrunk = len(basis.levels) > _PLAIN_LEVELS and not spec.kept
    if feature.categorical and not shrunk:
        basis = replace(basis, levels=basis.levels[1:])
    coding = main_coding(spec, feature, sample.X[:, j], basis)
    return term(form_of(coding), coding), shrunk if feature.categorical else isinstance(coding, Flexible)


def _sides(sample: Sample, name: str) -> list[Basis]:
    """A feature's bases as a side of a pair, from fine to coarse."""
    j = sample.index(name)
    feature = sample.features[j]
    ladder = ((12, 32), (12, 12), *_LADDER[1:]) if feature.period else _LADDER
    bases = [basis_for(feature, sample.X[:, j], size, most_levels=most) for size, most in ladder]
    if feature.categorical and len(bases[0].levels) == 2:
        return [replace(bases[0], levels=bases[0].levels[1:])]
    return bases
