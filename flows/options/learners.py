"""A learner as a study names it."""

from typing import Any

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from ...kernels.learners.estimators import described
from . import Options


class LearnerOptions(Options):
    family: str
    """xgboost, lightgbm, forest, catboost or torch; or a class, such as sklearn.svm.SVC."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Settings for that library. A family has holdsup's defaults, and a class has its own."""
    estimator: SkipJsonSchema[Any] = None
    """An instance from Python that no class and plain settings describe. A file holds only its text."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_name_or_an_estimator(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"family": given}
        if isinstance(given, type) and hasattr(given, "get_params"):
            given = given()
        return described(given) if hasattr(given, "get_params") else given

    @model_serializer(mode="wrap")
    def _with_the_estimator_as_text(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo):  # noqa: ANN202
        if self.estimator is None:
            return {name: value for name, value in dump(self).items() if name != "estimator"}
        estimator = " ".join(repr(self.estimator).split()) if info.mode_is_json() else self.estimator
        return {"family": self.family, "estimator": estimator}
