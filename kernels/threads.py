"""One thread for a task or a public kernel.

Sums split over threads round differently, and findings must not follow the cores. NumPy and SciPy also
each have a pool of threads, and on many small products the two starve each other.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

from .sharing import shared


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the process, which the last user lifts. OpenMP has one for each thread."""
    import_module("scipy.linalg")  # It brings a BLAS of its own, which must be loaded to be limited.
    with (
        _one_blas_thread(),
        unlogged(),
        _libraries(len(sys.modules)).select(user_api="openmp").limit(limits=1),
    ):
        yield


@shared
@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with _libraries(len(sys.modules)).select(user_api="blas").limit(limits=1):
        yield


@shared
@contextmanager
def unlogged() -> Iterator[None]:
    """Pause `mlflow.autolog()`, if the program uses it, which would record each inner fit as a run."""
    pause = getattr(sys.modules.get("mlflow.utils.autologging_utils"), "disable_autologging", nullcontext)
    with pause():
        yield


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search is slow, so it is repeated only after an import."""
    return ThreadpoolController()
