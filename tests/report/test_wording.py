import math
from dataclasses import replace

import pytest
from reports import summary

from holdsup.kernels.findings import Finding
from holdsup.report import wording


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.031234, "0.0312"),
        (1.5, "1.50"),
        (0.99996, "1.00"),
        (12345.6, "12,346"),
        (-2.0, "−2.00"),
        (3.14e-7, "3.1e-07"),
        (-0.0, "0"),
        (math.inf, "∞"),
        (math.nan, "–"),
        (None, "–"),
    ],
)
def test_a_number_keeps_three_digits(value, text):
    assert wording.number(value) == text


def test_a_p_value_is_never_shown_as_zero():
    assert [wording.p_phrase(p) for p in (0.0, 1e-30, 0.0312)] == ["p < 0.0001", "p < 0.0001", "p = 0.031"]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("binary", "an odds ratio of 2.00 (1.00 to 4.00)"),
        ("ordinal", "a cumulative odds ratio of 2.00 (1.00 to 4.00)"),
        ("survival", "a hazard ratio of 2.00 (1.00 to 4.00)"),
        ("continuous", "a difference of +0.693 (0 to 1.39) in default"),
    ],
)
def test_an_effect_is_told_in_the_outcomes_terms(kind, text):
    data = replace(summary(["a"]), target_kind=kind)
    assert wording.effect(math.log(2), data, (0, math.log(4))) == text


def test_rounding_does_not_hide_which_side_of_a_usual_level_a_p_value_is_on():
    assert [wording.p_value(p) for p in (5 / 101, 0.05, 0.0503)] == ["0.0495", "0.050", "0.0503"]


def test_an_unbounded_effect_does_not_overflow():
    assert wording.effect(1.0, summary(["a"]), (-1e4, 1e4)) == "an odds ratio of 2.72 (0 to ∞)"


def test_a_long_list_counts_what_it_leaves_out():
    assert wording.listed(list("abcde"), most=2) == "a, b and 3 more"


def test_a_region_names_its_feature_apart_from_its_splits():
    finding = Finding("region", ("hr", "workingday", "temp"), "holds", "")
    assert wording.subject(finding) == "hr, by workingday and temp"
