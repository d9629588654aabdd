"""A treatment as columns, and the contrasts in which its effect is stated."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..labels import FEWEST_NAMED
from ..sample.features import Feature
from .subgroups import MOST_LEVELS, curve_columns, is_scale, levels, rounded_quantiles

# An arm with one of these labels is the reference, wherever it comes in the alphabet.
_CONTROLS = (
    *("placebo", "control", "sham", "usual care", "standard", "observation", "obs", "untreated"),
    *("none", "no", "false"),
)


class Contrast(NamedTuple):
    """change: (k,) what it does to the treatment's columns. sides: masks of the rows that it compares."""

    label: str
    change: np.ndarray
    sides: tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Treatment:
    """columns: (rows, k), all 0 at the reference. The last marks the rows whose treatment is not `known`.

    Those are the rows with a missing value, a special code, or an arm too rare to name.
    """

    columns: np.ndarray
    contrasts: list[Contrast]
    known: np.ndarray
    is_dose: bool

    @classmethod
    def of(cls, feature: Feature, x: np.ndarray) -> Self:
        """Each arm against the reference arm, or a dose's upper quartile against its lower one."""
        dose = is_scale(feature, x)
        columns, contrasts, known = (_dose if dose else _arms)(feature, x)
        contrasts = [own._replace(change=np.r_[own.change, 0]) for own in contrasts]
        return cls(np.column_stack([columns, ~known]), contrasts, known, dose)


def _arms(feature: Feature, x: np.ndarray) -> tuple[np.ndarray, list[Contrast], np.ndarray]:
    arms = levels(feature, x)
    if not 2 <= len(arms) <= MOST_LEVELS:
        raise InputError(
            f"--treatment needs from 2 to {MOST_LEVELS} arms of at least {FEWEST_NAMED} rows, or a numeric "
            f"dose, and {feature.name!r} has {len(arms)}. Merge arms, or name another column."
        )
    known = np.any([*arms.values()], axis=0)
    controls = (label for control in _CONTROLS for label in arms if label.casefold() == control)
    reference = next(controls, next(iter(arms)))
    untreated = arms.pop(reference)
    contrasts = [
        Contrast(f"{label} against {reference}", change, (untreated, rows))
        for (label, rows), change in zip(arms.items(), np.eye(len(arms)), strict=True)
    ]
    return np.column_stack([*arms.values()]).astype(float), contrasts, known


def _dose(feature: Feature, x: np.ndarray) -> tuple[np.ndarray, list[Contrast], np.ndarray]:
    if feature.period:
        raise InputError(
            f"The treatment {feature.name!r} is cyclical, so it has no higher and lower dose. Take it out of "
            "--cyclical, or recode it as arms."
        )
    known = feature.on_line(x)
    line = x[known]
    low, high = rounded_quantiles(line, [0.25, 0.75])
    if low == high:
        # Most rows have one dose, as when few are treated. It stands against the median of the others.
        usual = np.median(line)
        others = max(line[line > usual], line[line < usual], key=len)
        low, high = np.sort(rounded_quantiles(line, [0.5, (line < np.median(others)).mean() + 1e-9]))
    ends, upper = curve_columns(line, np.array([low, high])), known & (x > (low + high) / 2)
    columns = np.zeros((len(x), ends.shape[1]))
    columns[known] = curve_columns(line, line) - ends[0]
    label = f"{feature.label(high)} against {feature.label(low)}"
    return columns, [Contrast(label, ends[1] - ends[0], (known & ~upper, upper))], known
