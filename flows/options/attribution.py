"""Settings of the `attribution` stage."""

from . import Options


class AttributionOptions(Options):
    pass
