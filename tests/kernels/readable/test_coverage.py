import numpy as np
import pandas as pd
import pytest
from saved_models import AGE, TOWN, TOWNS, saved_model

USUAL = {AGE: 40.0, TOWN: TOWNS[0], "visits": 1.0, "hour": 3.0, "opened": pd.Timestamp("2021-01-01")}
USUAL |= {"term": "36", "owner": True, "rating": 2.0}


def scored(**changes):
    return saved_model("chance").predict(pd.DataFrame([USUAL | changes]), contributions=True).iloc[0]


@pytest.mark.parametrize(
    ("changes", "flag"),
    [
        ({}, ""),
        ({AGE: 90.0, "visits": 999.0, TOWN: None, "hour": 24.0}, ""),
        ({AGE: 9999.0}, f"{AGE}: above the training range"),
        ({"opened": pd.Timestamp("1999-01-01")}, "opened: below the training range"),
        ({"visits": np.nan}, "visits: missing, which training hardly saw"),
        ({"visits": -1.0}, "visits: coded -1, which training hardly saw"),
        ({"term": None}, "term: missing, which training hardly saw"),
        ({"term": "60", AGE: 1.0}, f"term: new or rare level '60'; {AGE}: below the training range"),
    ],
)
def test_a_row_is_flagged_for_what_training_did_not_cover(changes, flag):
    assert scored(**changes)["flags"] == flag


def test_such_rows_get_the_effect_at_the_edge_or_the_average_effect():
    assert scored(**{AGE: 9999.0}).log_odds == scored(**{AGE: 65.0}).log_odds
    assert scored(term="60").contribution_term == scored(opened=None).contribution_opened == 0
    assert scored(**{TOWN: "Elgin"}).log_odds != scored(**{TOWN: None}).log_odds
