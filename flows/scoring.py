"""The study's `scoring` settings, checked against the features and put in the kernels' terms."""

from datetime import date

import pandas as pd

from ..kernels.cyclical.circle import Rules
from ..kernels.errors import InputError
from ..kernels.sample import Sample
from ..kernels.scorecard.fitting import check_scorecard
from ..kernels.scorecard.settings import CardSettings
from ..kernels.targets.binary import Scaling
from .study import Study


def check_scoring(study: Study, sample: Sample) -> None:
    for name in study.scoring.reasons:
        sample.index(name)
    if settings := card_settings(study, sample):
        check_scorecard(sample, settings)


def card_settings(study: Study, sample: Sample) -> CardSettings | None:
    if not study.scorecard:
        return None
    own, cuts = study.scoring, {}
    for name, given in own.cuts.items():
        feature = sample.features[sample.index(name)]
        if any(isinstance(cut, date) != (feature.kind == "date") for cut in given):
            form = "dates, such as 2024-01-31" if feature.kind == "date" else "numbers"
            raise InputError(f"The cuts of {name!r} must be {form}.")
        cuts[name] = tuple(feature.encode(pd.Series(given)).tolist())
    scaling = Scaling(own.points, own.odds, own.points_to_double)
    arcs = Rules(**study.bins.model_dump(exclude={"uplift_pairs"}))
    return CardSettings(scaling, cuts, own.min_class_share, arcs=arcs, alpha=study.alpha, seed=study.seed)
