"""Settings of the `regions` stage."""

from . import Options


class RegionsOptions(Options):
    pass
