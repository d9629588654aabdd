"""How much of the black box's attribution is main effect, and how much is interaction?"""

from ...kernels.attribution.groups import completed
from ...kernels.findings import StageResult
from ...kernels.sample import Sample
from ...tasks import fanout
from ...tasks.stages.attribution import layer_tables
from ...tasks.stages.samples import thinned
from ..context import Context
from ..learners import FITTED_ROWS, black_box, black_box_notes, check_learners
from ..notes import sampled
from ..study import Study
from . import stage

_EXPLAINED_ROWS = {"quick": 1_000, "standard": 3_000, "thorough": 10_000}


def check(study: Study, train: Sample) -> None:
    check_learners(study, train)
    completed(study.attribution.groups, train.names)


@stage
def run(context: Context) -> StageResult:
    study, options, size = context.study, context.study.attribution, len(context.sample())
    fitted = thinned(context.train, FITTED_ROWS[study.effort], study.seed)
    tables, rows, exact = fanout.run(
        layer_tables,
        "layers",
        data=thinned(fitted, _EXPLAINED_ROWS[study.effort], study.seed),
        model=black_box(context, fitted),
        groups=options.groups,
        correlation=options.correlation,
    )
    notes = black_box_notes(study)
    if not study.model:
        notes += sampled("The model is fitted to", FITTED_ROWS[study.effort], size)
    notes += sampled("The layers are averaged over", rows, size)
    if not exact:
        notes.append("The model is not read as trees, so its values are estimated from its predictions.")
    sizes = tables["groups"][["layer_3", "within", "across"]].sum()
    names = ["main_share", "within_share", "across_share"]
    metrics = dict(zip(names, map(float, sizes / (sizes.sum() or 1)), strict=True))
    settings = {"groups": "given" if options.groups else "correlated", "rows": rows}
    return StageResult("attribution", tables=tables, metrics=metrics, settings=settings, notes=notes)
