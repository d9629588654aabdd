"""The published look-up table is enough to work out every prediction."""

import numpy as np
import pytest
from saved_models import NAMES, TOWN, TOWNS, awkward_rows, by_hand, published, saved_model
from scipy.special import expit

from holdsup.kernels.export.table import lookup_table


def constants(table):
    return {line["class"]: line["value"] for line in table if line["term"] == "link"}


@pytest.fixture(scope="module")
def rows():
    rows = awkward_rows(seed=3).astype({"term": "str", "owner": "str"}).replace({"term": {"12": "012"}})
    return rows[rows[TOWN].isin([*TOWNS, "O'Hara"]) | rows[TOWN].isna()].reset_index(drop=True)


@pytest.mark.parametrize("name", ["chance", "binary"])
def test_the_table_alone_gives_the_probability(name, rows):
    saved = saved_model(name)
    log_odds = by_hand(published(saved.model), rows)
    np.testing.assert_allclose(log_odds, saved.predict(rows).log_odds, atol=1e-9)
    np.testing.assert_allclose(expit(log_odds), saved.predict(rows).probability, atol=1e-9)


def test_the_table_holds_the_baseline_hazard(rows):
    saved = saved_model("survival")
    table = published(saved.model)
    risk = 1 - np.exp(-np.exp(by_hand(table, rows) + float(constants(table)["log_hazard"])))
    np.testing.assert_allclose(risk, saved.predict(rows).risk, atol=1e-9)


def test_the_table_holds_each_sum_of_a_decomposition_and_the_grades(rows):
    saved = saved_model("continuation-ratio")
    table = published(saved.model)
    top = np.prod([expit(by_hand(table, rows, which)) for which in "123"], axis=0)
    np.testing.assert_allclose(
        top, saved.predict(rows)[f"probability_{constants(table)['labels[5]']}"], atol=1e-5
    )


def test_every_model_has_a_table_whose_numbers_are_finite():
    for name in NAMES:
        numbers = lookup_table(saved_model(name).model).query("term != 'link'").effect
        assert np.isfinite(numbers.astype(float)).all()
