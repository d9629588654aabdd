"""Audits from Python: `audit(frame, target="default")`, or one stage, such as `interactions(...)`.

Prefect and MLflow load only when an audit runs or a model is loaded.
"""

from importlib import import_module
from typing import Any

from .api import audit, stage_alone, validate
from .options.validation import Validation
from .study import STAGES, Study

seeds = stage_alone("seeds")
bins = stage_alone("bins")
interactions = stage_alone("interactions")
modifiers = stage_alone("modifiers")
representations = stage_alone("representations")
attribution = stage_alone("attribution")
regions = stage_alone("regions")
mixture = stage_alone("mixture")
recommend = stage_alone("recommend")
models = stage_alone("models")

_HOMES = {
    "SavedShap": ".options.saved_shap",
    "load_model": "..tasks.model_folder",
    "read_table": "..tasks.tables",
    "recommend_from_files": ".saved_shap",
}
__all__ = ["Study", "Validation", "audit", "validate", *STAGES, *_HOMES]  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
