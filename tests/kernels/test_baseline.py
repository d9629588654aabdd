import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from holdsup.kernels.baseline import baseline, detectable
from holdsup.kernels.sample import Sample
from holdsup.kernels.targets import Survival


@pytest.fixture
def frame():
    ward = ["a"] * 100 + ["b"] * 60 + ["c"] * 37 + ["Vaduz"] * 3
    return pd.DataFrame({"dose": np.r_[np.nan, np.arange(199) // 20], "ward": ward})


def test_features_are_described_by_outcome_and_no_small_count_can_be_worked_out(frame):
    found = baseline(Sample.of(frame, np.arange(200) % 2), 0.05)
    assert (found.events, found.follow_up, found.groups) == (100, None, {"no event": 100, "event": 100})
    assert found.by_outcome == [
        ["dose", "median (quartiles)", "4 (2 to 7)", "4 (2 to 7)"],
        ["dose", "missing", "under 5", "under 5"],
        ["ward", "a", "50 (50%)", "50 (50%)"],
        ["ward", "b", "30 (30%)", "30 (30%)"],
        ["ward", "all others", "20 (20%)", "20 (20%)"],
    ]


def test_a_number_is_split_near_its_median(frame):
    found = baseline(Sample.of(frame, np.arange(200) + 0.123), 0.05)
    assert (found.events, found.groups) == (None, {"up to 99": 99, "above 99": 101})
    assert not re.search("123|Vaduz", str(found))


def test_a_time_to_an_event_has_its_follow_up(frame):
    target = Survival(np.repeat([1.0, 2, 3, 9], [40, 40, 60, 60]), 1.0 * (np.arange(200) % 4 == 0))
    found = baseline(replace(Sample.of(frame, target.y), target=target), 0.05)
    assert (found.events, found.follow_up) == (50, "3")


def test_the_detectable_effect_has_the_power_of_a_textbook_test():
    rng = np.random.default_rng(0)
    sample = Sample.of(rng.normal(size=(2000, 5)), np.arange(2000) % 5 == 0)
    slope = detectable(sample, 0.05) / 1.349**2
    assert ndtr(slope * np.sqrt(2000 * 0.2 * 0.8) + ndtri(0.05 / 4 / 10 / 2)) == pytest.approx(0.8, abs=0.01)
    assert detectable(sample.select([0]), 0.05) is None
