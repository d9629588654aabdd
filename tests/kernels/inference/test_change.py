import numpy as np
import pytest
from scipy.stats import chi2

from holdsup.kernels.findings import Finding
from holdsup.kernels.inference.change import Snapshot, compare

NAMES = list("abcdefghijklmnopqrstuvwxyz")


def pair(features, p_value, effect=None, error=0.01, kind="interaction", **details):
    interval = None if effect is None else (effect - 1.96 * error, effect + 1.96 * error)
    verdict = "holds" if p_value * 10 <= 0.05 else "unsupported"
    return Finding(
        kind, tuple(features), verdict, "", effect, interval, p_value, min(1, p_value * 10), details
    )


def changes(before, after, rows=(1000, 1000)):
    found = compare(Snapshot(before, rows[0], NAMES), Snapshot(after, rows[1], NAMES), 0.05)
    return [(change.what, change.real) for change in found]


@pytest.mark.parametrize(("growth", "capped"), [(1, False), (4, False), (4, True), (0.25, False)])
@pytest.mark.parametrize("freedom", [1, 25])
def test_verdicts_that_flip_by_chance_raise_few_alarms_however_the_table_grows(growth, capped, freedom):
    random = np.random.default_rng(0)
    strength = np.array([0, 0, 0, 0, 5, 10, 20, 40, 100, 400.0])

    def audit(scale):
        p_values = chi2.sf(random.noncentral_chisquare(freedom, strength * scale), freedom)
        return [pair(("a", name), p_value) for name, p_value in zip(NAMES[1:], p_values, strict=False)]

    found = [changes(audit(1), audit(1 if capped else growth), (1000, 1000 * growth)) for _ in range(300)]
    assert np.mean([any(what != "kept" for what, _ in one) for one in found]) > 0.3
    assert np.mean([any(real for _, real in one) for one in found]) <= 0.05


def test_a_finding_that_appears_or_goes_is_real_and_one_at_the_bar_is_not():
    absent, strong = pair("ab", 0.4, 0.0), pair("ba", 1e-20, 0.1)
    assert changes([absent], [strong]) == [("new", True)]
    assert changes([strong], [absent]) == [("lost", True)]
    assert changes([pair("ab", 0.02, 0.01)], [pair("ab", 0.001, 0.02)]) == [("new", False)]


def test_stronger_evidence_for_the_same_effect_is_no_change():
    assert changes([pair("ab", 1e-10, 0.1)], [pair("ab", 1e-90, 0.11)]) == [("kept", False)]


def test_the_effects_decide_where_p_values_have_run_out():
    assert changes([pair("ab", 0.0, 0.1)], [pair("ab", 0.0, 0.3)]) == [("kept", True)]
    assert changes([pair("ab", 0.0, 0.1)], [pair("ab", 0.0, 0.11)], (1000, 100)) == [("kept", False)]


def test_a_pair_that_loses_the_credit_to_its_twin_has_not_changed():
    before = [pair("ab", 1e-30, p_alone=1e-30), pair("ac", 0.5, p_alone=1e-29)]
    after = [pair("ab", 0.5, p_alone=1e-29), pair("ac", 1e-30, p_alone=1e-30)]
    assert sorted(changes(before, after)) == [("lost", False), ("new", False)]


def test_an_unlisted_finding_is_tested_only_if_it_must_have_been_examined():
    assert changes([], [pair("ab", 1e-30)]) == [("new", True)]
    assert changes([], [pair("ab", 1e-4)]) == [("new", False)]
    assert changes([], [pair("ab", 1e-30, kind="region")]) == [("new", False)]
    assert changes([], [pair(("a", "new column"), 1e-30)]) == [("new", False)]


def test_a_pair_that_reverses_has_changed_though_its_evidence_and_its_gain_have_not():
    def compared(before, after):
        was, now = (Snapshot([pair("ab", 1e-20, 0.1, direction=z)], 1000, NAMES) for z in (before, after))
        [change] = compare(was, now, 0.05)
        return change.real, change.reverses

    assert compared(9.0, -9.0) == (True, True)
    assert compared(9.0, 8.0) == compared(0.8, -1.1) == compared(9.0, None) == (False, False)
