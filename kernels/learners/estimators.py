"""An estimator instance as a class path and plain settings. A study loads this, so it imports no library."""

from typing import Any

_BOOSTERS = ("xgboost", "lightgbm", "catboost")


def described(estimator: Any) -> dict[str, Any]:
    """The fields of a learner: `family` with `params`, or with `estimator` if no plain settings will do."""
    kind = type(estimator)
    path = [part for part in kind.__module__.split(".") if not part.startswith("_")]
    wrapper = any(path[:1] == [name] for name in _BOOSTERS) and "RF" not in kind.__name__
    family = ".".join([*(path[:1] if wrapper else path), kind.__name__])
    params = _changed(estimator) if wrapper or family.startswith("sklearn.") else None
    if params is None or not _plain(params):
        return {"family": family, "estimator": estimator}
    return {"family": family, "params": params}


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
