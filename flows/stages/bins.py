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
from ...kernels.targets import Binary
from ...kernels.uplift import screen
from ...tasks import bins as tasks
from ...tasks import fanout
from ...tasks.interactions import single_fit
from ...tasks.samples import thinned
from ...tasks.store import load
from ..context import Context
from ..learners import FITTED_ROWS, black_box, check_learners
from ..notes import sampled
from ..study import Study
from . import stage

NEEDS = ()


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
    if not isinstance(sample.target, Binary):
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
    study = context.study
    data = thinned(context.train, FITTED_ROWS[study.effort], study.seed)
    sample, rows = load(data), len(context.sample())
    model = black_box(context, data)
    leading = ranking(fanout.run(single_fit, "ranking", data=data, model=model)).head(study.bins.uplift_pairs)
    pairs = [
        (sample.index(a), sample.index(b)) for a, b in zip(leading.feature_a, leading.feature_b, strict=True)
    ]

    whole = fanout.run(tasks.uplift_in_sample, "IV uplift", data=data, pairs=pairs)
    calls = [{"data": data, "pairs": pairs, "fold": fold, "seed": study.seed} for fold in range(screen.FOLDS)]
    uplift = screen.combine(whole, fanout.fan_out(tasks.uplift_fold, calls, "held-out IV", share=0.6))
    result.tables |= {"uplift": uplift.pairs, "uplift_bins": uplift.bins}
    result.metrics["largest_uplift"] = float(uplift.pairs.uplift.max())
    result.notes += sampled("IV uplift uses", len(sample), rows)
