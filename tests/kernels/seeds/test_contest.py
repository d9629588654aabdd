import numpy as np
import pandas as pd
import pytest

from holdsup.kernels import InputError
from holdsup.kernels.seeds.contest import compare_configurations
from holdsup.kernels.seeds.result import summarise
from holdsup.kernels.targets import Binary


def scores(*means, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(means, 1, (60, len(means)))).add_prefix("c")


def test_wins_are_shares_of_the_seeds_and_ties_are_shared():
    contest = compare_configurations({"a": [3, 1, 2, 5], "b": [1, 2, 2, 1]})
    assert contest.table.wins.to_dict() == {"a": 0.625, "b": 0.375}


def test_a_winner_on_one_seed_that_loses_on_the_others_was_luck():
    table = scores(0, 2)
    table.iloc[0, 0] = 10
    contest = compare_configurations(table)
    assert (contest.tuned, contest.luck) == ("c0", True)
    assert compare_configurations(table, "c1").luck is False
    assert compare_configurations(table, "c0", higher_is_better=False).luck is False


def test_of_equal_configurations_none_is_often_called_the_real_winner():
    assert (
        np.mean([compare_configurations(scores(0, 0, 0, seed=s)).luck is False for s in range(100)]) <= 0.05
    )


def test_deterministic_configurations_decide_nothing():
    contest = compare_configurations({"a": lambda seed: 0.8, "b": lambda seed: 0.7})
    assert (contest.deterministic, contest.luck) == (True, None)


@pytest.mark.parametrize(("error", "verdict"), [(0.5, "holds"), (5.0, "inconclusive")])
def test_a_win_on_every_seed_holds_only_beyond_the_sampling_error(error, verdict):
    errors = np.ones(2), np.array([0, error])
    stable, winner = summarise(scores(6, 0), errors, Binary(np.zeros(1)), None, 0.05).findings
    assert (winner.verdict, winner.details["luck"]) == (verdict, False)
    assert stable.details["alpha"] == 0.025


@pytest.mark.parametrize(("units", "verdict"), [(50, "holds"), (2, "inconclusive"), (1, "inconclusive")])
def test_a_lead_of_three_errors_does_not_hold_on_two_groups(units, verdict):
    errors = np.ones(2), np.array([0, 2.0])
    found = summarise(scores(6, 0), errors, Binary(np.zeros(1)), None, 0.05, units)
    assert found.findings[1].verdict == verdict


def test_scores_must_come_from_the_same_seeds():
    with pytest.raises(InputError, match="same seeds"):
        compare_configurations({"a": [1, 2, 3], "b": [1, 2, 3, 4]})
