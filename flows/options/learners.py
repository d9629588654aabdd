"""A learner as a study names it."""

from typing import Any

from pydantic import Field

from . import Options


class LearnerOptions(Options):
    family: str
    """xgboost, lightgbm or forest."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Settings for that library, laid over holdsup's."""
