"""The audit, each stage alone and a validation, as functions of a table."""

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

from .options.validation import Validation
from .study import Study

if TYPE_CHECKING:
    from ..kernels.findings import AuditResult
    from ..kernels.validation.checks import ValidationResult
    from ..tasks.tracking.progress import Progress

S = TypeVar("S", Study, Validation)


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
    from ..tasks.saved_model import from_python
    from .prepare import prepare
    from .run import run_audit

    if isinstance(data, Study):
        data, study = None, data
    given = study.model_dump(exclude_unset=True) if study else {}
    data, study = _settled(Study, data, given, settings, "model")
    with from_python(settings.get("model"), data):
        return run_audit(prepare(data, study), on_progress)


def validate(
    model: str | PathLike | Validation,
    data: Any = None,
    *,
    on_progress: "Callable[[Progress], None] | None" = None,
    **settings: Any,
) -> "ValidationResult":
    """Check a saved model on new rows.

    Parameters
    ----------
    model : path or Validation
        The `model` folder that an audit wrote, or settings that name it.
    data : DataFrame, polars or Arrow table or path, optional
        By default, the table that the settings name. It need have no outcomes.
    on_progress : callable, optional
        Called with a Progress as the validation goes on.
    **settings
        Fields of Validation. `rival` may also be a fitted model, such as a Pipeline.

    Returns
    -------
    ValidationResult
        With `status`, `causes`, `checks` and `tables`.
    """
    from ..tasks.saved_model import from_python
    from .new_rows import prepare_validation
    from .validation import run_validation

    given = model.model_dump(exclude_unset=True) if isinstance(model, Validation) else {"model": str(model)}
    data, study = _settled(Validation, data, given, settings, "rival")
    with from_python(settings.get("rival"), data):
        return run_validation(prepare_validation(data, study), on_progress)


def _settled(
    kind: type[S], data: Any, given: dict[str, Any], settings: dict[str, Any], fitted: str
) -> tuple[Any, S]:
    """The table if it is in memory, and the settings. The one named `fitted` may be a model object."""
    from ..kernels.sample.features import as_frame, is_table
    from ..tasks.saved_model import placeholder
    from .study_file import validated

    if isinstance(data, str | PathLike):
        data, settings = None, {**settings, "data": data, "query": None}
    elif data is not None:
        data = as_frame(data) if is_table(data) else data
        settings = {**settings, "data": None, "query": None}
    if not isinstance(settings.get(fitted), str | PathLike | None):
        settings = {**settings, fitted: placeholder(settings[fitted])}
    settings = {
        name: str(value) if isinstance(value, PathLike) else value for name, value in settings.items()
    }
    return data, validated(kind, given | settings)


def stage_alone(name: str) -> Callable[..., "AuditResult"]:
    def run(data: Any = None, study: Study | None = None, **settings: Any) -> "AuditResult":
        return audit(data, study, **{**settings, "only": [name]})

    run.__name__ = run.__qualname__ = name
    run.__doc__ = f"As `audit`, with only the `{name}` stage and those that it needs."
    return run
