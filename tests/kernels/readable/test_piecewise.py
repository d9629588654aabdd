"""Scoring by look-up, beside the dense design that a model's coefficients belong to."""

import pickle

import numpy as np
import pytest
from saved_models import NAMES, awkward_rows, saved_model

from holdsup.kernels.export.lookup import Lookup
from holdsup.kernels.model.basis import Basis
from holdsup.kernels.model.codings import POOLED, Bins, Classes, Flexible, Levels, Line, Ramps
from holdsup.kernels.model.term import Term
from holdsup.kernels.readable.model import FittedTerm
from holdsup.kernels.sample.features import Feature

NEXT = float(np.nextafter(0.3, 1))
CODES = Basis(levels=(-999.0, 0.5), special=(-999.0, 0.5, 7.0), missing=True)
CODINGS = [
    Line("x", Basis()),
    Line("x", CODES),
    Line("x", CODES, centre=0.4),
    Flexible("x", Basis((-2.0, 0.3, NEXT, 1.0, 3.0), levels=(0.0, 7.0), special=(7.0, 0.5))),
    Flexible("x", Basis(cuts=(0.5, 1.5), missing=True)),
    Flexible("x", Basis()),
    Bins("x", CODES, (1.0, 2.0, 4.0)),
    Bins("x", CODES, (2.0, 9.0, 22.0), 24),
    Ramps("x", CODES, (-2.0, 0.3, NEXT, 1.0, 3.0), ()),
    Ramps("x", Basis(), tuple(np.linspace(-3, 3, 300).tolist()), ()),
    Ramps("x", Basis(), (1.7e9, 1.7e9 + 1, 1.7e9 + 3), ()),
    Levels("x", Basis(levels=(0.0, 1.0, 3.0), missing=True)),
    Classes("x", CODES, (0.3, 2.0), (0, 1, 2, 0, 3, 1)),
    Classes("x", Basis(levels=(0.0, 1.0, 3.0)), (), (0, 1, 0)),
]


def dense(term, values):
    return term.centred(values) @ np.transpose(term.coefficients)


def drawn(rng, rows):
    """On, just beside and between every joint, with codes and gaps."""
    joints = np.array([-999, -2, POOLED, 0, 0.3, NEXT, 0.5, 1, 1.5, 2, 3, 7, 9, 22, 24, 1.7e9 + 1])
    near = [joints, np.nextafter(joints, np.inf), np.nextafter(joints, -np.inf), [np.nan, 1.7e9 + 1.3]]
    return rng.choice(np.concatenate([*near, rng.normal(0, 2, 50)]), rows)


def fitted(rng, values, *codings):
    term = Term.of("pair", values, *codings)
    return FittedTerm("pair", term.factors, tuple(map(tuple, rng.normal(size=(2, term.width)).tolist())))


@pytest.mark.parametrize("coding", CODINGS)
def test_each_coding_alone_and_in_each_pair_scores_as_its_dense_columns(coding):
    rng = np.random.default_rng(0)
    values = {"x": drawn(rng, 600), "z": drawn(rng, 600)}
    ordinary = {name: x[np.abs(np.nan_to_num(x)) < 100] for name, x in values.items()}
    others = [type(own)(**vars(own) | {"feature": "z"}) for own in CODINGS if own is not CODINGS[9]]
    for partner in ([], *([own] for own in others)):
        term = fitted(rng, ordinary, coding, *partner)
        sizes = np.prod([1 + np.abs(own.centred(values)).sum(axis=1) for own in term.factors], axis=0)
        assert (1e-13 * sizes > np.abs(term.effect(values) - dense(term, values)).T).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_model_scores_as_its_dense_design_and_a_row_to_the_last_bit_as_in_any_batch(name):
    model, rows = saved_model(name).model, awkward_rows(9000)
    values = model.encoded(rows)
    sums = model.intercepts + sum(dense(term, values) for term in model.terms)
    whole = model.forecast(values, len(rows)).eta
    np.testing.assert_allclose(whole, model.link.forecast(sums).eta, rtol=1e-11, atol=1e-11)
    for term in model.terms:
        few = {name: x[-7:] for name, x in values.items()}
        np.testing.assert_array_equal(term.effect(few), term.effect(values)[-7:])


def test_a_flat_stretch_keeps_its_ties_and_a_line_about_zero_its_slope():
    x = {"x": np.linspace(1, 4, 999)}
    ramps = Term.of("curve", x, Ramps("x", Basis(), (0.1, 0.7, 1.3, 2.9, 4.1, 5.3), ()))
    assert np.ptp(FittedTerm("curve", ramps.factors, ((0.37, 0, 0, 0, 1.9),)).effect(x)) == 0
    line = Term.of("line", {"x": np.array([-1, 1, 3e-17, np.nan])}, Line("x", Basis(missing=True)))
    term = FittedTerm("line", line.factors, ((2.0, 1.0),))
    np.testing.assert_allclose(term.effect(x), dense(term, x))
    exported = Lookup.of(term, {"x": Feature("x")}, set(), 1).cells[-1]
    assert exported.coefficients[0, 1] == pytest.approx(2)


def test_scoring_does_not_change_a_models_bytes():
    model = saved_model("chance").model
    before = pickle.dumps(model), model.to_json()
    model.predict(awkward_rows())
    assert (pickle.dumps(model), model.to_json()) == before
