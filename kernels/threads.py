"""One thread for a task or a public kernel.

Sums split over threads round differently, and findings must not follow the cores. NumPy and SciPy also
each have a pool of threads, and on many small products the two starve each other.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_blas_limit = ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one limit for the process, which the last user lifts. OpenMP has one for each thread."""
    global _users
    import_module("scipy.linalg")  # It brings a BLAS of its own, which must be loaded to be limited.
    with _lock:
        libraries = _libraries(len(sys.modules))
        if _users == 0:
            _blas_limit.enter_context(libraries.select(user_api="blas").limit(limits=1))
        _users += 1
    try:
        with libraries.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _blas_limit.close()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search is slow, so it is repeated only after an import."""
    return ThreadpoolController()
