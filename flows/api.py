"""The audit, and each stage alone, as functions of a table."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from ..kernels.errors import InputError
from .study import Study

if TYPE_CHECKING:
    import pandas as pd

    from ..kernels.findings import AuditResult
    from ..tasks.progress import Progress


def audit(
    data: "pd.DataFrame | str | PathLike[str] | Study | None" = None,
    study: Study | None = None,
    *,
    on_progress: "Callable[[Progress], None] | None" = None,
    **settings: Any,
) -> "AuditResult":
    """Audit a DataFrame, a file, or the table that the study names. Keywords override the study's fields."""
    from .prepare import prepare
    from .run import run_audit
    from .study_file import explain

    if isinstance(data, Study):
        data, study = None, data
    given = study.model_dump(exclude_unset=True) if study else {}
    if isinstance(data, str | PathLike):
        data, settings = None, {**settings, "data": data, "query": None}
    elif data is not None:
        settings = {**settings, "data": None, "query": None}
    settings = {
        name: str(value) if isinstance(value, PathLike) else value for name, value in settings.items()
    }
    try:
        study = Study.model_validate(given | settings)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    return run_audit(prepare(data, study), on_progress)


def stage_alone(name: str) -> Callable[..., "AuditResult"]:
    def run(data: Any = None, study: Study | None = None, **settings: Any) -> "AuditResult":
        return audit(data, study, **{**settings, "only": [name]})

    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"As `audit`, with only the `{name}` stage and those that it needs."
    return run
