"""How the audit read each column, as plain data that a saved model replays."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The reading of each column."""
