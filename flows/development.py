"""What an audit saves with its model, so that the model can be validated later."""

from typing import Any

from ..kernels.findings import StageResult
from ..kernels.readable.model import ReadableModel
from ..tasks import fanout
from ..tasks.stages.validation import summarise_development
from .context import Context
from .session import current_session


def for_validation(context: Context, model: ReadableModel, scored: StageResult) -> dict[str, Any]:
    """Arguments for `model_files`: the summaries of the development sample, and the audit's name and run."""
    held_out, session = next(own for own in scored.models if own.name == "recommended"), current_session()
    return {
        "development": fanout.run(
            summarise_development, "summaries", data=context.train, model=model, held_out=held_out
        ),
        "audit": {
            "name": context.study.name,
            "run_id": session and session.tracker.runs.get(session.tracker.root),
        },
    }
