import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from learning import KINDS, sample_of, table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from holdsup.kernels.errors import InputError
from holdsup.kernels.learners import FAMILIES, Learner, labels
from holdsup.kernels.learners.catboost_trees import Columns, Margin, as_model
from holdsup.kernels.learners.columns import Source
from holdsup.kernels.learners.probed import Probed
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Binary, Continuous
from holdsup.kernels.trees import Forest

REGRESSOR = Learner("sklearn.ensemble.HistGradientBoostingRegressor", {"max_iter": 40, "max_depth": 4})
# `make test` installs no torch, which takes gigabytes.
INSTALLED = [family for family in FAMILIES if family != "torch" or find_spec("torch")]
EVERY = [*map(Learner, INSTALLED), REGRESSOR]
every = pytest.mark.parametrize("learner", EVERY, ids=labels(EVERY))


@every
@pytest.mark.parametrize("kind", KINDS)
def test_every_learner_finds_the_truth_of_every_kind_on_the_link_scale(learner, kind):
    sample, _ = sample_of(kind)
    fresh, eta = sample_of(kind, 400, seed=1)
    model = learner.fit(sample, 0)
    predicted = model.predict(fresh.X)
    assert np.corrcoef(predicted, eta)[0, 1] > 0.7
    assert 0.3 < np.polyfit(eta, predicted, 1)[0] < 1.3
    strength = model.strength(fresh.X[:100])
    assert np.triu(strength, 1).argmax() == 1
    # Both of these effects lie only in missingness, or in levels that are in no order.
    assert min(strength[2, 2], strength[3, 3]) > 0.2
    assert np.ptp(predicted[:20] - model.shap_interactions(fresh.X[:20]).sum(axis=(1, 2))) < 1e-6


@every
def test_weights_decide_between_rows_that_disagree(learner):
    rng = np.random.default_rng(0)
    X, heavy = rng.standard_normal((600, 1)), np.arange(600) % 2 == 0
    sample = Sample.of(X, np.where(heavy, X[:, 0], -X[:, 0]), weights=np.where(heavy, 19, 1))
    assert np.polyfit(X[:, 0], learner.fit(sample, 0).predict(X), 1)[0] == pytest.approx(0.9, abs=0.15)


@every
def test_a_small_signal_survives_a_huge_offset(learner):
    sample, eta = sample_of("continuous", 600)
    model = learner.fit(sample.with_target(Continuous(1e9 + 1e-3 * eta)), 0)
    assert np.std((model.predict(sample.X) - 1e9) * 1e3 - eta) < 0.5 * eta.std()


@every
def test_a_seed_gives_one_model_even_among_threads_and_after_pickling(learner):
    sample, _ = sample_of("binary", 300)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(learner.fit, [sample] * 2, [7, 7])
    assert (first.predict(sample.X) == pickle.loads(pickle.dumps(second)).predict(sample.X)).all()


@pytest.mark.parametrize("family", INSTALLED)
def test_a_bound_trainer_forgets_the_last_outcome_and_follows_the_seed(family):
    sample, _ = sample_of("binary", 300)
    train = Learner(family).bind(sample)
    train(Binary(1 - sample.target.y), 0)
    again = train(sample.target, 1).predict(sample.X)
    assert (again == Learner(family).fit(sample, 1).predict(sample.X)).all()
    assert (again != train(sample.target, 2).predict(sample.X)).any()


