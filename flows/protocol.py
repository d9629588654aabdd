"""What runs after what. Nothing here needs a server."""

from types import ModuleType
from typing import TYPE_CHECKING

from ..kernels.findings import StageResult
from ..kernels.threads import one_thread
from ..tasks.cache.store import put
from ..tasks.faults import disk_is_full
from ..tasks.sealing import with_traceback
from .context import Context
from .stages import plan

if TYPE_CHECKING:
    from .prepare import Prepared


def checked_plan(prepared: "Prepared") -> dict[str, ModuleType]:
    """The stages to run, once each has accepted the study's settings."""
    stages = plan(prepared.study)
    for module in stages.values():
        if hasattr(module, "check"):
            with one_thread():
                module.check(prepared.study, prepared.sample)
    return stages


def run_protocol(
    prepared: "Prepared", stages: dict[str, ModuleType], *, carry_on: bool = False
) -> list[StageResult]:
    """With `carry_on`, a stage that fails costs only itself and those that need it, and raises nothing."""
    context = Context(prepared.study, put(prepared.sample), prepared.summary, recipe=prepared.recipe)
    if prepared.leakage:
        context.results["prepare"] = StageResult("prepare", list(prepared.leakage))
    # Later stages do not see these, and so run as if they had not been asked for.
    lost: dict[str, StageResult] = {}
    for name, module in stages.items():
        if need := next((need for need in getattr(module, "NEEDS", ()) if need in lost), None):
            lost[name] = StageResult(name, skipped=f"It needs the {need} stage, which did not finish.")
            continue
        try:
            context.results[name] = module.run(context)
        except Exception as error:
            if not carry_on or disk_is_full(error):
                raise
            lost[name] = StageResult(name, failure=with_traceback(f"The {name} stage", error))
    results = context.results | lost
    return [results[name] for name in ("prepare", *stages) if name in results]
