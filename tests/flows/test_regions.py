import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from regional import declared
from reports import AWKWARD
from running import run_stages, stage_of

from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels import InputError
from holdsup.kernels.model.codings import Leaves
from holdsup.kernels.regions.confirm import SplitTest
from holdsup.kernels.regions.find import Partition, find_regions
from holdsup.kernels.regions.refits import Found
from holdsup.kernels.regions.result import FeatureRegions
from holdsup.kernels.regions.rules import Condition
from holdsup.kernels.sample import Sample
from holdsup.kernels.sample.features import encode
from holdsup.report import render

LIGHT = {
    "target": "y",
    "only": ["regions"],
    "effort": "quick",
    "learners": [{"family": "xgboost", "params": {"n_estimators": 40, "learning_rate": 0.25}}],
    "interactions": {"null_draws": 20, "bootstraps": 2, "leading_pairs": 1},
}
KIND = AWKWARD[0]


def rows(count=1400, seed=0):
    rng = np.random.default_rng(seed)
    dose, age, noise, error = rng.standard_normal((4, count))
    kind = rng.choice(["p", "q", AWKWARD[1]], count)
    frame = pd.DataFrame({"dose": dose, KIND: kind, "age": age, "decoy": (kind == "q") + 0.4 * noise})
    return frame.assign(y=dose * (kind == "q") + 0.5 * age + 0.7 * error, age=frame.age.mask(noise > 1.5))


@pytest.fixture(scope="module")
def audit():
    return run_stages(rows(), **LIGHT, regions={"resamples": 2})


def test_the_planted_region_holds_and_the_decoy_gives_none(audit):
    result = stage_of(audit, "regions")
    assert {finding.features for finding in result.holding()} == {("dose", KIND)}
    assert next(f for f in result.findings if f.features[0] == KIND).details["status"] == "gradual"
    dose = next(finding for finding in result.holding() if finding.features[0] == "dose")
    assert f"{KIND} = q" in dose.details["regions"]
    assert (len(dose.details["regions"]), dose.details["recurrence"]) == (2, 1)
    assert dose.p_value < dose.p_adjusted <= 0.05
    assert any(finding.details["looked_real"] for finding in result.findings)
    json.dumps([asdict(finding) for finding in result.findings], allow_nan=False)


def test_the_readable_model_reads_the_same_regions_as_the_saved_partition(audit):
    result, features = stage_of(audit, "regions"), prepare(rows(), Study(target="y")).train.features
    new = rows(200, 1).mask(np.random.default_rng(0).random((200, 5)) < 0.2)
    values = dict(zip((f.name for f in features), encode(new, features).T, strict=True))
    for at, finding in enumerate(result.holding(), 1):
        named = {feature.name: feature for feature in features}
        rules = [
            [Condition.from_dict(c, named[c["feature"]]) for c in leaf] for leaf in finding.details["rules"]
        ]
        inside = Leaves(rules).columns(values)
        assert (inside.sum(axis=1) == 1).all()
        saved = Partition.from_json(result.files[f"regions/partition_{at}.json"])
        assert inside.argmax(axis=1).tolist() == saved.apply(new).tolist()


def test_the_report_draws_each_region_beside_all_rows_and_names_stay_text(audit):
    report = render(replace(audit, stages=[stage_of(audit, "regions")]))
    drawn = b"".join(report.figures["regions"].values()).decode()
    assert "all rows" in drawn
    assert "&lt;/script&gt; = q" in drawn
    assert "recurs" in report.html
    assert "<script>" not in report.html


@pytest.mark.parametrize(
    "settings",
    [{"method": "ale", "finder": "level_wise"}, {"method": "shap", "categorical_proposer": "multiway"}],
)
def test_other_effects_and_finders_confirm_it_too(audit, settings):
    result = stage_of(
        run_stages(rows(), **LIGHT, regions=settings | {"features": ["dose"], "resamples": 0}), "regions"
    )
    assert [(f.features, f.verdict, f.details["recurrence"]) for f in result.findings] == [
        (("dose", KIND), "holds", None)
    ]
    assert "1 of the 4 features" in result.notes[0]


def test_a_split_needs_both_its_pair_and_its_own_test():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (400, 3)), columns=list("abc"))
    partition = find_regions(lambda X: X.a * (X.b > 0) * (3 + (X.c > 0)), frame, "a")
    strong, weak = SplitTest(1e-9, 1e-7, 0.5), SplitTest(0.01, 0.6, 0.5)

    def finding(first, second, pairs):
        sample, tests = Sample.of(frame, frame.a), {0: first, 2: second}
        found = FeatureRegions(sample, Found(partition, partition, []), tests, {}, pairs, 0.05).finding()
        return found.verdict, "".join(found.features), len(found.details.get("rules", ()))

    both = declared("abc", ["ab", "ac"])
    assert finding(strong, strong, both) == ("holds", "abc", 3)
    assert (
        finding(strong, weak, both) == finding(strong, strong, declared("abc", ["ab"])) == ("holds", "ab", 2)
    )
    assert finding(weak, strong, both) == ("inconclusive", "abc", 0)
    assert finding(strong, strong, declared("abc", ["ac"], doubted=["ab"])) == (
        "inconclusive",
        "abc",
        0,
    )
    assert finding(SplitTest(0.5, 1.0, 1e-6), strong, both) == ("unsupported", "abc", 0)
    assert finding(weak, weak, declared("abc")) == ("unsupported", "abc", 0)


def test_one_feature_is_skipped_and_a_misspelt_one_is_refused():
    assert "nothing to split on" in stage_of(run_stages(rows()[["dose", "y"]], **LIGHT), "regions").skipped
    with pytest.raises(InputError, match="Did you mean 'dose'"):
        run_stages(rows(), **LIGHT, regions={"features": ["dse"]})
