"""What runs after what. Nothing here needs a server."""

from types import ModuleType
from typing import TYPE_CHECKING

from ..kernels.findings import StageResult
from ..tasks.store import put
from .context import Context
from .stages import plan

if TYPE_CHECKING:
    from .prepare import Prepared


def checked_plan(prepared: "Prepared") -> dict[str, ModuleType]:
    """The stages to run, once each has accepted the study's settings."""
    stages = plan(prepared.study)
    for module in stages.values():
        if hasattr(module, "check"):
            module.check(prepared.study, prepared.train)
    return stages


def run_protocol(prepared: "Prepared", stages: dict[str, ModuleType]) -> list[StageResult]:
    rows = put(prepared.train), put(prepared.holdout)
    context = Context(prepared.study, *rows, prepared.summary, recipe=prepared.recipe)
    if prepared.leakage:
        context.results["prepare"] = StageResult("prepare", list(prepared.leakage))
    for name, module in stages.items():
        context.results[name] = module.run(context)
    return list(context.results.values())
