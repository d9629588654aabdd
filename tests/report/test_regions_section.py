import numpy as np
import pandas as pd
from reports import summary

from holdsup.kernels.findings import Finding, StageResult
from holdsup.kernels.regions.result import Picture
from holdsup.kernels.sample.features import Feature
from holdsup.report.blocks import Card
from holdsup.report.sections.regions import section


def test_a_regions_effect_is_its_widest_contrast_among_the_points_that_are_drawn():
    odds = np.array([[1, 1, 1, 1], [1, 2, 4, 1000], [3, 3, 1.5, np.nan]])
    picture = Picture(Feature("age"), np.array([20.0, 30, 40, 50]), 4, ["pay < 5", "pay ≥ 5"], np.log(odds))
    finding = Finding("region", ("age", "pay"), "holds", "It is confirmed.", 0.4)
    splits = pd.DataFrame(columns=["feature", "within", "split", "verdict", "p_adjusted", "recurrence"])
    stage = StageResult(
        "regions",
        [finding],
        {"splits": splits},
        settings={"method": "pdp"},
        plots={"effects": {"age": picture}},
    )
    (card,) = [block for block in section(stage, summary(["age", "pay"])).blocks if isinstance(block, Card)]
    assert (
        "from 20 to 40 multiplies the odds by 4.00 where pay < 5, and by 0.500 where pay ≥ 5." in card.effect
    )
