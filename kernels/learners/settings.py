"""Settings that mean the same in every library."""

from collections.abc import Collection, Mapping
from typing import Any

from ..errors import InputError, unknown_name
from ..sample import Sample
from ..targets import Target

MONOTONE, INTERACTIONS = "monotone_constraints", "interaction_constraints"


def needs_binary(name: str, target: Target) -> None:
    if target.objective != "logistic":
        raise InputError(
            f"The learner {name} is a classifier, and this target is {target.kind}. Use a regressor, or one "
            "of the families xgboost, lightgbm, forest, catboost and torch."
        )


def check_loss(given: Any, target: Target, names: Mapping[str, Collection[str]]) -> None:
    """`names` are the library's for each kind's loss. Any other loss would put the model on another scale."""
    if given is not None and given not in names.get(target.kind, ()):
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
    signs, groups = params.get(MONOTONE) or {}, params.get(INTERACTIONS) or []
    if not isinstance(signs, Mapping):
        raise InputError(f"Give {MONOTONE} by column, such as {{income: -1, age: 1}}.")
    if not all(isinstance(group, list | tuple) for group in groups):
        raise InputError(f"Give {INTERACTIONS} as lists of columns, such as [[age, income], [tenure]].")
    for name in [*signs, *(name for group in groups for name in group)]:
        if name not in (stored for own in sample.names for stored in _spellings(own)):
            raise unknown_name("feature", name, sample.names)


def by_position(settings: dict[str, Any], sample: Sample) -> dict[str, Any]:
    """With constraints as the libraries take them. A stage may fit on only some of the columns."""
    signs, groups = settings.get(MONOTONE), settings.get(INTERACTIONS)
    placed = {name: value for name, value in settings.items() if name not in (MONOTONE, INTERACTIONS)}
    if signs:
        placed[MONOTONE] = [signs.get(a, signs.get(b, 0)) for a, b in map(_spellings, sample.names)]
    if groups:
        places = [
            [j for j, name in enumerate(sample.names) if {*_spellings(name)} & {*group}] for group in groups
        ]
        placed[INTERACTIONS] = [group for group in places if group]
    return placed


def _spellings(name: str) -> tuple[str, str]:
    """A saved LightGBM model has an underscore for each space."""
    return name, name.replace(" ", "_")


def by_name(settings: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """The inverse of `by_position`."""
    signs, groups = settings.get(MONOTONE), settings.get(INTERACTIONS)
    named = {name: value for name, value in settings.items() if name not in (MONOTONE, INTERACTIONS)}
    if signs:
        named[MONOTONE] = {name: sign for name, sign in zip(names, signs, strict=False) if sign}
    if groups:
        named[INTERACTIONS] = [[names[j] for j in group] for group in groups]
    return named


def in_standard_units(settings: dict[str, Any], powers: Mapping[str, int], scale: float) -> dict[str, Any]:
    """Some settings are in the target's units, or their square, and the labels are divided by `scale`."""
    return settings | {name: settings[name] / scale**k for name, k in powers.items() if name in settings}
