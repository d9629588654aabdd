"""What deployments run: the audit, each stage alone and a validation. The study is their one parameter."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..flows.naming import in_own_folder
from ..flows.options.validation import Validation
from ..flows.study import STAGES, Study
from ..kernels.errors import InputError
from ..tasks.faults import Fault
from ..tasks.guest import borrowed_environment
from ..tasks.sealing import public_words, sealing, with_traceback


def _audit(study: Study) -> None:
    from ..flows.prepare import prepare
    from ..flows.run import run_in_flow

    # The form sends every field, so an `out` that was left alone looks like one that was set.
    if study.out == Study.model_fields["out"].default:
        study = in_own_folder(study)
    run_in_flow(prepare(None, study))


def _validate(study: Validation) -> None:
    from ..flows.new_rows import prepare_validation
    from ..flows.validation import validate_in_flow

    new = prepare_validation(None, study)
    if study.out == Validation.model_fields["out"].default:
        new.study = in_own_folder(new.study)
    validate_in_flow(new)


def _words(subject: str, error: Exception) -> str:
    expected = isinstance(error, InputError | Fault)
    return public_words(error) if expected else with_traceback(subject, error)


def _deployed(name: str) -> Any:
    def run(study: Study) -> None:
        chosen = study if name == "audit" else study.model_copy(update={"only": [name]})
        sealing(lambda: _audit(chosen), partial(_words, "The audit"))

    alone = f"The audit with only the {name} stage, and those that it needs."
    return _flow(run, name, "Says which findings in a table hold up." if name == "audit" else alone)


def _run_validation(study: Validation) -> None:
    sealing(lambda: _validate(study), partial(_words, "The validation"))


def _flow(run: Callable[..., None], name: str, about: str) -> Any:
    # A deployment finds its flow as `holdsup.deployments.flows.<name>`.
    run.__name__ = run.__qualname__ = name
    with borrowed_environment():
        from prefect import Flow

        return Flow(run, name=name, description=about, persist_result=False)


FLOWS = {name: _deployed(name) for name in ("audit", *STAGES)}
FLOWS["validate"] = _flow(_run_validation, "validate", "Checks a saved model on new rows.")
globals().update(FLOWS)
