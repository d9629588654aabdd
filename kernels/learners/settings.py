"""Settings that mean the same in every library."""

from collections.abc import Collection, Mapping
from typing import Any

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..targets import Amount, Target
from .columns import feature_of

MONOTONE, INTERACTIONS = "monotone_constraints", "interaction_constraints"
# The number of a supplied model's columns, if they have no names. Its constraints are then by position.
UNNAMED = "unnamed_columns"


def needs_binary(name: str, target: Target) -> None:
    if target.objective != "logistic":
        raise InputError(
            f"The learner {name} is a classifier, and this target is {target.kind}. Use a regressor, or one "
            "of the families xgboost, lightgbm, forest, catboost and torch."
        )


def check_loss(given: Any, target: Target, names: Mapping[str, Collection[str]]) -> None:
    """`names` are the library's for each objective, or else scale. Another loss would change the scale."""
    allowed = names.get(target.objective or target.scale, ())
    if isinstance(target, Amount):
        # Least squares is every regressor's default, and so says nothing of the link.
        allowed = (*names["log"], *names["squared"])
    if given is not None and given not in allowed:
        raise InputError(
            f"The loss {given!r} does not model a {target.kind} target in {target.scale}. Leave the setting "
            "out, since the target decides the loss."
        )


def refuse_early_stopping(rounds: Any) -> None:
    if rounds:
        raise InputError(
            "A learner is refitted with no rows to stop early on. Leave early stopping out, and set "
            "n_estimators to the number of rounds that it chose."
        )


def check_constraints(params: Mapping[str, Any], sample: Sample) -> None:
    """Constraints name their columns, since positions change when a column is set aside."""
    if UNNAMED in params:
        return
    signs, groups = params.get(MONOTONE) or {}, params.get(INTERACTIONS) or []
    if not isinstance(signs, Mapping):
        raise InputError(f"Give {MONOTONE} by column, such as {{income: -1, age: 1}}.")
    if not all(isinstance(group, list | tuple) for group in groups):
        raise InputError(f"Give {INTERACTIONS} as lists of columns, such as [[age, income], [tenure]].")
    for name in [*signs, *(name for group in groups for name in group)]:
        if feature_of(str(name), sample) is None:
            raise unknown_name("feature", name, sample.names)


def by_position(settings: dict[str, Any], sample: Sample) -> dict[str, Any]:
    """With constraints as the libraries take them. A stage may fit on only some of the columns."""
    signs, groups = settings.get(MONOTONE), settings.get(INTERACTIONS)
    placed = {
        name: value for name, value in settings.items() if name not in (MONOTONE, INTERACTIONS, UNNAMED)
    }
    if UNNAMED in settings:
        if settings[UNNAMED] != len(sample.features):
            return placed
        named = by_name({MONOTONE: signs, INTERACTIONS: groups}, sample.names, len(sample.features))
        signs, groups = named.get(MONOTONE), named.get(INTERACTIONS)
    if signs:
        # A category's levels have no order for a constraint to follow.
        own = {feature_of(name, sample): sign for name, sign in signs.items()}
        placed[MONOTONE] = [0 if f.categorical else own.get(j, 0) for j, f in enumerate(sample.features)]
    if groups:
        places = [{feature_of(name, sample) for name in group} for group in groups]
        placed[INTERACTIONS] = [own for group in places if (own := sorted(j for j in group if j is not None))]
    return placed


def by_name(settings: dict[str, Any], names: list[str] | None, count: int) -> dict[str, Any]:
    """The inverse of `by_position`, for a model of `count` columns."""
    signs, groups = settings.get(MONOTONE) or (), settings.get(INTERACTIONS)
    named = {name: value for name, value in settings.items() if name not in (MONOTONE, INTERACTIONS)}
    if any(signs):
        pairs = zip(names or (), signs, strict=False)
        named[MONOTONE] = list(signs) if names is None else {name: sign for name, sign in pairs if sign}
    if groups:
        named[INTERACTIONS] = groups if names is None else [[names[j] for j in group] for group in groups]
    return named | ({UNNAMED: count} if names is None and (any(signs) or groups) else {})


def in_standard_units(settings: dict[str, Any], powers: Mapping[str, int], scale: float) -> dict[str, Any]:
    """Some settings are in the target's units, or their square, and the labels are divided by `scale`."""
    return settings | {name: settings[name] / scale**k for name, k in powers.items() if name in settings}
