"""Settings of the `mixture` stage."""

from . import Options


class MixtureOptions(Options):
    pass
