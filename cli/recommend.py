"""`holdsup recommend`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError
from typer.core import TyperCommand

from ..flows.options.saved_shap import SavedShap
from ..flows.study_file import explain
from ..kernels.errors import InputError
from . import terminal

if TYPE_CHECKING:
    from ..kernels.findings import StageResult

_LISTS = ("nonlinear_candidates", "candidates", "keep", "order")
_MOST_SHOWN = 40


def _spelt(name: str) -> str:
    return name.replace("_", "-")


class Command(TyperCommand):
    """Lets a flag take several words, as in `--candidates age bmi`, like shap-recommender's."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists, flag, repeated = [f"--{_spelt(name)}" for name in _LISTS], None, []
        for word in args:
            if word.startswith("-") and repeated[-1:] != [flag]:
                flag = word if word in lists else None
            elif flag and repeated[-1] != flag:
                repeated.append(flag)
            repeated.append(word)
        return super().parse_args(ctx, repeated)


def _flag(name: str, metavar: str, panel: str, about: str = "") -> Any:
    field = SavedShap.model_fields[name]
    default = f" By default, {field.default}." if isinstance(field.default, str | int | float | Path) else ""
    about = about or f"{field.description}{default}"
    return typer.Option(f"--{_spelt(name)}", metavar=metavar, help=about, rich_help_panel=panel)


def command(
    res_dir: Annotated[Path, _flag("res_dir", "DIR", "Files")],
    low_tag: Annotated[str | None, _flag("low_tag", "TAG", "Files")] = None,
    high_tag: Annotated[str | None, _flag("high_tag", "TAG", "Files")] = None,
    out: Annotated[Path | None, _flag("out", "DIR", "Files")] = None,
    nonlinear_candidates: Annotated[
        list[str] | None, _flag("nonlinear_candidates", "A B", "Features")
    ] = None,
    candidates: Annotated[list[str] | None, _flag("candidates", "A B", "Features")] = None,
    keep: Annotated[list[str] | None, _flag("keep", "A B", "Features")] = None,
    cutpoints: Annotated[
        Path | None, _flag("cutpoints", "FILE", "Features", 'Cuts into strata, as JSON: {"age": 65}.')
    ] = None,
    outcome: Annotated[Path | None, _flag("outcome", "FILE", "Outcome")] = None,
    target: Annotated[str | None, _flag("target", "COL", "Outcome")] = None,
    event: Annotated[str | None, _flag("event", "COL", "Outcome")] = None,
    order: Annotated[list[str] | None, _flag("order", "A,B,C", "Outcome")] = None,
    positive: Annotated[str | None, _flag("positive", "LABEL", "Outcome")] = None,
    group: Annotated[str | None, _flag("group", "COL", "Outcome")] = None,
    time: Annotated[str | None, _flag("time", "COL", "Outcome")] = None,
    weight: Annotated[str | None, _flag("weight", "COL", "Outcome")] = None,
    exclusion_margin: Annotated[float | None, _flag("exclusion_margin", "SHARE", "Outcome")] = None,
    shrinkage: Annotated[float | None, _flag("shrinkage", "S", "Outcome")] = None,
    alpha: Annotated[float | None, _flag("alpha", "P", "Screen")] = None,
    frac: Annotated[float | None, _flag("frac", "X", "Screen")] = None,
    n_boot: Annotated[int | None, _flag("n_boot", "N", "Screen")] = None,
    min_delta_r2: Annotated[float | None, _flag("min_delta_r2", "X", "Screen")] = None,
    min_cell: Annotated[int | None, _flag("min_cell", "N", "Screen")] = None,
    n_bins: Annotated[int | None, _flag("n_bins", "N", "Screen")] = None,
    df_spline: Annotated[int | None, _flag("df_spline", "N", "Screen")] = None,
    dispersion_thresh: Annotated[float | None, _flag("dispersion_thresh", "X", "Screen")] = None,
    min_abs_effect: Annotated[float | None, _flag("min_abs_effect", "X", "Screen")] = None,
    se_method: Annotated[str | None, _flag("se_method", "sandwich|bootstrap", "Screen")] = None,
    n_boot_screen: Annotated[int | None, _flag("n_boot_screen", "N", "Screen")] = None,
    top_k: Annotated[int | None, _flag("top_k", "K", "Screen")] = None,
    budget: Annotated[
        int | None, _flag("budget", "N", "Screen", "The most columns that the recommended pairs may take.")
    ] = None,
    seed: Annotated[int | None, _flag("seed", "N", "Screen")] = None,
    residual_thresh: Annotated[
        float | None,
        typer.Option(metavar="X", help="Has no effect, as in shap-recommender.", rich_help_panel="Screen"),
    ] = None,
) -> None:
    """Say what to drop, curve and cross, from saved SHAP files."""
    given = {
        key: value for key, value in locals().items() if key in SavedShap.model_fields and value is not None
    }
    from ..flows.saved_shap import recommend_from_files
    from ..tasks.tables.saved_shap import read_cutpoints

    for key in given.keys() & set(_LISTS):
        given[key] = [piece.strip() for piece in ",".join(given[key]).split(",") if piece.strip()]
    if cutpoints is not None:
        given["cutpoints"] = read_cutpoints(cutpoints)
    try:
        settings = SavedShap.model_validate(given)
    except ValidationError as error:
        flag, _, rest = explain(error, flags=list(given)).partition(" ")
        raise InputError(f"{_spelt(flag)} {rest}") from None
    _show(recommend_from_files(settings), confirmed=outcome is not None)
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
