"""Tables as users have them, read into typed columns. Nothing here imports Prefect or a learner."""

from .reading import Source, read_new_rows, read_table

__all__ = ["Source", "read_new_rows", "read_table"]
