import tempfile

from holdsup.kernels.compiling import njit


def double(x):
    return 2 * x


def test_code_is_cached_where_it_can_be_and_runs_where_it_cannot(monkeypatch):
    def read_only(**_):
        raise PermissionError

    assert njit(nogil=True)(double).stats.cache_path
    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)  # How numba tries a folder.
    uncached = njit(nogil=True)(double)
    assert (uncached(2), uncached.stats.cache_path) == (4, None)
