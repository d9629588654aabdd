from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mixtures import categories, worked_example
from trials.subset import holding, trials

from holdsup.kernels.findings import Finding
from holdsup.kernels.inference.gain import Gain
from holdsup.kernels.mixture.confirm import MixturePlan, examine
from holdsup.kernels.mixture.result import Subsets, summarise, worth_folds
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.sample import Sample


@pytest.mark.parametrize("scenario", trials(None), ids=lambda key: key[0])
def test_nothing_false_holds_in_the_hard_cases(scenario):
    trial = trials(None)[scenario](100)
    assert not trial.false
    if "decoy" in scenario[0]:
        assert trial.found


def test_twins_make_a_triple_ambiguous():
    X, rng = categories(1500, 3, 2)
    y = 1.0 * (X.c0 ^ X.c1 ^ X.c2) + rng.standard_normal(len(X))
    examined = examine(OutcomeModel(Sample.of(X.assign(twin=X.c2), y)), MixturePlan())
    first = next(iter(examined.larger.values()))
    assert (first.status, examined.passing) == ("ambiguous", [])
    assert examined.larger[0, 1, 2].rival == (0, 1, 3)
    assert examined.larger[0, 1, 3].rival == (0, 1, 2)


def test_one_strong_subset_does_not_hide_another_and_no_superset_holds():
    X, rng = categories(2500, 7, 2)
    y = 4.0 * (X.c0 ^ X.c1 ^ X.c2) + 1.0 * (X.c3 ^ X.c4 ^ X.c5 ^ X.c6) + rng.standard_normal(len(X))
    assert holding(Sample.of(X, y), MixturePlan(max_order=4)) == {"c0c1c2", "c3c4c5c6"}


@pytest.mark.parametrize(
    ("verdict", "p_adjusted", "low", "expected"),
    [
        ("holds", 1e-9, 0.01, ["holds"]),
        ("holds", 1e-9, -0.01, []),
        ("holds", 0.04, 0.01, []),
        ("inconclusive", 1e-9, 0.01, ["inconclusive"]),
        ("unsupported", 1.0, 0.01, ["unsupported"]),
    ],
)
def test_a_pair_gets_its_verdict_from_interactions_or_none(verdict, p_adjusted, low, expected):
    sample = Sample.of(*worked_example(1400, 0))
    examined = replace(examine(OutcomeModel(sample).with_terms([(1, 2)]), MixturePlan()), larger={})
    pairs = {(1, 2): Finding("interaction", ("season", "tier"), verdict, "", p_adjusted=p_adjusted)}
    gains = {subset: Gain(0.1, (0.1 - low) / 1.96) for subset in worth_folds(examined, pairs, 0.05)}
    findings = summarise(Subsets(sample.names, examined, pairs, gains, 0.05)).findings
    assert [finding.verdict for finding in findings] == expected


def test_a_triple_that_passes_its_test_does_not_hold_without_the_folds():
    X, rng = categories(800, 3, 2)
    sample = Sample.of(X, 2.0 * (X.c0 ^ X.c1 ^ X.c2) + rng.standard_normal(len(X)))
    examined = examine(OutcomeModel(sample), MixturePlan())
    for low, verdict in {0.01: "holds", -0.01: "inconclusive"}.items():
        result = summarise(
            Subsets(sample.names, examined, {}, {(0, 1, 2): Gain(0.1, (0.1 - low) / 1.96)}, 0.05)
        )
        assert result.findings[0].verdict == verdict


def test_binned_numbers_leave_no_weight_on_combinations():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((2000, 4)) + rng.standard_normal((2000, 1)))
    y = X[0] ** 2 + 3 * X[1] + 2 * (X[2] > 0.3) + 0.2 * rng.standard_normal(2000)
    weights = examine(OutcomeModel(Sample.of(X, y)), MixturePlan()).weights
    assert weights.subset[0] == ()
    assert len(weights.subset[weights.plain_weight.idxmax()]) > 1
