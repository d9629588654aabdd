"""Tables as users have them, read into typed columns. Nothing here imports Prefect or a learner."""

from .files import Source
from .reading import read_table

__all__ = ["Source", "read_table"]
