import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, softmax
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from holdsup.kernels import InputError, OrdinalDecomposition
from holdsup.kernels.ordinal.questions import DECOMPOSITIONS, distribution

WORDS = ["low", "middle", "high"]


def graded(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "town": rng.choice(["a", "b", "c"], rows)})
    return X, np.digitize(2 * X.x + (X.town == "c") + rng.logistic(size=rows), [-1, 1.5])


def drawn(chances, rng):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


@pytest.mark.parametrize("decomposition", DECOMPOSITIONS)
def test_it_passes_the_estimator_checks_but_for_the_one_that_leaves_text_labels_in_no_order(decomposition):
    results = check_estimator(OrdinalDecomposition(decomposition=decomposition), on_fail=None, on_skip=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert len(results) > 50
    assert list(failed) == ["check_classifiers_classes"]
    assert "text in no order" in failed["check_classifiers_classes"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    arrays(float, st.tuples(st.just(3), st.integers(0, 40)), elements=st.floats(0, 1)),
    st.sampled_from(DECOMPOSITIONS),
)
def test_any_answers_give_a_distribution_with_no_zero(above, decomposition):
    grades = above.shape[1] + 2
    chances = distribution(above, decomposition, np.arange(1, grades), grades)
    assert (chances > 0).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("decomposition", DECOMPOSITIONS)
def test_a_rare_grade_with_an_extreme_predictor_gets_no_negative_probability(decomposition):
    rng = np.random.default_rng(1)
    X, y = rng.standard_t(2, (120, 2)), np.r_[rng.choice([0, 1, 3], 118), 2, 4]
    chances = OrdinalDecomposition(decomposition=decomposition).fit(X, y).predict_proba(50 * X)
    assert (chances > 0).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("decomposition", DECOMPOSITIONS)
def test_a_well_specified_decomposition_finds_the_known_probabilities_of_five_classes(decomposition):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(200_000, 2))
    sums = X @ [[1.0, 0.6, 1.2, 0.8], [-0.5, 0.3, 0.0, 0.7]] + [0.8, 0.3, -0.4, -1.0]
    if decomposition == "one-vs-next":
        truth = softmax(np.c_[np.zeros(len(X)), sums.cumsum(axis=1)], axis=1)
    else:
        cumulative = expit(X @ [[1.0], [-0.5]] + [2, 0.5, -0.5, -2])
        beyond = cumulative if decomposition == "one-vs-following" else expit(sums).cumprod(axis=1)
        truth = -np.diff(beyond, prepend=1, append=0)
    model = OrdinalDecomposition(decomposition=decomposition).fit(X, drawn(truth, rng))
    assert np.abs(model.predict_proba(X) - truth).sum(axis=1).mean() / 2 < 0.01


@pytest.mark.parametrize("decomposition", DECOMPOSITIONS)
def test_with_no_signal_each_class_gets_its_share(decomposition):
    y = np.repeat([0, 1, 2, 3], [10, 20, 30, 40])
    model = OrdinalDecomposition(DummyClassifier(), decomposition).fit(np.zeros((100, 1)), y)
    np.testing.assert_allclose(model.predict_proba([[0]])[0], [0.1, 0.2, 0.3, 0.4], atol=1e-5)


