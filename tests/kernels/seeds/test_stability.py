import numpy as np
import pytest
from scipy import stats

from holdsup.kernels import InputError, seed_stability
from holdsup.kernels.seeds.stability import first_look


def scores_with(sd, count, shape=stats.norm):
    values = shape.ppf((np.arange(count) + 0.5) / count)
    return 0.8 + sd * (values - values.mean()) / values.std(ddof=1)


@pytest.mark.parametrize("count", [10, 30, 100])
@pytest.mark.parametrize(
    "shape", [stats.norm(), stats.expon(), stats.t(5)], ids=["normal", "skewed", "heavy"]
)
def test_a_true_sd_a_fifth_over_the_limit_is_seldom_robust(count, shape):
    runs = 0.8 - 0.006 * shape.rvs((150, count), random_state=count) / shape.std()
    assert np.mean([seed_stability(run, 0.005, resamples=200).grade == "ROBUST" for run in runs]) <= 0.05


@pytest.mark.parametrize(
    ("sd", "count", "grade"),
    [(0.0025, 30, "ROBUST"), (0.0001, 29, "MARGINAL"), (0.005, 100, "MARGINAL"), (0.012, 10, "UNSTABLE")],
)
def test_the_grade_follows_the_bounds_and_robust_needs_thirty_seeds(sd, count, grade):
    assert seed_stability(scores_with(sd, count), 0.005).grade == grade


def test_the_figures_match_the_published_tables():
    found = seed_stability(scores_with(0.004, 30))
    assert (found.sigma_max, found.cv, found.median) == pytest.approx((0.008, 0.005, 0.8))
    # The 95/95 factor for 30 values, and the 95% point of chi-square with 29 df.
    assert found.tolerance == pytest.approx((0.8 - 2.549 * 0.004, 0.8 + 2.549 * 0.004), abs=1e-5)
    assert found.sd_lower == pytest.approx(0.004 * np.sqrt(29 / 42.557), rel=1e-4)
    assert seed_stability(found.scores, found.sd_lower).variance_p == pytest.approx(0.05)
    theirs = stats.bootstrap((found.scores,), stats.tstd, method="percentile", rng=1).confidence_interval
    assert found.bootstrap_interval == pytest.approx(tuple(theirs), rel=0.02)


def test_shapiro_wilk_chooses_the_path_and_skew_widens_the_bound():
    normal, skewed = (
        seed_stability(scores_with(0.003, 40, shape), 0.005) for shape in (stats.norm, stats.expon)
    )
    assert (normal.path, normal.grade) == ("parametric", "ROBUST")
    assert (skewed.path, skewed.grade) == ("bootstrap", "MARGINAL")
    assert skewed.sd_lower == pytest.approx(np.quantile(skewed.bootstrap_sds, 0.05))


@pytest.mark.parametrize("score", [0.8, 0.0])
def test_a_deterministic_learner_is_reported_and_never_robust(score):
    found = seed_stability(lambda seed: score * (1 + seed % 2 * 2e-16))
    assert (found.deterministic, found.grade, found.sd) == (True, "MARGINAL", 0)
    assert "deterministic" in found.reason


def test_a_function_is_called_once_for_each_seed():
    seen = []
    found = seed_stability(lambda seed: seen.append(seed) or np.random.default_rng(seed).random(), n_seeds=12)
    assert found.seeds.tolist() == seen
    assert len(set(seen)) == len(set(found.scores)) == 12


@pytest.mark.parametrize(
    ("scores", "limit", "cause"),
    [
        ([0.8, 0.7], None, "at least 3"),
        (np.ones((5, 2)), None, "shape"),
        ([0.8, 0.7, np.nan], None, "not finite"),
        (lambda seed: np.nan, None, r"Seed \d+"),
        (["a", "b", "c"], None, "numbers"),
        ([0.8, 0.7, 0.9], 0, "sigma_max"),
    ],
)
def test_bad_input_names_its_cause(scores, limit, cause):
    with pytest.raises(InputError, match=cause):
        seed_stability(scores, limit)


def two_looks(ratio, seed):
    """The grade and the number of seeds, where the true SD is `ratio` times the limit."""
    scores = np.random.default_rng(seed).normal(0.8, ratio * 0.005, 60)
    more, alpha = first_look(scores[:30], 60, 0.005, 0.05)
    taken = scores if more else scores[:30]
    return seed_stability(taken, 0.005, alpha=alpha, resamples=200).grade, len(taken)


def test_a_first_look_ends_where_the_grade_is_clear_and_goes_on_where_more_seeds_can_give_one():
    assert (two_looks(0.2, 0), two_looks(3.0, 0)) == (("ROBUST", 30), ("UNSTABLE", 30))
    near = [two_looks(0.65, seed) for seed in range(20)]
    assert near.count(("ROBUST", 60)) >= 8


def test_two_looks_seldom_grade_an_sd_at_the_limit():
    grades = [two_looks(1.0, seed)[0] for seed in range(60)]
    assert grades.count("ROBUST") <= 1
    assert grades.count("UNSTABLE") <= 6