@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("xgboost", {"eval_metric": "logloss", "verbosity": 0, "n_jobs": 4, "objective": "binary:logistic"}),
        ("xgboost.XGBClassifier", {"random_state": 3, "enable_categorical": True, "gamma": None}),
        ("lightgbm", {"verbose": -1, "n_jobs": -1, "class_weight": "balanced", "importance_type": "gain"}),
        ("lightgbm.LGBMClassifier", {"subsample": 0.7, "min_child_samples": 5}),
        ("forest", {"n_jobs": -1, "min_samples_leaf": 3}),
        ("catboost", {"verbose": 0, "cat_features": ["grade"], "random_state": 1}),
        ("catboost.CatBoostClassifier", {}),
        ("sklearn.ensemble.RandomForestClassifier", {"n_jobs": -1}),
    ],
)
def test_settings_in_the_style_of_scikit_learn_take_effect(family, params, capfd):
    sample, _ = sample_of("binary", 400)
    learner = Learner(family, {"n_estimators": 17, "max_depth": 2} | params)
    learner.check(sample)
    forest = learner.fit(sample, 0)
    assert (len(forest.roots), forest.depth) == (17, 2)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("family", ["xgboost", "lightgbm", "catboost"])
def test_a_constraint_follows_its_column_when_others_are_left_out(family):
    sample = sample_of("continuous", 400)[0].select([1, 0])
    model = Learner(family, {"monotone_constraints": {"a": 1, "gappy": -1}}).fit(sample, 0)
    along = model.predict(np.column_stack([np.full(30, -2.0), np.linspace(-2, 2, 30)]))
    assert (np.diff(along) >= -1e-9).all()


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
def test_interaction_constraints_name_columns(family):
    sample, _ = sample_of("continuous", 400)
    model = Learner(family, {"interaction_constraints": [["a", "gappy"], ["b", "grade"]]}).fit(sample, 0)
    assert model.pairs().tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize(("family", "name"), [("xgboost", "gamma"), ("lightgbm", "min_split_gain")])
def test_a_penalty_is_in_the_units_of_the_target(family, name):
    sample, eta = sample_of("continuous", 400)
    small = Learner(family, {name: 20}).fit(sample.with_target(Continuous(eta)), 0)
    large = Learner(family, {name: 20 * 1024**2}).fit(sample.with_target(Continuous(1024 * eta)), 0)
    np.testing.assert_allclose(large.predict(sample.X) / 1024, small.predict(sample.X), atol=1e-6)


@pytest.mark.parametrize(
    ("learner", "kind", "message"),
    [
        (Learner("xgbost"), "binary", "Did you mean 'xgboost'"),
        *[(Learner(family, {"max_dept": 3}), "binary", "no setting 'max_dept'") for family in INSTALLED],
        *[(Learner(family, {"learning_rate": "fast"}), "binary", "cannot fit") for family in INSTALLED],
        (Learner("xgboost", {"objective": "count:poisson"}), "continuous", "the target decides"),
        (Learner("lightgbm", {"early_stopping_rounds": 5}), "binary", "set n_estimators"),
        (Learner("xgboost", {"monotone_constraints": [1, 0, 0, 0]}), "binary", "by column"),
        (Learner("lightgbm", {"monotone_constraints": {"gapy": 1}}), "binary", "Did you mean 'gappy'"),
        (Learner("xgboost.XGBClassifier"), "continuous", "is a classifier"),
        (Learner("sklearn.ensemble.RandomForestClassifier"), "survival", "this target is survival"),
        (Learner("sklearn.ensemble.RandomForestClassifier", {"trees": 3}), "binary", "'trees'"),
        (Learner("sklearn.ensemble.RandomForestClassifier", {"max_depth": -3}), "binary", "max_depth"),
        (Learner("sklearn.datasets.make_blobs"), "binary", "no learner family"),
        (Learner("tabnanny.NannyNag"), "binary", "pass an instance"),
    ],
)
def test_a_bad_learner_is_refused_with_its_cause(learner, kind, message):
    with pytest.raises(InputError, match=message):
        learner.check(sample_of(kind, 200)[0])
    assert "tabnanny" not in sys.modules


@pytest.mark.parametrize("family", ["catboost", "torch"])
def test_a_missing_extra_is_named_with_its_install_command(family, monkeypatch):
    monkeypatch.setitem(sys.modules, family, None)
    with pytest.raises(InputError, match=f"pip install {family}"):
        Learner(family).check(sample_of("binary", 100)[0])


