import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.model.term import Term
from holdsup.kernels.readable.knots import coding_for, pooled
from holdsup.kernels.readable.model import FittedTerm, ReadableModel
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import Feature
from holdsup.kernels.targets.continuous import Value

DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: np.exp(3 * rng.normal(size=n)),
    "ages": lambda rng, n: rng.normal(50, 12, n).round(),
    "counts": lambda rng, n: rng.geometric(0.3, n) - 1.0,
    "mostly zero": lambda rng, n: (rng.random(n) < 0.1) * rng.gamma(2, 900, n).round(2),
    "far from zero": lambda rng, n: 1e9 + rng.random(n),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("rows", [6, 40, 3000])
def test_no_knot_and_no_end_of_the_range_is_the_value_of_a_few_rows(draw, rows):
    for seed in range(10):
        x = DRAWS[draw](np.random.default_rng(seed), rows)
        coding = coding_for(Feature("x"), x, 20)
        assert not any(0 < (x == value).sum() < 5 for value in (*coding.knots, *coding.span))
        assert coding.span[0] <= x.min() <= x.max() <= coding.span[1]
        assert (np.diff(coding.knots) > 0).all()


def test_a_saved_model_is_flat_beyond_its_knots_and_gives_unnamed_levels_the_average():
    town = ["Ayr"] * 30 + ["Bude"] * 10 + ["Tiny"] * 4 + [None] * 10
    sample = pooled(Sample.of(pd.DataFrame({"town": town, "x": np.arange(54.0)}), np.arange(54.0)))
    terms = []
    for feature, x in zip(sample.features, sample.X.T, strict=True):
        term = Term.of("curve", sample.values, coding_for(feature, x, 3))
        terms.append(FittedTerm(term.form, term.factors, ((1.0, 2.0, 7.0),)))
    text = ReadableModel("y", sample.features, Value(), (0.0,), tuple(terms)).to_json()
    model = ReadableModel.from_json(text)
    assert model.terms == tuple(terms)
    assert "Tiny" not in text
    assert model.ranges == {"x": (-1.0, 54.0)}

    by_town = model.predict(pd.DataFrame({"town": ["Ayr", "Bude", None, "Tiny", "New"], "x": np.nan}))
    assert by_town.prediction.to_numpy() == pytest.approx(np.array([1, 2, 7, 2.4, 2.4]) - 2.4)
    by_x = model.predict(pd.DataFrame({"town": "New", "x": [-1e300, 0, 53, 1e300]})).prediction.to_numpy()
    assert by_x - by_x[0] == pytest.approx([0, 0, 10, 10])
