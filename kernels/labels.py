"""The text of a level or of a target's label."""

from decimal import Decimal
from typing import Any

import numpy as np

FEWEST_NAMED = 5
"""No output names or describes a set of fewer rows, which could point to a person."""


def level_name(value: Any) -> str:
    """A level's text. 2 and 2.0 are one level, since one missing cell turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return format(value.to_integral_value() if value == value.to_integral_value() else value, "f")
    return str(value)
