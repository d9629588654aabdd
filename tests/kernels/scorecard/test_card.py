from dataclasses import replace
from functools import cache
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optbinning import OptimalBinning
from saved_models import by_hand, published
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from holdsup.kernels import InputError
from holdsup.kernels.export.table import lookup_table
from holdsup.kernels.findings import StageResult
from holdsup.kernels.readable.model import ReadableModel
from holdsup.kernels.sample import Sample
from holdsup.kernels.scorecard.fitting import fit_scorecard
from holdsup.kernels.scorecard.settings import CardSettings
from holdsup.kernels.scorecard.tables import card_tables
from holdsup.kernels.targets.binary import Scaling
from holdsup.report.sections.scorecard import blocks
from holdsup.tasks.exporting import saved_sql
from holdsup.tasks.model_folder import SavedModel
from holdsup.tasks.tables.recipe import Recipe


def loans(rows=3000, seed=0):
    """Neither a nor b has an effect alone. Night is risky, and so is a missing income."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"]).assign(
        income=np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 0.6, rows)),
        visits=rng.choice([0, 1, 2, 3, 999], rows),
        hour=rng.integers(0, 24, rows),
        job=rng.choice(["clerk", "cook", "nurse", "pilot"], rows),
    )
    frame.loc[:2, "job"], frame.loc[3, "a"] = "astronaut", np.nan
    eta = -(np.log(frame.income) - 10).fillna(-1) + 0.3 * frame.visits.replace(999, -1) - 2.5
    eta += (
        np.sign(frame.a.fillna(0) * frame.b) + ~frame.hour.between(6, 21) + frame.job.isin(["cook", "pilot"])
    )
    return frame, (rng.random(rows) < expit(eta)).astype(int)


def sample_of(frame, y, **more):
    sample, changes = Sample.of(frame, y, **more), {"hour": {"period": 24}, "visits": {"special": (999.0,)}}
    return replace(sample, features=tuple(replace(f, **changes.get(f.name, {})) for f in sample.features))


@cache
def fitted():
    sample = sample_of(*loans())
    card = fit_scorecard(sample, [("a", "b")], CardSettings(), "y")
    return ReadableModel.from_json(card.to_json()), *card_tables(card, sample)


def test_600_points_are_odds_of_50_to_1_and_20_more_double_them():
    outputs = fitted()[0].predict(loans(500, 1)[0])
    assert outputs.points.dtype.kind == "i"
    odds = (1 - outputs.probability) / outputs.probability
    np.testing.assert_allclose(odds, 50 * 2 ** ((outputs.points - 600) / 20), rtol=1e-12)


def test_another_scale_keeps_the_ranking_and_the_mean_probability():
    frame, y = loans()
    scaled = CardSettings(Scaling(points=500, odds=1, points_to_double=50))
    outputs = fit_scorecard(sample_of(frame, y), [("a", "b")], scaled).predict(frame)
    np.testing.assert_allclose(1 / outputs.probability - 1, 2 ** ((outputs.points - 500) / 50), rtol=1e-12)
    assert outputs.probability.mean() == pytest.approx(y.mean(), abs=0.003)
    assert outputs.points.corr(fitted()[0].predict(frame).points) > 0.999


def test_the_printed_card_adds_up_to_the_points_of_the_training_rows():
    card, classes, cells = fitted()
    points = card.predict(loans()[0]).points
    assert (
        points.sum()
        == lookup_table(card).points[0] * 3000 + classes.rows @ classes.points + cells.rows @ cells.points
    )
    assert set(classes.groupby("feature").rows.sum()) == {3000}


def test_contributions_are_in_points_and_reasons_are_what_loses_most():
    outputs = SavedModel(fitted()[0], Recipe()).predict(loans(300, 2)[0], reasons=1, contributions=True)
    parts = outputs.filter(like="contribution_")
    assert (outputs.baseline + parts.sum(axis=1) == outputs.points).all()
    named = outputs.reason_1.str.removesuffix(" (missing)")
    assert all(
        parts.at[at, f"contribution_{name}"] == parts.loc[at].min() for at, name in named.items() if name
    )
    assert (named == "").equals(parts.min(axis=1) >= 0)


def test_the_exported_points_and_sql_give_the_same_whole_points():
    saved, rows = SavedModel(fitted()[0], Recipe()), loans(400, 4)[0].replace({"hour": {0: 24}})
    expected = saved.predict(rows)
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("loans", rows)
        found = database.execute(saved_sql(saved, "duckdb", "loans", [])[0]).df()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)
    assert (by_hand(published(saved.model), rows.astype({"visits": float})) == expected.points).all()


def test_a_pair_is_a_two_way_table_even_if_neither_partner_acts_alone():
    (frame, y), (card, _, cells) = loans(2000, 3), fitted()
    assert set(cells.feature) == {"a"}
    assert len(cells) == cells["class"].nunique() * cells.class_2.nunique()
    alone = fit_scorecard(sample_of(*loans()), [], CardSettings())
    with_pair, without = (roc_auc_score(y, model.predict(frame).probability) for model in (card, alone))
    assert with_pair > without + 0.04


def test_the_report_lays_a_pair_out_by_its_partners_classes():
    card, classes, cells = fitted()
    tables = {"scorecard": classes, "scorecard_pairs": cells, "lookup": lookup_table(card)}
    shown = blocks(StageResult("models", tables=tables, plots={"link": card.link}))
    grid = shown[-1].frame.set_index("a")
    for cell in cells.to_dict("records"):
        points, rows = grid.at[cell["class"], cell["class_2"]].replace("−", "-").split()
        assert (int(points), rows) == (cell["points"], f"({cell['rows']:,})")
    assert sum("cannot be read without" in block.caption for block in shown[2:]) == 2


def test_classes_wrap_round_a_cycle_keep_codes_apart_and_name_no_rare_level():
    card, classes, _ = fitted()
    by_feature = classes.groupby("feature")["class"].agg(list)
    night, day = ([int(end) for end in label.split(" to under ")] for label in by_feature["hour"])
    assert night == day[::-1] == pytest.approx([22, 6], abs=1)
    assert by_feature["visits"][-1] == "code 999"
    assert by_feature["income"][-1] == "missing"
    assert "astronaut" not in card.to_json() + classes.to_csv()
    few = classes[classes.rows < 5]
    assert few["class"].tolist() == ["anything else"] * 2
    assert few.event_rate.isna().all()
    assert (few.points == 0).all()
    cuts = next(term for term in card.terms if term.features == ("income",)).factors[0].coding.cuts
    assert all(cut % 100 == 0 for cut in cuts)


def test_the_users_cuts_give_optbinnings_counts_woe_and_iv():
    frame, y = loans()
    sample, cuts = sample_of(frame[["income"]], y), [15_000, 25_000, 40_000]
    card = fit_scorecard(sample, [], CardSettings(cuts={"income": [*cuts, 25_000.5, 1e9]}))
    ours = card_tables(card, sample)[0]
    binning = OptimalBinning(user_splits=cuts, monotonic_trend=None).fit(frame.income, y)
    theirs = binning.binning_table.build(add_totals=False).query("Count > 0")
    np.testing.assert_allclose(
        ours[["rows", "events", "event_rate", "woe", "iv"]].astype(float),
        theirs[["Count", "Event", "Event rate", "WoE", "IV"]].astype(float),
    )


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(["up", "down", "auto"]), st.sampled_from(["up", "down"]))
def test_monotone_points_keep_their_order_for_every_value_of_the_partners(seed, first, second):
    frame, y = loans(600, seed)
    frame = frame[["a", "b", "job"]]
    asked = CardSettings(Scaling(points_to_double=5), monotone={"a": first, "b": second})
    card = fit_scorecard(sample_of(frame, y), [("a", "b"), ("job", "a")], asked)
    line, jobs = [*np.linspace(-3, 3, 40), np.nan], [*frame.job.unique(), None]
    grid = pd.DataFrame(product(line, line, jobs), columns=["a", "b", "job"])
    points = card.predict(grid).points.to_numpy().reshape(41, 41, -1)
    for axis, direction in enumerate([first, second]):
        rises = np.diff(points.take(range(40), axis), axis=axis)
        assert (rises.max() <= 0 and direction != "down") or (rises.min() >= 0 and direction != "up")


def test_a_monotone_feature_keeps_its_effect():
    frame, y = loans()
    sample = sample_of(frame[["income"]], y)
    free, bound = (
        fit_scorecard(sample, [], CardSettings(monotone=own)).predict(frame).points
        for own in ({}, {"income": "down"})
    )
    assert free.corr(bound) > 0.99


def test_weights_give_the_populations_probabilities():
    frame, y = loans(6000)
    kept = (y == 1) | (np.arange(6000) % 4 == 0)
    sample = sample_of(frame[kept], y[kept], weights=np.where(y[kept], 1, 4))
    probability = fit_scorecard(sample, [], CardSettings()).predict(frame).probability
    assert probability.mean() == pytest.approx(y.mean(), abs=0.01)


def test_a_separating_column_a_constant_and_an_empty_one_give_bounded_points():
    frame, y = loans(400)
    frame = pd.DataFrame({"leak": y, "same": 1.0, "empty": np.nan, "id": frame.index.astype(str)})
    card = fit_scorecard(Sample.of(frame, y), [("leak", "empty")], CardSettings())
    assert [feature.name for feature in card.features] == ["leak"]
    assert card.predict(frame).probability.between(1e-5, 1 - 1e-5).all()
    nothing = fit_scorecard(Sample.of(frame[["same"]], y), [], CardSettings())
    assert nothing.predict(frame).probability[0] == pytest.approx(y.mean(), abs=0.005)


def test_what_a_scorecard_cannot_do_is_refused():
    frame, y = loans(100)
    with pytest.raises(InputError, match="two values"):
        fit_scorecard(Sample.of(frame, frame.b), [], CardSettings())
    with pytest.raises(InputError, match="'job' is a category"):
        fit_scorecard(Sample.of(frame, y), [], CardSettings(cuts={"job": [1]}))


def test_a_cap_keeps_the_largest_features_and_those_to_keep_and_an_exclusion_is_left_out():
    sample = sample_of(*loans()).select([0, 2, 3, 5])
    capped = fit_scorecard(sample, [], CardSettings(max_features=2, keep=["a"]))
    assert [feature.name for feature in capped.features] == ["a", "income"]
    card = fit_scorecard(sample, [("income", "job")], CardSettings(), excluded={"income", "a"})
    assert [term.title for term in card.terms] == ["visits", "job"]
