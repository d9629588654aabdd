import numpy as np
import pandas as pd
from reports import summary

from holdsup.kernels.findings import Finding, StageResult
from holdsup.kernels.regions.result import Picture
from holdsup.kernels.sample.features import Feature
from holdsup.report.sections.regions import section


def test_a_regions_card_gives_its_threshold():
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
    (card,) = section(stage, summary(["age", "pay"])).cards
    assert "age has its own effect where pay < 5; where pay ≥ 5. These regions remove 40%" in card.detail
