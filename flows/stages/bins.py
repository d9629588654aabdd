"""How should hours and months be binned, if at all? And which leading pairs add information when binned?

tables:
    cyclical:    one row for each bin of each cyclical feature.
    uplift:      one row a leading pair, with its IVs in-sample and held out. Binary targets only.
    uplift_bins: those pairs' joint bins.
plots:
    binnings:    {feature: Binning}
"""

import pandas as pd

from ...kernels.cyclical.circle import Rules
from ...kernels.findings import StageResult
from ...kernels.pairs.result import ranking
from ...kernels.sample import Sample
from ...kernels.seeding import seed_for
from ...kernels.uplift import screen
from ...tasks import fanout
from ...tasks.cache.store import load
from ...tasks.stages import bins as tasks
from ..context import Context
from ..folds import over_folds
from ..learners import check_learners
from ..notes import sampled
from ..study import Study
from . import stage
from .interactions import single_fit

_FOLDS = 3


def check(study: Study, train: Sample) -> None:
    if not _why_no_screen(study, train):
        check_learners(study, train)


@stage
def run(context: Context) -> StageResult:
    study, sample = context.study, context.sample()
    cyclical = [j for j, feature in enumerate(sample.features) if feature.period]
    no_screen = _why_no_screen(study, sample)
    if no_screen and not cyclical:
        return StageResult("bins", skipped=f"No feature is named in --cyclical, and {no_screen}.")
    result = StageResult("bins", settings=study.bins.model_dump())
    if cyclical:
        _bin_cycles(context, cyclical, result)
    if not no_screen:
        _screen_pairs(context, result)
    return result


def _why_no_screen(study: Study, sample: Sample) -> str | None:
    if sample.target.classes is None:
        return "IV uplift needs a binary target"
    if len(sample.features) < 2:
        return "IV uplift needs two features"
    return None if study.bins.uplift_pairs else "IV uplift is turned off"


def _bin_cycles(context: Context, cyclical: list[int], result: StageResult) -> None:
    study = context.study
    rules = Rules(**study.bins.model_dump(exclude={"uplift_pairs"}))
    shared = {"data": context.train, "rules": rules, "alpha": study.alpha}
    calls = [shared | {"feature": j, "seed": seed_for(study.seed, "bins", j)} for j in cyclical]
    found = fanout.fan_out(tasks.cyclical_bins, calls, "cyclical features", share=0.2)
    result.findings = sorted((finding for finding, _ in found), key=lambda f: -(f.effect or 0))
    binnings = result.plots["binnings"] = {binning.feature.name: binning for _, binning in found}
    tables = {name: binning.table for name, binning in binnings.items()}
    result.tables["cyclical"] = pd.concat(tables, names=["feature"]).reset_index()
    result.metrics["cyclical_features"] = len(found)


def _screen_pairs(context: Context, result: StageResult) -> None:
    data, strength = single_fit(context)
    sample, rows, leading = (
        load(data),
        len(context.sample()),
        ranking(strength).head(context.study.bins.uplift_pairs),
    )
    pairs = [
        (sample.index(a), sample.index(b)) for a, b in zip(leading.feature_a, leading.feature_b, strict=True)
    ]

    whole = fanout.run(tasks.uplift_in_sample, "IV uplift", data=data, pairs=pairs)
    folds = context.folds(screen.FOLDS if context.study.effort == "thorough" else _FOLDS)
    uplift = screen.combine(
        whole, over_folds(tasks.uplift_fold, folds, "held-out IV", 0.6, data=data, pairs=pairs)
    )
    result.tables |= {"uplift": uplift.pairs, "uplift_bins": uplift.bins}
    result.metrics["largest_uplift"] = float(uplift.pairs.uplift.max())
    result.notes += sampled("IV uplift uses", len(sample), rows)
