"""A quick slice of the error-rate benchmarks, on seeds that they do not report on."""

from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from itertools import product
from pathlib import Path

import audits
import numpy as np
import planted
import pytest
from scipy.stats import binom

from holdsup.kernels.cyclical.circle import Rules
from holdsup.kernels.cyclical.result import examine
from holdsup.kernels.findings import Finding
from holdsup.kernels.learners import Learner
from holdsup.kernels.model.outcome import OutcomeModel
from holdsup.kernels.pairs.screen import screen
from holdsup.kernels.recommend.curves import confirm_curves
from holdsup.kernels.sample.features import Feature
from holdsup.kernels.seeds.stability import seed_stability

FINDINGS = sorted(path.stem for path in Path(planted.__file__).with_name("trials").glob("[a-z]*.py"))
ALPHA, TRIALS, MOST_FALSE = 0.05, 320, 26
DESIGNS = list(product(planted.KINDS, [None, "groups", "weights", "time"]))


def small_table(seed, **truth):
    """Four features with straight effects. The kinds of target and of rows take turns."""
    kind, twist = DESIGNS[seed % len(DESIGNS)]
    scenario = planted.Scenario(rows=400, correlation=0.5, mains="linear", twist=twist, group_rows=5)
    return planted.plant(replace(scenario, **truth), kind, seed).sample.select([0, 1, 2, 5])


def pair_holds(seed, real):
    sample = small_table(seed, **({"pair": "product", "strength": 1.5} if real else {}))
    return screen(sample, ALPHA)[1].table().passes.any()


def curve_holds(seed, real):
    sample = small_table(seed, mains="stepped" if real else "linear", rows=1500 if real else 400)
    curves = confirm_curves(OutcomeModel(sample), ALPHA)[0]
    return any(own.status.verdict == "holds" for own in curves.values())


def bins_hold(seed, real):
    sample = small_table(seed)
    hour = np.random.default_rng(seed).integers(0, 24, len(sample))
    hour = hour % 12 + 12 * (sample.X[:, 0] > 0) if real else hour
    sample = replace(sample, X=1.0 * hour[:, None], features=(Feature("hour", period=24),))
    return examine(sample, 0, Rules(max_bins=2), ALPHA, seed)[0].verdict == "holds"


def stability_holds(seed, real):
    """It is false where the SD is at the limit."""
    scores = np.random.default_rng(seed).standard_t(5, 60) / np.sqrt(5 / 3)
    return seed_stability(scores, 2.0 if real else 1.0, resamples=500).grade == "ROBUST"


@pytest.mark.parametrize("holds", [pair_holds, curve_holds, bins_hold, stability_holds])
def test_false_findings_keep_to_alpha_and_true_ones_are_found(holds):
    # A rate of 5% all but always passes, and one of 12% all but always fails.
    assert binom.cdf(MOST_FALSE, TRIALS, ALPHA) > 0.99 > 0.02 > binom.cdf(MOST_FALSE, TRIALS, 0.12)
    assert sum(holds(seed, False) for seed in range(500, 500 + TRIALS)) <= MOST_FALSE
    assert sum(holds(seed, True) for seed in range(500, 516)) >= 8


class Drawn(Exception):
    """A trial has drawn its table, and reached its first fit."""


@pytest.mark.parametrize("finding", FINDINGS)
def test_every_scenario_draws_its_table_and_each_way_of_judging_runs_to_its_end(finding, monkeypatch):
    def stop(*arguments, **options):
        raise Drawn

    trials = list(import_module(f"trials.{finding}").trials(None).values())
    whole = {getattr(trial, "func", trial): trial for trial in reversed(trials)}.values()
    assert {type(trial(500)) for trial in whole} == {planted.Trial}
    monkeypatch.setattr(OutcomeModel, "__init__", stop)
    monkeypatch.setattr(Learner, "fit", stop)
    for trial in (trial for trial in trials if trial not in whole):
        with suppress(Drawn):
            assert isinstance(trial(500), planted.Trial)


def test_a_whole_audit_holds_the_planted_pair_and_nothing_false():
    outcome = audits.trial("xor", "continuous", 500, None)
    assert outcome["holds"]
    assert not outcome["any"]


def test_the_judge_of_whole_audits_tells_false_findings_from_true_ones():
    scenario = planted.SCENARIOS["twins"]
    truth = planted.plant(scenario, "binary", 0)

    def false(*claims):
        held = [Finding(kind, tuple(names), "holds", "") for kind, names in claims]
        return ["".join(f.features) for f in audits.false_ones(held, scenario, truth, None)]

    assert not false(("interaction", "bf"), ("nonlinearity", "c"), ("exclusion", "h"))
    assert false(("interaction", "af"), ("region", "fb"), ("nonlinearity", "b")) == ["af", "fb", "b"]
    # a and b are twins, so one of them may go.
    assert not false(("exclusion", "a"))
    assert false(("exclusion", "a"), ("exclusion", "b")) == ["a", "b"]
