"""Settings of the `representations` stage."""

from . import Options


class RepresentationsOptions(Options):
    pass
