"""Settings of the `bins` stage."""

from . import Options


class BinsOptions(Options):
    pass