def test_an_estimator_that_would_ignore_weights_is_refused():
    sample = replace(sample_of("binary", 200)[0], weights=np.linspace(0.5, 1.5, 200))
    with pytest.raises(InputError, match="takes no weights"):
        Learner("KNeighborsClassifier").check(sample)


def test_the_check_of_settings_meets_both_outcomes_when_one_is_rare():
    sample = Sample.of(np.random.default_rng(0).random((20_000, 2)), np.arange(20_000) % 5000 == 9)
    assert Learner("LogisticRegression").check(sample) is None


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("RandomForestClassifier", Forest),
        ("GradientBoostingClassifier", Forest),
        ("HistGradientBoostingClassifier", Forest),
        ("KNeighborsClassifier", Probed),
        ("SVC", Probed),
        ("KernelRidge", Probed),
    ],
)
def test_trees_are_read_exactly_and_other_estimators_are_probed(name, form):
    (sample, _), (fresh, eta) = sample_of("binary", 500), sample_of("binary", 300, seed=1)
    model = Learner(name).fit(sample, 0)
    assert isinstance(model, form)
    assert np.corrcoef(model.predict(fresh.X), eta)[0, 1] > 0.5


def test_trees_that_take_no_gaps_see_them_below_every_value():
    sample, _ = sample_of("binary", 300)
    model = Learner("GradientBoostingClassifier", {"n_estimators": 20}).fit(sample, 0)
    filled = np.nan_to_num(sample.X, nan=-50)
    twin = GradientBoostingClassifier(n_estimators=20, random_state=0).fit(filled, sample.target.y)
    np.testing.assert_allclose(model.predict(sample.X), twin.decision_function(filled), atol=1e-9)


def test_a_logistic_regression_has_no_pair_at_all():
    sample, _ = sample_of("binary", 300)
    assert not np.triu(Learner("LogisticRegression").fit(sample, 0).strength(sample.X), 1).any()


def test_a_pipeline_gets_its_columns_by_name_and_is_left_unfitted():
    sample = replace(sample_of("binary")[0], weights=np.linspace(0.9, 1.1, 1200))
    pipeline = make_pipeline(
        make_column_transformer((PolynomialFeatures(), ["a", "b"])), LogisticRegression()
    )
    strength = Learner("Pipeline", estimator=pipeline).fit(sample, 0).strength(sample.X[:50])
    assert np.argwhere(np.triu(strength, 1)).tolist() == [[0, 1]]
    assert not hasattr(pipeline[-1], "coef_")


@pytest.mark.parametrize("settings", [{}, {"one_hot_max_size": 10}, {"nan_mode": "Max"}])
def test_catboost_in_the_flat_form_has_its_own_predictions_and_shap_values(settings):
    import catboost

    frame, eta = table(500)
    frame["flag"], frame["zone"] = frame.b > 0, (frame.a * 2).round().astype(str)
    sample = Sample.of(frame.astype({"flag": "category"}), eta)
    columns = Columns.of(sample, [Source(j) for j in range(6)], [3, 4, 5])
    pool = columns.pool(sample.X, label=eta)
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "max_ctr_complexity": 1}
    booster = catboost.CatBoostRegressor(40, depth=3, **quiet, **settings).fit(pool)
    forest = as_model(Margin([booster], columns), sample)
    np.testing.assert_allclose(forest.predict(sample.X), booster.predict(pool), atol=1e-9)
    own = booster.get_feature_importance(pool, type="ShapValues", thread_count=1)
    np.testing.assert_allclose(forest.expected_value, own[0, -1], atol=1e-9)
    np.testing.assert_allclose(forest.shap_values(sample.X)[:, :3], own[:, :3], atol=0.05)


def test_names_are_distinct():
    learners = [Learner("xgboost"), Learner("xgboost.XGBClassifier"), Learner("sklearn.svm.SVC")]
    assert labels(learners) == ["xgboost", "xgboost_2", "SVC"]
