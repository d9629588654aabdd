"""What deployments run: the audit, each stage alone and a validation. The study is their one parameter."""

from functools import partial
from typing import Any

from ..flows.naming import in_own_folder
from ..flows.options.validation import Validation
from ..flows.study import STAGES, Study
from ..kernels.errors import InputError
from ..tasks.faults import Fault
from ..tasks.guest import borrowed_environment
from ..tasks.sealing import Sealed, public_words, sealing, with_traceback
from .form import from_form, naming_fields, schema_for


def _audit(study: Study) -> None:
    from ..flows.prepare import prepare
    from ..flows.run import run_in_flow

    # An open group sends all its fields, so an `out` that was left alone looks like one that was set.
    if study.out == Study.model_fields["out"].default:
        study = in_own_folder(study)
    run_in_flow(prepare(None, study))


def _validate(study: Validation) -> None:
    from ..flows.hosting import name_the_run
    from ..flows.new_rows import prepare_validation
    from ..flows.validation import validate_in_flow

    new = prepare_validation(None, study)
    name_the_run(new.study)
    if study.out == Validation.model_fields["out"].default:
        new.study = in_own_folder(new.study)
    validate_in_flow(new)


def _run(name: str, form: Any) -> None:
    from ..flows.hosting import name_the_run, record_failure

    if name == "validate":
        study = sealing(lambda: from_form(Validation, form), _words)
        work = partial(_validate, study)
    else:
        study = sealing(lambda: from_form(Study, form), _words)
        work = partial(_audit, study if name == "audit" else study.model_copy(update={"only": [name]}))
    if study.name or name != "validate":  # A validation may take its name from the model.
        name_the_run(study)
    try:
        sealing(work, _words)
    except Sealed as failure:
        record_failure(name if name == "validate" else "audit", study, str(failure))
        raise


def _words(error: Exception) -> str:
    expected = isinstance(error, InputError | Fault)
    return naming_fields(public_words(error)) if expected else with_traceback("The run", error)


def flows_in(folder: str) -> dict[str, Any]:
    """By name. Their forms say that relative paths start from `folder`, which is in words."""
    whole, alone = schema_for(Study, folder), schema_for(Study, folder, without="only")
    found = {"audit": _flow("audit", whole, "Says which findings in a table hold up.")}
    for name in STAGES:
        found[name] = _flow(name, alone, f"The audit with only the {name} stage, and those that it needs.")
    checks = _flow("validate", schema_for(Validation, folder), "Checks a saved model on new rows.")
    return found | {"validate": checks}


def _flow(name: str, schema: type, about: str) -> Any:
    def run(study: Any) -> Any:
        from prefect.states import Failed

        try:
            _run(name, study)
        except Sealed as failure:
            return Failed(message=str(failure))

    # A deployment finds its flow as `holdsup.deployments.flows.<name>`.
    run.__name__ = run.__qualname__ = name
    run.__annotations__["study"] = schema
    with borrowed_environment():
        from prefect import Flow

        return Flow(run, name=name, description=about, persist_result=False, validate_parameters=False)


globals().update(flows_in("the worker's folder"))
