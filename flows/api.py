"""The audit, and each stage alone, as functions of a table."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any

from .study import Study

if TYPE_CHECKING:
    from ..kernels.findings import AuditResult
    from ..tasks.tracking.progress import Progress


def audit(
    data: Any = None,
    study: Study | None = None,
    *,
    on_progress: "Callable[[Progress], None] | None" = None,
    **settings: Any,
) -> "AuditResult":
    """Audit a table.

    Parameters
    ----------
    data : DataFrame, polars or Arrow table, path or Study, optional
        By default, the table that the study names.
    study : Study, optional
    on_progress : callable, optional
        Called with a Progress as the audit goes on.
    **settings
        Fields of Study, which override the study's. `model` may also be a fitted model, such as a Pipeline.

    Returns
    -------
    AuditResult
    """
    from ..kernels.sample.features import as_frame, is_table
    from ..tasks.saved_model import from_python, placeholder
    from .prepare import prepare
    from .run import run_audit
    from .study_file import validated

    if isinstance(data, Study):
        data, study = None, data
    given = study.model_dump(exclude_unset=True) if study else {}
    if isinstance(data, str | PathLike):
        data, settings = None, {**settings, "data": data, "query": None}
    elif data is not None:
        data = as_frame(data) if is_table(data) else data
        settings = {**settings, "data": None, "query": None}
    model = settings.get("model")
    if model is not None and not isinstance(model, str | PathLike):
        settings = {**settings, "model": placeholder(model)}
    settings = {
        name: str(value) if isinstance(value, PathLike) else value for name, value in settings.items()
    }
    study = validated(Study, given | settings)
    with from_python(model, data):
        return run_audit(prepare(data, study), on_progress)


def stage_alone(name: str) -> Callable[..., "AuditResult"]:
    def run(data: Any = None, study: Study | None = None, **settings: Any) -> "AuditResult":
        return audit(data, study, **{**settings, "only": [name]})

    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"As `audit`, with only the `{name}` stage and those that it needs."
    return run
