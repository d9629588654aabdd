"""Settings of the `recommend` stage."""

from . import Options


class RecommendOptions(Options):
    pass
