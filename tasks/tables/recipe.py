"""How the audit read each column, as plain data that a saved model replays. It holds no row's value."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from ...kernels.sample.features import Feature

Century = Literal["past", "future"]


@dataclass(frozen=True)
class Reading:
    """How the cells of one column become values. The fields are the saved model's format.

    Attributes
    ----------
    kind
        What a cell is parsed as. A category of `36 months` is parsed as a number, and then named.
    mark
        The decimal mark, or None if nothing showed it.
    grouped, whole, counts
        Whether a point or comma stood between thousands; no cell had decimals; `None` could mean zero.
    percent, currency, unit
        What was written beside the numbers.
    day_first
        The order in `01/02/2024`, or None if no cell showed it.
    century
        Where two-digit years lie, or None if the column's name did not say.
    fold_case
        Whether spellings that differ only in case are one level.
    codes
        The level that each code of a Stata, SPSS or SAS file stands for.
    first_position
        Whether a cycle counts from 0 or from 1, or None if no cell showed it.
    """

    kind: Literal["number", "date", "text"] = "text"
    mark: Literal[".", ","] | None = "."
    grouped: bool = False
    whole: bool = False
    counts: bool = False
    percent: bool = False
    currency: str | None = None
    unit: str | None = None
    day_first: bool | None = None
    century: Century | None = None
    fold_case: bool = True
    codes: dict[str, str] = field(default_factory=dict)
    first_position: int | None = None


@dataclass(frozen=True)
class OutcomeRecipe:
    """How the audit read the outcome and the rows' design. A model in format 1 knows none of it.

    Attributes
    ----------
    target, event, start, group, time, weight
        The columns.
    positive, censored, labels
        The event's code, the codes for censoring, and all the codes unless one was too rare to name.
    power, spread
        Of the variance of a count or an amount.
    readings
        Those of the columns that have to be read alike.
    """

    target: str | None = None
    event: str | None = None
    start: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    positive: str | None = None
    censored: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    power: float = 1.0
    spread: float = 1.0
    readings: dict[str, Reading] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """The reading of each column.

    Attributes
    ----------
    columns
        By name. A model saved in format 1 has none.
    missing
        The spellings of a missing value, or None for the usual ones.
    delimiter
        That of the audit's text file.
    outcome
        What a validation needs to read outcomes.
    """

    columns: dict[str, Reading] = field(default_factory=dict)
    missing: tuple[str, ...] | None = None
    delimiter: str | None = None
    outcome: OutcomeRecipe = field(default_factory=OutcomeRecipe)

    def restricted_to(self, features: Sequence[Feature], numbers: Sequence[str] = ()) -> Self:
        """With only these features and further numbers, and the codes of only the levels that they name."""
        columns = {}
        for feature in (*features, *map(Feature, numbers)):
            if reading := self.columns.get(feature.name):
                codes = {code: level for code, level in reading.codes.items() if level in feature.levels}
                columns[feature.name] = replace(reading, codes=codes)
        return replace(self, columns=columns)
