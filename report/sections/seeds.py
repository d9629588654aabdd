"""The score over seeds: its grade, its spread beside the sampling error, and which configuration wins."""

from functools import partial

import pandas as pd

from ...kernels.findings import DataSummary, Finding, StageResult
from ...kernels.seeds.stability import SeedStability
from .. import seed_figures, wording
from ..blocks import Block, Card, Fold, Plot, Section, Table, Text
from . import TITLES

_METHOD = (
    "The black box is refitted once for each seed, and scored on a fixed quarter of the training rows. "
    "Shapiro-Wilk chooses chi-square or bootstrap bounds on the score's standard deviation (SD), and "
    "the upper bound is widened to allow for heavy tails. The grade is ROBUST when the upper bound is under "
    "the limit with at least 30 seeds, UNSTABLE when the lower bound is over it, and otherwise MARGINAL. The "
    "sampling error comes from resampling the rows that score the model, by group or time block where "
    "given."
)


def section(result: StageResult, data: DataSummary) -> Section:
    finding, found = result.findings[0], result.plots["stability"]
    metric, error = wording.metric(finding.details["metric"]), finding.details["sampling_error"]
    introduction = (
        f"The black box ({finding.details['learner']}) was fitted to {result.settings['fitted_rows']:,} rows "
        f"with each of {len(found.scores):,} seeds, and scored on {result.settings['scored_rows']:,} others."
    )
    effect = (
        f"Mean {metric} {wording.number(found.mean)}: seed error {wording.number(found.sd, 2)}, "
        f"sampling error {wording.number(error, 2)}."
    )
    card = Card(finding, effect)
    if not found.deterministic:
        card.detail = f"The score is {found.grade}. {effect}"
        caption = (
            "Dashed lines are the 95/95 tolerance limits. Normal scores follow the line in the Q-Q plot."
        )
        card.figure = Plot("diagnostics", partial(seed_figures.diagnostics, found, metric), caption)
        card.blocks = [Fold("The statistics behind the grade", [_figures(found, error)])]
    blocks: list[Block] = [Text(introduction), card]
    return Section(
        TITLES["seeds"], blocks + [_contest(other, result, metric) for other in result.findings[1:]], _METHOD
    )


def _figures(found: SeedStability, error: float | None) -> Table:
    bounds = wording.span((found.sd_lower, found.sd_upper), 2)
    normal = found.path == "parametric"
    rows = {
        "Seed error (SD)": (
            wording.number(found.sd, 2),
            f"{bounds} by the one-sided bounds that give the grade",
        ),
        "Limit": (wording.number(found.sigma_max, 2), "The largest acceptable SD"),
        "Sampling error": (
            wording.number(error, 2),
            "How much the score would vary with other rows to score on",
        ),
        "Coefficient of variation": (wording.percent(found.cv), "The SD over the mean"),
        "95/95 tolerance interval": (
            wording.span(found.tolerance, 4),
            "Where 95% of seeds score" + ("" if normal else ", were the scores normal"),
        ),
        "Bootstrap interval of the SD": (
            wording.span(found.bootstrap_interval, 2),
            "Percentiles of resampled SDs",
        ),
        "Shapiro-Wilk": (
            wording.p_phrase(found.shapiro_p),
            f"The scores {'look' if normal else 'do not look'} normal, hence the {found.path} path",
        ),
        "Chi-square variance test": (
            wording.p_phrase(found.variance_p),
            "A small p says the SD is over the limit",
        ),
    }
    caption = (
        f"A failure that strikes fewer than {wording.percent(found.unseen_share)} of seeds may not have "
        "occurred among these, and the grade does not cover it."
    )
    return Table(
        pd.DataFrame([(n, *cells) for n, cells in rows.items()], columns=["figure", "value", "meaning"]),
        caption,
    )


def _contest(finding: Finding, result: StageResult, metric: str) -> Card:
    table = result.tables["contest"].merge(result.tables["stability"][["configuration", "grade"]])
    shown = table[["configuration", "mean", "sd", "grade", "wins", "lead", "lead_error"]].assign(
        wins=[wording.percent(share) for share in table.wins]
    )
    caption = (
        f"Each configuration's {metric} over the same seeds. The lead is the black box's over that rival, "
        "beside its sampling error. A rival's grade is descriptive."
    )
    headings = {"sd": "SD", "lead_error": "sampling error"}
    return Card(finding, blocks=[Table(shown.rename(columns=headings), caption)], title="The tuned winner")
