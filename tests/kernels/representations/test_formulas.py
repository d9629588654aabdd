from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.errors import InputError
from holdsup.kernels.representations.formulas import Formula, joint_parts, usual_formulas
from holdsup.kernels.sample import Sample

A, B = np.random.default_rng(0).lognormal(0, 0.8, (2, 1500))


def sample_of(**columns):
    return Sample.of(pd.DataFrame(columns), np.arange(1500.0))


def test_a_formula_is_arithmetic_on_named_columns():
    sample = sample_of(**{"log": A, "net {income}": B})
    formula = Formula.parse("-log ** 2 * log(`net {income}`) / max(1e-1, log) + (log > 1)")
    np.testing.assert_allclose(formula.values(sample), -(A**2) * np.log(B) / np.maximum(0.1, A) + (A > 1))
    assert str(formula) == formula.name


def test_a_gap_a_special_code_and_a_zero_divisor_leave_a_row_undefined():
    sample = sample_of(a=np.r_[np.nan, 999, A[2:]], b=np.r_[1, 1, 0, B[3:]])
    sample = replace(sample, features=(replace(sample.features[0], special=(999,)), sample.features[1]))
    assert np.flatnonzero(np.isnan(Formula.parse("(a > 1) / b").values(sample))).tolist() == [0, 1, 2]


@pytest.mark.parametrize("text", ["a.real", "print(a)", "a[0]", "log(a, b)", "a *", "'a' * b", "2", "a ^ b"])
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(InputError):
        Formula.parse(text)


@pytest.mark.parametrize(
    ("a", "b", "names"),
    [
        (A, B, "product, ratio, inverse ratio, log ratio, log product, difference, minimum, maximum"),
        (A - 1, B, "product, ratio, difference, minimum, maximum"),
        (A, np.where(B > 1, "yes", "no"), "product"),
        (A, B.round().astype(str), ""),
    ],
)
def test_the_usual_formulas_are_those_that_are_defined(a, b, names):
    assert ", ".join(formula.name for formula in usual_formulas(sample_of(a=a, b=b), (0, 1))) == names


@pytest.mark.parametrize("b", [B, A * B**0.3, B.round() + 1])
def test_additive_candidates_have_no_joint_part_and_others_have(b):
    additive = {
        "d": A - b,
        "l": np.log(A / b),
        "p": np.log1p(A) - np.log1p(b),
        "r": np.sqrt(A) + b**2,
        "c": 0 * A,
    }
    joint = {"product": A * b, "ratio": A / b, "far": (A + 1000) * (b + 1000), "minimum": np.minimum(A, b)}
    parts = joint_parts(sample_of(a=A, b=b), (0, 1), additive | joint)
    assert [name for name, part in parts.items() if part is not None] == list(joint)


def test_shifting_the_features_changes_no_products_joint_part():
    parts = joint_parts(sample_of(a=A, b=B), (0, 1), {"near": A * B, "far": (A + 5) * (B + 500)})
    np.testing.assert_allclose(parts["far"], parts["near"], atol=1e-6)


def test_a_joint_part_is_judged_on_some_rows_and_given_for_all():
    a, b = np.random.default_rng(0).uniform(1, 3, (2, 20_000))
    sample = Sample.of(np.column_stack([a, b]), a)
    parts = joint_parts(sample, (0, 1), {"product": a * b, "log ratio": np.log(a / b)})
    assert parts["log ratio"] is None
    assert np.corrcoef(parts["product"], (a - 2) * (b - 2))[0, 1] > 0.995
