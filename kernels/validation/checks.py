"""From measurements to checks with a status, and from those to the causes of a validation's status.

An alert needs a material size and evidence beyond noise. Size alone cries wolf on a small batch, and
evidence alone on a huge one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..inference.multiplicity import holm

Level = Literal["ok", "watch", "alert"]
LEVELS: tuple[Level, ...] = ("alert", "watch", "ok")
# A watch may have this many times alpha as its adjusted p-value.
_WATCH_LENIENCE = 4


class Family(Enum):
    """Checks that share a part of alpha equally, so that 300 features cost the event rate no power."""

    LEVEL = "level", 0.35
    FIT = "fit", 0.15
    SCORE = "score", 0.1
    FEATURES = "features", 0.2
    TERMS = "terms", 0.05
    BANDS = "bands", 0.02
    GROUPS = "groups", 0.1
    RIVAL = "rival", 0.03


class Precedence(IntEnum):
    """Which of several causes is named first. A broken feed explains whatever follows from it.

    A model that is right stays calibrated when its population drifts, so drift explains no miscalibration.
    """

    GONE = 0
    RECODED = 1
    OUT_OF_RANGE = 2
    LEVEL = 3
    TERM = 4
    FIT = 5
    DRIFT = 6
    SCORE = 7
    DETAIL = 8


@dataclass(frozen=True)
class Measured:
    """A check before its status.

    Attributes
    ----------
    size, limits
        How far the value has moved the wrong way, and the sizes for a watch and for an alert.
    p_value
        Against no change, allowing for the noise of the development sample too.
    feature
        The feature to blame. Of its checks, only the first is listed as a cause.
    """

    check: str
    subject: str | None
    value: float
    interval: tuple[float, float]
    reason: str
    size: float
    limits: tuple[float, float]
    p_value: float
    family: Family
    precedence: Precedence
    feature: str | None = None


@dataclass(frozen=True)
class Check:
    """One entry of validation.json. `interval` covers 95%, and `p_adjusted` counts every check."""

    check: str
    subject: str | None
    value: float
    interval: tuple[float, float]
    status: Level
    reason: str
    p_value: float
    p_adjusted: float


@dataclass(frozen=True)
class Measure:
    """A figure that is reported beside the checks, and has no status."""

    value: float
    interval: tuple[float, float] | None = None


@dataclass
class Part:
    """What one unit of work found. `moves` says how far each feature has moved the score."""

    measured: list[Measured] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    moves: dict[str, float] = field(default_factory=dict)


@dataclass
class ValidationResult:
    """A whole validation.

    Attributes
    ----------
    status
        The worst of the checks'.
    causes
        The checks that are not ok, the likeliest root first, and one for each feature.
    measures
        Figures with no status, such as Gini and KS.
    tables
        Written as `<name>.csv`.
    notes
        What could not be checked, or was sampled.
    data, model, study, run, command
        The rows, the model, every setting, the run's identifiers, and the command that repeats it.
    """

    status: Level
    causes: list[Check]
    checks: list[Check]
    measures: dict[str, Measure]
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    study: dict[str, Any] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)
    command: str = ""

    @property
    def headlines(self) -> list[Check]:
        """The checks on the model as a whole."""
        return [check for check in self.checks if check.subject is None]

    def find(self, check: str, subject: str | None = None) -> Check | None:
        """The check of this name and subject, if it was made."""
        return next((own for own in self.checks if (own.check, own.subject) == (check, subject)), None)


def judge(parts: Sequence[Part], alpha: float) -> ValidationResult:
    """Holm's method over every check bounds the chance of any false alert by `alpha`."""
    measured = [own for part in parts for own in part.measured]
    members = Counter(own.family for own in measured)
    shares = np.array([own.family.value[1] / members[own.family] for own in measured])
    adjusted = holm(np.nan_to_num([own.p_value for own in measured], nan=1.0), shares)
    checks = [_check(own, float(p), alpha) for own, p in zip(measured, adjusted, strict=True)]
    causes = _causes(measured, checks, {name: size for part in parts for name, size in part.moves.items()})
    return ValidationResult(
        causes[0].status if causes else "ok",
        causes,
        checks,
        {name: own for part in parts for name, own in part.measures.items()},
        {name: own for part in parts for name, own in part.tables.items()},
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _check(own: Measured, adjusted: float, alpha: float) -> Check:
    watched = own.size >= own.limits[0] and adjusted <= min(_WATCH_LENIENCE * alpha, 0.5)
    status = "alert" if own.size >= own.limits[1] and adjusted <= alpha else "watch" if watched else "ok"
    reason = own.reason
    if status == "ok" and own.size >= own.limits[0]:
        reason = f"{reason[:-1]}, which noise can explain."
    return Check(own.check, own.subject, own.value, own.interval, status, reason, own.p_value, adjusted)


def _causes(measured: Sequence[Measured], checks: Sequence[Check], moves: Mapping[str, float]) -> list[Check]:
    def rank(at: int) -> tuple[float, ...]:
        own = measured[at]
        harm = moves.get(own.feature or "", 0.0)
        return LEVELS.index(checks[at].status), own.precedence, -harm, -own.size / own.limits[0]

    first: dict[object, Check] = {}
    for at in sorted((at for at, check in enumerate(checks) if check.status != "ok"), key=rank):
        first.setdefault(measured[at].feature or at, checks[at])
    return list(first.values())


def around(value: float, error: float, clusters: float = np.inf) -> tuple[float, float]:
    """A 95% interval, by Student's t on the number of clusters or rows."""
    reach = float(stdtrit(max(clusters - 1, 1), 0.975)) * error
    return value - reach, value + reach


def beyond(value: float, *references: float) -> float:
    """How far the value lies outside the range of the references."""
    return max(min(references) - value, value - max(references), 0.0)


def tail(excess: float, error: float, clusters: float = np.inf) -> float:
    """The one-sided p-value of an excess."""
    return float(stdtr(max(clusters - 1, 1), -excess / max(error, 1e-300)))


def shown(value: float) -> str:
    """Three digits, or every digit of a whole part."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def share(value: float) -> str:
    return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
