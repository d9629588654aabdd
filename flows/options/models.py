"""Settings of the `models` stage."""

from . import Options


class ModelsOptions(Options):
    pass
