"""What does the treatment do, and what modifies its effect?

tables:
    overall:   one row for each contrast, adjusted and unadjusted.
    subgroups: one for each contrast and subgroup.
    curves:    one for each contrast and point of a numeric modifier.
    tests:     one for each modifier.
plots:
    effects:   the Effects, whose `effect` is on the link scale. The tables give a ratio where there is one.
notes:
    The first states the overall effect.
"""

import numpy as np
import pandas as pd

from ...kernels.errors import InputError
from ...kernels.findings import Finding, StageResult
from ...kernels.modifiers.effects import ADJUSTED
from ...kernels.modifiers.result import findings
from ...kernels.modifiers.treatment import Treatment
from ...kernels.sample import Sample
from ...report.modifier_wording import overall_sentence
from ...tasks import fanout
from ...tasks.stages import modifiers as tasks
from ..context import Context
from ..study import Study
from . import stage

NEEDS = ()
_MOST_ESTIMATED = 30


def check(study: Study, train: Sample) -> None:
    if study.treatment is None:
        raise InputError("The modifiers stage needs a treatment. Name its column with --treatment.")
    if study.treatment in study.modifiers:
        raise InputError(f"{study.treatment!r} is the treatment, so take it out of --modifiers.")
    for flag, names in (("--treatment", [study.treatment]), ("--modifiers", study.modifiers)):
        if lost := [name for name in names if name not in train.names]:
            raise InputError(
                f"{lost[0]!r} is in {flag}, but was set aside: it is constant, or gives away the target. "
                "Name another column."
            )
    j = train.index(study.treatment)
    Treatment.of(train.features[j], train.X[:, j])


@stage
def run(context: Context) -> StageResult:
    study, outcome = context.study, context.outcome
    sample = context.sample()
    treatment = sample.index(str(study.treatment))
    asked = [sample.index(name) for name in dict.fromkeys(study.modifiers or sample.names)]
    asked = [j for j in asked if j != treatment]
    shared = {"model": outcome.model, "treatment": treatment}
    evidence = fanout.run(tasks.modifier_tests, "modifiers", modifiers=asked, alpha=study.alpha, **shared)

    leading = sorted(asked, key=lambda j: (evidence[j].p_adjusted or 1, evidence[j].p_value))
    estimated = [j for j in asked if study.modifiers or j in leading[:_MOST_ESTIMATED]]
    effects = fanout.run(
        tasks.treatment_effects, "effects", modifiers=estimated, horizon=study.horizon, **shared
    )

    result = StageResult("modifiers", findings(sample, treatment, evidence, effects.subgroups))
    result.settings = {"treatment": study.treatment, "modifiers": len(asked)}
    result.plots = {"effects": effects, "treatment": sample.features[treatment].name}
    tables = {"overall": effects.overall, "subgroups": effects.subgroups, "curves": effects.curves}
    result.tables = {name: _as_ratios(own, sample.target.ratio) for name, own in tables.items() if len(own)}
    if asked:
        result.tables["tests"] = _tests(result.findings)
    adjusted = result.tables["overall"][effects.overall.estimate == ADJUSTED].select_dtypes(float)
    for at, (_, row) in enumerate(adjusted.iterrows(), 1):
        result.metrics |= {f"contrast_{at}.{name}": value for name, value in row.dropna().items()}
    result.notes.append(overall_sentence(effects, sample.names[treatment], context.summary))
    if len(estimated) < len(asked):
        result.notes.append(f"Subgroups are given for the {len(estimated)} modifiers with the most evidence.")
    return result


def _as_ratios(table: pd.DataFrame, ratio: str | None) -> pd.DataFrame:
    """With the odds or hazard ratio in place of its logarithm. Without one, the effect is the difference."""
    links = [name for name in table if name.startswith("effect")]
    if ratio is None:
        return table.drop(columns=links)
    names = {name: name.replace("effect", ratio.replace(" ", "_")) for name in links}
    return table.assign(**np.exp(table[links].astype(float))).rename(columns=names)


def _tests(found: list[Finding]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "modifier": own.features[1],
            "verdict": own.verdict,
            "status": own.details["status"],
            "p_value": own.p_value,
            "p_challenge": own.details["p_challenge"],
            "p_adjusted": own.p_adjusted,
            "rival": " × ".join(own.details["rival"]) or None,
        }
        for own in found
    )
