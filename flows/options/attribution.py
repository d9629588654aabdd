"""Settings of the `attribution` stage."""

from pydantic import Field

from . import Options


class AttributionOptions(Options):
    groups: dict[str, list[str]] = Field(default_factory=dict)
    """Each group's features; any other feature is a group alone. By default, clusters of correlated ones."""
    correlation: float = Field(default=0.6, gt=0, le=1)
    """The least average association within a default cluster."""