def test_the_order_comes_from_the_setting_a_categorical_or_the_numbers_and_predictions_are_labels():
    X, grade = graded()
    words = np.array(WORDS)[grade]
    by_number = OrdinalDecomposition().fit(X, 10 * grade + 5)
    assert set(by_number.predict(X)) == {5, 15, 25}
    for model in (
        OrdinalDecomposition(order=WORDS).fit(X, words),
        OrdinalDecomposition().fit(X, pd.Series(pd.Categorical(words, WORDS, ordered=True))),
    ):
        assert list(model.classes_) == WORDS
        np.testing.assert_allclose(model.predict_proba(X), by_number.predict_proba(X))
        assert (model.predict(X) == np.array(WORDS)[by_number.predict(X) // 10]).all()


def test_text_labels_in_no_order_and_labels_outside_the_order_are_refused():
    X, grade = graded()
    words = np.array(WORDS)[grade]
    for y in (words, pd.Series(words), pd.Categorical(words)):
        with pytest.raises(InputError, match=r"order=\[lowest"):
            OrdinalDecomposition().fit(X, y)
    with pytest.raises(InputError, match=r"'middle'.*'midle'"):
        OrdinalDecomposition(order=["low", "midle", "high"]).fit(X, words)


@pytest.mark.parametrize("decomposition", DECOMPOSITIONS)
def test_absent_classes_keep_their_columns_and_one_class_gives_a_constant_model(decomposition):
    X, grade = graded()
    full = OrdinalDecomposition(decomposition=decomposition).fit(X, grade).predict_proba(X)
    sparse = OrdinalDecomposition(decomposition=decomposition, order=range(7))
    np.testing.assert_allclose(sparse.fit(X, 2 * grade + 1).predict_proba(X)[:, 1::2], full, atol=1e-4)
    assert sparse.fit(X, np.full(len(X), 4)).predict_proba(X)[:, 4].min() > 0.9999


def test_the_median_and_the_mode_can_differ():
    X, y = np.zeros((100, 1)), np.repeat([1, 2, 3], [40, 25, 35])
    assert OrdinalDecomposition().fit(X, y).predict(X[:1]) == 1
    assert OrdinalDecomposition(decision="median").fit(X, y).predict(X[:1]) == 2


@pytest.mark.parametrize("estimator", ["logistic", make_pipeline(LogisticRegression())])
def test_a_weight_counts_as_that_many_rows(estimator):
    X, grade = graded()
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    weighed = OrdinalDecomposition(estimator).fit(X, grade, weights).predict_proba(X)
    repeated = OrdinalDecomposition(estimator).fit(X.iloc[rows], grade[rows]).predict_proba(X)
    np.testing.assert_allclose(weighed, repeated, atol=1e-6)


def test_categories_are_encoded_numbers_scaled_and_columns_matched_by_name():
    X, grade = graded()
    model = OrdinalDecomposition().fit(X, grade)
    scaled = X.assign(x=1e6 * X.x + 1e9)
    expected = model.predict_proba(X)
    np.testing.assert_allclose(
        OrdinalDecomposition().fit(scaled, grade).predict_proba(scaled), expected, atol=1e-6
    )
    np.testing.assert_allclose(model.predict_proba(X[["town", "x"]]), expected)
    high = model.predict_proba(pd.DataFrame({"x": np.nan, "town": ["a", "new", "c"]}))[:, 2]
    assert high[0] < high[1] < high[2]
    assert model.transform_features(X).shape == (len(X), 4)
    with pytest.raises(InputError, match="'town'"):
        model.predict(X[["x"]])


@pytest.mark.parametrize(
    ("name", "usual", "override"),
    [
        ("logistic", {"C": 1.0}, {"C": 0.5}),
        ("svm", {"C": 1.0, "class_weight": "balanced"}, {"gamma": 0.3}),
        ("rf", {"max_depth": 5, "min_samples_leaf": 5}, {"n_estimators": 15}),
        ("xgb", {"max_depth": 3, "learning_rate": 0.1, "subsample": 0.8, "reg_alpha": 1}, {"n_jobs": 1}),
    ],
)
def test_named_classifiers_have_their_defaults_take_overrides_and_bear_a_class_of_one_row(
    name, usual, override
):
    X, grade = graded()
    grade[0] = 3
    model = OrdinalDecomposition(name, "one-vs-next", estimator_params=override).fit(
        X, grade, np.ones(len(X))
    )
    first = model.estimators_[0]
    assert (first.estimator if name == "svm" else first).get_params().items() >= (usual | override).items()
    assert model.score(*graded(seed=1)) > 0.55


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": "logit"}, "Did you mean 'logistic'"),
        ({"decomposition": "one-vs-nxt"}, "Did you mean 'one-vs-next'"),
        ({"estimator": "xgb", "estimator_params": {"max_dept": 2}}, "Did you mean 'max_depth'"),
        ({"estimator": LinearSVC()}, "gives no probabilities"),
        ({"estimator": KNeighborsClassifier()}, "takes no weights"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, grade = graded()
    with pytest.raises(InputError, match=message):
        OrdinalDecomposition(**settings).fit(X, grade, np.ones(len(X)))


def test_a_grid_search_reaches_the_base_classifiers_settings():
    search = GridSearchCV(OrdinalDecomposition(LogisticRegression()), {"estimator__C": [1e-5, 1.0]}, cv=2)
    assert search.fit(*graded()).best_params_ == {"estimator__C": 1.0}
