"""Settings of the `seeds` stage."""

from . import Options


class SeedsOptions(Options):
    pass
