"""Units of work, and the plumbing that runs, caches and records them.

Prefect and MLflow read their settings when they are imported. Every module of holdsup that imports
either goes through this package first.
"""

from .home import set_environment

set_environment()
