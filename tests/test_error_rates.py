"""A quick slice of the error-rate benchmarks, on seeds that they do not report on."""

from importlib import import_module
from pathlib import Path

import audits
import planted
import pytest
from scipy.stats import binomtest

from holdsup.kernels.findings import Finding

FINDINGS = sorted(path.stem for path in Path(planted.__file__).with_name("trials").glob("[a-z]*.py"))


@pytest.mark.parametrize("finding", FINDINGS)
def test_one_sample_of_each_scenario_keeps_to_alpha_and_finds_planted_truths(finding):
    scenarios = import_module(f"trials.{finding}").trials(None).values()
    trials = [trial(500 + at) for at, trial in enumerate(scenarios)]
    false = sum(bool(trial.false) for trial in trials)
    assert binomtest(false, len(trials), 0.05, alternative="greater").pvalue > 0.01
    assert any(trial.found for trial in trials)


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

    assert not false(("interaction", "bf"), ("region", "fb"), ("nonlinearity", "c"), ("exclusion", "h"))
    assert false(("interaction", "af"), ("region", "fba"), ("nonlinearity", "b")) == ["af", "fba", "b"]
    # a and b are twins, so one of them may go.
    assert not false(("exclusion", "a"))
    assert false(("exclusion", "a"), ("exclusion", "b")) == ["a", "b"]
