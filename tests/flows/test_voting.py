import numpy as np
import pandas as pd
import pytest
from running import run_stages, stage_of
from statsmodels.stats.multitest import multipletests

from holdsup.kernels.learners import Learner
from holdsup.kernels.sample import Sample
from holdsup.tasks.cache.store import load, put
from holdsup.tasks.stages.samples import thinned_by_events

PAIR = ["feature_a", "feature_b"]
# A stump cannot fit a pair, so it never votes for one.
LEARNERS = [{"family": "xgboost", "params": {"n_estimators": 15, "max_depth": depth}} for depth in (3, 2, 1)]


def voted(early_stop):
    """a × b is real. c and d have larger main effects, and no pair."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (600, 4)), columns=list("abcd"))
    y = X.a + X.b + 3 * X.a * X.b + 1.5 * (X.c + X.d) + 0.5 * rng.standard_normal(600)
    learners = [own | {"params": own["params"] | {"learning_rate": 0.4}} for own in LEARNERS]
    options = {"null_draws": 30, "bootstraps": 5, "early_stop": early_stop}
    settings = {"only": ["interactions"], "learners": learners, "interactions": options}
    return stage_of(run_stages(X.assign(y=y), target="y", **settings), "interactions")


@pytest.fixture(scope="module")
def stage():
    return voted(early_stop=False)


def test_each_learner_stops_drawing_when_its_own_votes_are_settled(stage):
    early = voted(early_stop=True)
    assert early.tables["votes"].vote.tolist() == stage.tables["votes"].vote.tolist()
    stopped, whole = ([own["null"] for own in s.plots["draws"]["a", "b"].values()] for s in (early, stage))
    assert list(map(len, stopped)) == [30, 30, 20]
    for some, every in zip(stopped, whole, strict=True):
        np.testing.assert_array_equal(some, every[: len(some)])


def test_the_single_fit_ranks_every_pair_with_the_real_one_first(stage):
    ranking = stage.tables["ranking"]
    assert len(ranking) == 6
    assert tuple(ranking.loc[0, PAIR]) == ("a", "b")
    assert ranking.strength.is_monotonic_decreasing


def test_a_real_pair_beats_the_additive_null_and_two_large_main_effects_do_not(stage):
    first = stage.tables["votes"].query("learner == 'xgboost'").set_index(PAIR)
    real, additive = first.loc["a", "b"], first.loc["c", "d"]
    assert real.vote
    assert real.magnitude > 3 * real.null_mean
    assert not additive.vote
    assert min(additive.magnitude, additive.null_mean) > 0


def test_p_values_count_the_null_draws_and_are_adjusted_within_each_learner(stage):
    for learner, votes in stage.tables["votes"].groupby("learner"):
        draws = [stage.plots["draws"][a, b][learner] for a, b in votes[PAIR].to_numpy()]
        raw = [(1 + np.sum(own["null"] >= own["observed"])) / 31 for own in draws]
        np.testing.assert_allclose(votes.p_value, raw)
        np.testing.assert_allclose(votes.p_bh, multipletests(raw, method="fdr_bh")[1])


def test_the_interval_and_the_auc_set_the_real_pair_apart(stage):
    first = stage.tables["votes"].query("learner == 'xgboost'").set_index(PAIR)
    real, additive = first.loc["a", "b"], first.loc["c", "d"]
    assert additive.bootstrap_low < additive.bootstrap_high < real.bootstrap_low < real.bootstrap_high
    assert real.term_auc > 0.6 > additive.term_auc


def test_two_votes_of_three_are_a_majority_and_not_unanimous(stage):
    (real,) = stage.holding()
    tally = [real.details[name] for name in ("votes", "learners", "vote_ratio", "unanimous")]
    assert (real.features, tally) == (("a", "b"), [2, 3, 2 / 3, False])


def test_only_a_family_with_no_settings_is_lightened():
    sample = Sample.of(np.random.default_rng(0).normal(size=(200, 2)), np.arange(200.0))
    for family in ("xgboost", "lightgbm", "forest"):
        whole, light = (own.fit(sample, 0) for own in (Learner(family), Learner(family).light()))
        assert len(light.roots) == len(whole.roots) // 3
    for own in (Learner("xgboost", {"max_depth": 2}), Learner("xgboost.XGBRegressor"), Learner("catboost")):
        assert own.light() == own


@pytest.mark.parametrize(("every", "rows"), [(2, 300), (50, 1021), (500, 2000)])
def test_the_voters_get_more_rows_where_events_are_rare(every, rows):
    sample = Sample.of(np.arange(5000.0)[:, None], np.arange(5000) % every == 0)
    assert len(load(thinned_by_events(put(sample), 300, 2000, 0))) == pytest.approx(rows, abs=1)
