"""`holdsup recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..flows.options.saved_shap import SavedShap
from ..flows.study_file import validated
from . import flags, terminal

if TYPE_CHECKING:
    from ..kernels.findings import StageResult

_MOST_SHOWN = 40
_PANELS = {
    "Files": ("res_dir", "low_tag", "high_tag", "out"),
    "Features": ("nonlinear_candidates", "candidates", "keep"),
    "Outcome": (
        *("outcome", "target", "event", "order", "positive", "group", "time", "weight"),
        *("exclusion_margin", "shrinkage"),
    ),
    "Screen": (
        *("alpha", "frac", "n_boot", "min_delta_r2", "min_cell", "n_bins", "df_spline", "dispersion_thresh"),
        *("min_abs_effect", "se_method", "n_boot_screen", "top_k", "seed"),
    ),
}


class Command(TyperCommand):
    """Lets a flag take several words, as in `--candidates age bmi`, like shap-recommender's."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = [flags.spelt(n) for n in SavedShap.model_fields if flags.kind_of(SavedShap, n) is list]
        flag, repeated = None, []
        for word in args:
            if word.startswith("-") and repeated[-1:] != [flag]:
                flag = word if word in lists else None
            elif flag and repeated[-1] != flag:
                repeated.append(flag)
            repeated.append(word)
        return super().parse_args(ctx, repeated)


def _own(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about, rich_help_panel="Screen")


@flags.taking(SavedShap, _PANELS)
def command(
    *,
    cutpoints: Annotated[Path | None, _own("FILE", 'Cuts into strata, as JSON: {"age": 65}.')] = None,
    budget: Annotated[int | None, _own("N", "The most columns that the recommended pairs may take.")] = None,
    residual_thresh: Annotated[float | None, _own("X", "Has no effect, as in shap-recommender.")] = None,
    **given: Any,
) -> None:
    """Say what to drop, curve and cross, from saved SHAP files."""
    from ..flows.saved_shap import recommend_from_files
    from ..tasks.tables.saved_shap import read_cutpoints

    given = flags.given_to(SavedShap, given | {"budget": budget})
    if cutpoints is not None:
        given["cutpoints"] = read_cutpoints(cutpoints)
    settings = validated(SavedShap, given, flags=list(given))
    _show(recommend_from_files(settings), confirmed=settings.outcome is not None)
    terminal.say(f"Recommendations: {settings.out.expanduser().resolve() / 'recommendations.json'}", "bold")


def _show(result: "StageResult", *, confirmed: bool) -> None:
    shown = [f for f in result.findings if f.verdict == "holds" or f.details["screened"]]
    rows = [
        [f.kind, " × ".join(f.features), *([f.verdict, f.reason] if confirmed else [])]
        for f in sorted(shown, key=lambda f: f.verdict != "holds")
    ]
    if rows:
        terminal.show_table(
            ["Finding", "", "Verdict", "Why"] if confirmed else ["Candidates", ""], rows[:_MOST_SHOWN]
        )
    else:
        terminal.say("Nothing holds." if confirmed else "The screen names no candidate.")
    if len(rows) > _MOST_SHOWN:
        terminal.say(f"{len(rows) - _MOST_SHOWN:,} more are in findings.csv.")
    for note in result.notes:
        terminal.say(note)
    if rows and not confirmed:
        terminal.say(
            "These are candidates only: a fitted model's noise looks the same. Test them with --outcome FILE."
        )
