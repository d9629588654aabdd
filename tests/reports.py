"""Made-up results for the report's tests, and ways to read what it renders."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from holdsup.flows.study import STAGES
from holdsup.kernels.findings import AuditResult, ColumnRole, DataSummary, Finding, StageResult
from holdsup.kernels.inference.gain import Gain
from holdsup.kernels.inference.status import Evidence, Status
from holdsup.kernels.pairs.result import Ballot, Interactions, summarise
from holdsup.kernels.pairs.screen import PairTests
from holdsup.kernels.pairs.shape import Shape
from holdsup.kernels.pairs.vote import vote
from holdsup.kernels.sample.features import Feature
from holdsup.report.blocks import Card, Section
from holdsup.report.summary import KINDS

AWKWARD = [
    "<script>alert(1)</script>",
    "$x^$ & $y$",
    "_hidden",
    "年齢 आयु",
    "bell\a",
    '"><img src=x>',
    "w" * 300,
]


def summary(features, target="default"):
    roles = [ColumnRole(target, "target"), *(ColumnRole(name, "number") for name in features)]
    return DataSummary(4000, "ab" * 32, target, "binary", "log-odds", list(features), roles, 7, 1000)


def audit(*stages, features=("age", "income"), target="default"):
    study = {"name": f"loans-{target}", "alpha": 0.05, "seed": 0, "effort": "standard"}
    command = f"holdsup audit loans.csv --target {target}"
    return AuditResult(study, summary(features, target), list(stages), {"mlflow_run_id": "f00d"}, command)


def listing(result, data):
    """A section for made-up stages, which have findings and nothing else."""
    return Section(result.stage.capitalize(), [], "", cards=[Card(f) for f in result.findings])


def crowded():
    """300 features, and 60 findings of every kind on features of their own, half of which hold."""
    names = [f"bureau_attribute_{at}" for at in range(300)]
    reason = (
        "The outcome supports it after allowing for every other term, and all three learners agree with it."
    )
    verdicts = ["holds", "unsupported", "holds", "inconclusive"] * 15
    stages = [
        StageResult(
            name,
            [
                Finding(kind, (names[at], names[-k - 1]), verdict, reason, details={"looked_real": at < 20})
                for at, verdict in enumerate(verdicts)
            ],
        )
        for k, (kind, name) in enumerate(zip(KINDS, STAGES, strict=False))
    ]
    return audit(*stages, features=names)


def texts_of(svg):
    return {node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("}text")}


def pairs_stage(features, holding=1, learners=("xgboost", "lightgbm", "forest")):
    """The first feature interacts with the next `holding`. The pair after those, if any, is a decoy."""
    rng = np.random.default_rng(0)
    names = [feature.name for feature in features]
    pairs = list(combinations(names, 2))[:60]
    voted, real = pairs[: holding + 3], pairs[:holding]
    places = list(combinations(range(len(names)), 2))[:60]
    evidence = dict.fromkeys(places, Evidence(Status.ABSENT, 0.4, 1.0))
    evidence |= dict.fromkeys(places[:holding], Evidence(Status.PASSES, 1e-9, 1e-7))
    evidence |= dict.fromkeys(
        places[holding : 2 * holding][:1], Evidence(Status.EXPLAINED, 0.4, 1.0, rival=(0, 1))
    )
    tests = PairTests(
        names, evidence, places[:holding], dict.fromkeys(places, 0.4), dict.fromkeys(places, "trend")
    )
    ballots = []
    for learner in learners:
        observed = np.where(np.arange(len(voted)) <= holding, 0.2, 0.03)
        null, bootstrap = (
            rng.gamma(16, 0.002, (100, len(voted))),
            rng.gamma(50, observed / 50, (20, len(voted))),
        )
        votes = [
            vote(size, draws, 100, 0.05, early_stop=False)
            for size, draws in zip(observed, null.T, strict=True)
        ]
        ballots.append(Ballot(learner, observed, null, bootstrap, 0.5 + observed, votes))
    strength = rng.uniform(0, 0.01, (len(names), len(names)))
    return summarise(
        Interactions(
            tests,
            pd.DataFrame(strength + strength.T, names, names),
            voted,
            ballots,
            {pair: Gain(0.05, 0.0102) if pair in real else Gain(0, 0.0005) for pair in voted},
            {pair: _shape(features[at + 1], features[0]) for at, pair in enumerate(real)},
            0.05,
        )
    )


def _shape(feature, partner):
    x = np.r_[np.arange(len(feature.levels) or 10), feature.special, np.nan]
    labels = [feature.label(value) for value in x]
    eta = np.outer([np.log(2), -np.log(4)], np.arange(len(x)))
    eta[0, 2] = np.nan
    contrast = {"feature": feature.name, "partner": partner.name, "low": labels[0], "high": labels[1]}
    contrast |= {"at": ["_young", "$old$"], "effects": list(eta[:, 1]), "difference": -np.log(8)}
    contrast |= {
        "intervals": np.log([[1, 4], [0.125, 0.5]]).tolist(),
        "interval": np.log([1 / 16, 1 / 4]).tolist(),
    }
    return Shape(feature, partner, x, labels, contrast["at"], eta, np.full(eta.shape, 0.3), contrast)


def awkward():
    """Names that a page, a legend or a font could choke on, in every place that a name can reach."""
    features = [Feature(name) for name in AWKWARD]
    features[1] = Feature(AWKWARD[1], "category", tuple(AWKWARD))
    features[2] = Feature(AWKWARD[2], "date", special=(999.0,))
    leak = Finding("leakage", tuple(AWKWARD), "holds", f"{AWKWARD[0]} tells it.", details={"set_aside": []})
    change = StageResult("change", notes=AWKWARD[:1], tables={"changes": pd.DataFrame({AWKWARD[0]: AWKWARD})})
    stages = StageResult("prepare", [leak]), pairs_stage(features, 2), change
    return audit(*stages, features=AWKWARD, target=AWKWARD[0])
