"""Audits from Python: `audit(frame, target="default")`, or one stage, such as `interactions(...)`.

Prefect and MLflow load only when an audit runs.
"""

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

__all__ = ["Study", "Validation", "audit", "validate", *STAGES]  # pyright: ignore[reportUnsupportedDunderAll]
