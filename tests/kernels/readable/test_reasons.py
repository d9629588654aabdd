from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_models import AGE, FEATURES, TOWN, awkward_rows, saved_model

from holdsup.kernels import InputError
from holdsup.kernels.readable.model import FittedTerm

SCORES = {
    "value": lambda outputs: outputs.prediction,
    "chance": lambda outputs: outputs.log_odds,
    "rate": lambda outputs: np.log(outputs.rate),
    "competing": lambda outputs: outputs.log_hazard_ratio,
    "binary": lambda outputs: outputs.log_odds,
}


def parts(outputs):
    return outputs.filter(regex="^contribution_").rename(columns=lambda name: name[len("contribution_") :])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(list(SCORES)), st.integers(0, 999))
def test_the_baseline_and_the_contributions_add_up_to_the_score(name, seed):
    outputs = saved_model(name, seed).predict(awkward_rows(40, seed), contributions=True)
    np.testing.assert_allclose(
        outputs.baseline + parts(outputs).sum(axis=1), SCORES[name](outputs), atol=1e-9
    )


def test_a_pair_is_shared_as_shapley_values_against_the_average_effects():
    saved, rows = saved_model("chance"), awkward_rows(50)
    mains = [term for term in saved.model.terms if term.features in [(TOWN,), ("term",)]]
    coefficients = tuple(np.random.default_rng(0).normal(size=mains[0].width * mains[1].width))
    pair = FittedTerm("pair", mains[0].factors + mains[1].factors, (coefficients,))
    saved = replace(saved, model=replace(saved.model, terms=(*mains, pair)))

    def score(*known):
        """A new level has the average effect."""
        average = {name: own for name, own in {TOWN: "nowhere", "term": "never"}.items() if name not in known}
        return saved.predict(rows.assign(**average)).log_odds

    outputs = saved.predict(rows, contributions=True)
    shapley = (score(TOWN) - score() + score(TOWN, "term") - score("term")) / 2
    np.testing.assert_allclose(outputs[f"contribution_{TOWN}"], shapley, atol=1e-12)
    np.testing.assert_allclose(outputs.baseline, score())


def test_reasons_are_the_largest_positive_contributions_and_say_when_a_value_is_missing():
    rows = awkward_rows(80).query(f"`{TOWN}` not in ['', 'n/a']")
    saved = saved_model("chance")
    # Every number of visits is worse than their average, which a special code pulls down.
    saved = replace(
        saved, model=replace(saved.model, terms=tuple(t for t in saved.model.terms if t.title != "visits"))
    )
    outputs = saved.predict(rows, reasons=9, contributions=True)
    for (at, own), given_ in zip(
        parts(outputs).iterrows(), outputs.filter(like="reason_").values, strict=True
    ):
        raising = own[own > 1e-9].sort_values(ascending=False).index
        expected = [name + " (missing)" * pd.isna(rows.at[at, name]) for name in raising]
        assert given_.tolist() == expected + [""] * (9 - len(expected))


def test_the_best_value_is_no_reason_even_where_missing_values_make_it_worse_than_average():
    saved, rows = saved_model("chance"), awkward_rows(3).assign(**{AGE: [18, 60, np.nan]})
    saved = replace(
        saved,
        model=replace(
            saved.model, terms=(replace(saved.model.terms[0], coefficients=((0.1, 0.1, 0.1, -20.0),)),)
        ),
    )
    outputs = saved.predict(rows, reasons=1, contributions=True)
    assert outputs[f"contribution_{AGE}"][0] > 0
    assert outputs.reason_1.tolist() == ["", AGE, ""]


def test_features_with_one_wording_are_one_reason():
    saved, rows = saved_model("chance"), awkward_rows().dropna().query(f"`{TOWN}` not in ['', 'n/a']")
    saved = replace(
        saved, wording=dict.fromkeys((f.name for f in FEATURES[1:]), "History") | {AGE: "Too young"}
    )
    outputs = saved.predict(rows, reasons=3, contributions=True)
    history = parts(outputs).drop(columns=AGE).sum(axis=1)
    assert set(outputs.reason_1) == {"History", "Too young", ""}
    assert (outputs.reason_1 == "History").equals((history > 0) & (history > parts(outputs)[AGE]))
    assert set(outputs.reason_3) == {""}


@pytest.mark.parametrize("count", [-1, 10**9, 2.5])
def test_a_senseless_number_of_reasons_is_refused(count):
    with pytest.raises(InputError, match="number of reasons"):
        saved_model("chance").predict(awkward_rows(2), reasons=count)


def test_a_model_without_features_and_a_table_without_rows_have_no_reasons():
    saved = saved_model("chance")
    assert list(saved.predict(awkward_rows().iloc[:0], reasons=1))[-2:] == ["reason_1", "flags"]
    saved = replace(saved, model=replace(saved.model, features=(), terms=()))
    assert saved.predict(awkward_rows(2), reasons=1, contributions=True).reason_1.tolist() == ["", ""]
