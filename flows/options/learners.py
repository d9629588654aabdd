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

from . import Options

_BOOSTERS = ("xgboost", "lightgbm", "catboost")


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
        if not hasattr(given, "get_params"):
            return given
        kind = type(given)
        path = [part for part in kind.__module__.split(".") if not part.startswith("_")]
        wrapper = path[:1] in ([name] for name in _BOOSTERS) and "RF" not in kind.__name__
        family = ".".join([*(path[:1] if wrapper else path), kind.__name__])
        params = _changed(given) if wrapper or family.startswith("sklearn.") else None
        if params is None or not _plain(params):
            return {"family": family, "estimator": given}
        return {"family": family, "params": params}

    @model_serializer(mode="wrap")
    def _with_the_estimator_as_text(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo):  # noqa: ANN202
        if self.estimator is None:
            return {name: value for name, value in dump(self).items() if name != "estimator"}
        estimator = " ".join(repr(self.estimator).split()) if info.mode_is_json() else self.estimator
        return {"family": self.family, "estimator": estimator}


def _changed(estimator: Any) -> dict[str, Any] | None:
    """The settings that are not the class's defaults, if it has a default for each."""
    try:
        usual = type(estimator)().get_params(deep=False)
    except TypeError:
        return None
    own = estimator.get_params(deep=False)
    changed = {name: value for name, value in own.items() if repr(value) != repr(usual.get(name, ...))}
    # A grid search leaves NumPy's numbers.
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in changed.items()}


def _plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _plain(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_plain, value))
    return value is None or isinstance(value, bool | int | float | str)
