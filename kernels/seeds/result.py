"""Scores over seeds as findings, tables and data for figures.

The first finding is on the black box's stability, and its effect is the SD over seeds. Where there are other
configurations, a second (`details["claim"] == "winner"`) is on whether the black box beats them all.

tables:
    scores:    one row a seed, and a column for each configuration.
    stability: one row a configuration: the figures of `SeedStability`, and the score's sampling error.
    contest:   `Contest.table`, and the sampling error of each lead.
plots:
    stability: the black box's SeedStability.
"""

import numpy as np
import pandas as pd
from scipy import stats

from ..findings import Finding, StageResult, Verdict
from ..targets import Target
from .contest import Contest, compare_configurations
from .stability import SeedStability, seed_stability

_VERDICTS: dict[str, Verdict] = {"ROBUST": "holds", "MARGINAL": "inconclusive", "UNSTABLE": "unsupported"}


def summarise(
    scores: pd.DataFrame,
    errors: tuple[np.ndarray, np.ndarray],
    target: Target,
    sigma_max: float | None,
    alpha: float,
    units: float = np.inf,
) -> StageResult:
    """scores: seeds x configurations, with the black box first.

    errors, units: from `sampling_errors` and `independent_units`.
    """
    claims = min(scores.shape[1], 2)
    graded = [seed_stability(scores[name], sigma_max, alpha=alpha / claims) for name in scores.columns]
    rows = [{"configuration": name} | own.summary() for name, own in zip(scores.columns, graded, strict=True)]
    stability = pd.DataFrame(rows).assign(sampling_error=errors[0])
    first, error = graded[0], float(errors[0][0])
    metrics = {"mean": first.mean, "sd": first.sd, "sd_upper": first.sd_upper, "sigma_max": first.sigma_max}
    result = StageResult(
        "seeds",
        [_stable(first, {"learner": scores.columns[0], "metric": target.metric, "sampling_error": error})],
        tables={"scores": scores.reset_index(), "stability": stability},
        metrics={name: x for name, x in (metrics | {"sampling_error": error}).items() if np.isfinite(x)},
        plots={"stability": first},
    )
    if claims > 1:
        contest = compare_configurations(
            scores, scores.columns[0], higher_is_better=target.higher_is_better, alpha=alpha / claims
        )
        table = contest.table.assign(lead_error=np.r_[np.nan, errors[1][1:]])
        result.findings.append(_winner(contest, table, alpha, units))
        result.tables["contest"] = table.reset_index()
        result.metrics["wins"] = float(table.wins.iloc[0])
    return result


def _stable(found: SeedStability, about: dict[str, object]) -> Finding:
    verdict = _VERDICTS[found.grade]
    details = {"claim": "stability"} | about | found.summary()
    details = {
        name: None if isinstance(x, float) and not np.isfinite(x) else x for name, x in details.items()
    }
    # The usual rule calls a score robust when the variance test fails to reject and the CV is under 5%.
    usual = found.variance_p >= 0.05 and found.cv < 0.05
    details["looked_real"] = bool(verdict != "holds" and usual)
    interval = (found.sd_lower, found.sd_upper) if np.isfinite(found.sd_upper) else None
    return Finding("seed_stability", (), verdict, found.reason, found.sd, interval, details=details)


def _winner(contest: Contest, table: pd.DataFrame, alpha: float, units: float) -> Finding:
    """Every seed is scored on the same rows, so a lead that holds must also exceed their sampling error."""
    rivals, name = table.iloc[1:], contest.tuned
    # A quarter of the rows may be two vintages or four hospitals, whose spread is itself uncertain.
    p_rows = stats.t.sf(rivals.lead / rivals.lead_error, units - 1)
    p_value = max(contest.p_value, float(np.nan_to_num(p_rows, nan=1).max()))
    wins = f"{name} is the best of {len(table)} configurations on {table.wins.iloc[0]:.0%} of seeds"
    verdict: Verdict = "inconclusive"
    if contest.deterministic:
        reason = "Every configuration is deterministic, so seeds cannot tell whether the winner was luck."
    elif contest.luck:
        verdict, reason = "unsupported", f"{wins}, and {rivals.p_behind.idxmin()} beats it on most."
    elif contest.luck is None:
        reason = f"{wins}, so its win could be luck."
    elif 2 * p_value > alpha:
        reason = f"{wins}, but its lead is within the sampling error of the rows that score it."
    else:
        verdict, reason = "holds", f"{wins}, and leads each rival by more than the sampling error."
    details = {"claim": "winner", "learner": name, "wins": table.wins.to_dict(), "luck": contest.luck}
    details["looked_real"] = bool(verdict != "holds" and (rivals.lead > 0).all())
    lead = float(rivals.lead.min())
    return Finding("seed_stability", (), verdict, reason, lead, None, p_value, min(1.0, 2 * p_value), details)
