"""The published look-up table is enough to work out every prediction."""

import io

import numpy as np
import pandas as pd
import pytest
from saved_models import NAMES, TOWN, TOWNS, awkward_rows, saved_model
from scipy.special import expit

from holdsup.kernels.export.table import lookup_table
from holdsup.tasks.outputs.formats import csv_bytes


def published(model):
    text = io.BytesIO(csv_bytes(lookup_table(model)))
    return pd.read_csv(text, dtype=str, keep_default_na=False).to_dict("records")


def by_hand(table, rows, which="1"):
    """One sum for each row, by the manual's rule and with none of holdsup's code."""
    total, done = np.zeros(len(rows)), {}
    for line in table:
        if line["term"] == "link" or line.get("sum", "1") != which:
            continue
        matches, distances = ~done.setdefault(line["term"], np.zeros(len(rows), dtype=bool)), {}
        for letter, end in zip("xyz", ["", "_2", "_3"], strict=True):
            if not line.get(f"feature{end}"):
                continue
            x, when = rows[line[f"feature{end}"]], line[f"when{end}"]
            if x.dtype.kind == "M":
                x = (x - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
            if when == "missing":
                matches &= x.isna()
            elif when == "equals":
                matches &= x == (float if x.dtype.kind == "f" else str)(line[f"value{end}"])
            elif when == "range":
                low, high = line.get(f"from{end}") or "-inf", line.get(f"to{end}") or "inf"
                matches &= (x >= float(low)) & (x < float(high))
                distances[letter] = x - float(line.get(f"origin{end}") or 0)
        effect = float(line.get("effect") or line["points"])
        for name in (name for name in line if name.startswith("per_") and line[name]):
            effect += float(line[name]) * np.prod([distances[letter] for letter in name[4:]], axis=0)
        total += np.where(matches, effect, 0)
        done[line["term"]] |= np.asarray(matches)
    assert all(covered.all() for covered in done.values())
    return total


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
