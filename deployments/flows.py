"""The flows that deployments run: the audit, and each stage alone. The study is their one parameter."""

from typing import Any

from ..flows.naming import in_own_folder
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


def _words(error: Exception) -> str:
    expected = isinstance(error, InputError | Fault)
    return public_words(error) if expected else with_traceback("The audit", error)


def _deployed(name: str) -> Any:
    def run(study: Study) -> None:
        chosen = study if name == "audit" else study.model_copy(update={"only": [name]})
        sealing(lambda: _audit(chosen), _words)

    # A deployment finds its flow as `holdsup.deployments.flows.<name>`.
    run.__name__ = run.__qualname__ = name
    alone = f"The audit with only the {name} stage, and those that it needs."
    about = "Says which findings in a table hold up." if name == "audit" else alone
    with borrowed_environment():
        from prefect import Flow

        return Flow(run, name=name, description=about, persist_result=False)


FLOWS = {name: _deployed(name) for name in ("audit", *STAGES)}
globals().update(FLOWS)
