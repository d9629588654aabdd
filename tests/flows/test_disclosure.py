"""One person is the extreme of three columns and alone in a level. No stage may show that."""

import json
import re
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from running import run_stages, stage_of

from holdsup.kernels.regions.find import Partition
from holdsup.report import render

PERSON = {"dose": 987654.0, "age": 765432.0, "visits": 543210.0, "ward": "Zanzibar"}


def patients(rows=2000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(size=rows), "age": rng.uniform(20, 80, rows)})
    frame = frame.assign(visits=1.0 * rng.integers(0, 6, rows), ward=rng.choice(list("pqrstu"), rows))
    slope = 2 * (frame.ward == "q") + 2 * (frame.visits > 2)
    frame["y"] = rng.normal(frame.dose * slope + 3 * (frame.age > 60) * (frame.ward == "p"), 0.5)
    frame.loc[3, list(PERSON)] = list(PERSON.values())
    return frame


@pytest.mark.parametrize(
    ("method", "stages"), [("pdp", ["regions", "mixture", "representations"]), ("ale", ["regions"])]
)
def test_no_finding_table_file_or_figure_shows_the_person(method, stages):
    audit = run_stages(
        patients(),
        target="y",
        only=stages,
        effort="quick",
        learners=[{"family": "xgboost", "params": {"n_estimators": 40, "learning_rate": 0.25}}],
        interactions={"null_draws": 20, "bootstraps": 2, "leading_pairs": 1},
        regions={"method": method, "resamples": 0},
    )
    results = [stage_of(audit, name) for name in stages]
    report, regions = render(replace(audit, stages=results)), results[0]
    shown = [report.html, *(svg.decode() for own in report.figures.values() for svg in own.values())]
    for result in results:
        shown += [json.dumps([asdict(finding) for finding in result.findings])]
        shown += [table.to_csv(float_format="%.8g") for table in result.tables.values()]
        shown += [content.decode() for content in result.files.values()]
    assert "Zanzibar" not in "".join(shown)
    assert not [
        value for value in ("987654", "765432", "543210") if re.search(rf"(?<![\d.]){value}", "".join(shown))
    ]
    assert max(np.nanmax(np.abs(picture.x)) for picture in regions.plots["effects"].values()) < 100

    saved = [Partition.from_json(content) for content in regions.files.values()]
    assert {"ward", "visits"} <= {name for partition in saved for name in partition.split_features}
    assert all((partition.apply(patients()) >= 0).all() for partition in saved)
    assert any("or rare" in rule for partition in saved for rule in partition.rules)
