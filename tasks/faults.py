"""Failures of the machine or of a service, as opposed to bad input."""

import errno
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# With less than this, a server's database fails to write, and its client sees only a server error.
_NO_ROOM_BYTES = 2**20


class Fault(RuntimeError):
    """The message says what failed, what was kept and what to do. It exits with status 1."""


class IncompleteAudit(RuntimeWarning):
    """An audit was written and returned, but one of its stages failed."""


def disk_is_full(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, is a write that found no room."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        # SQLite has its own words, and MLflow passes on only the words.
        if re.search("database or disk is full|No space left on device", str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


@contextmanager
def naming_a_full_disk(*places: Path) -> Iterator[None]:
    """Turn whatever a full disk causes into a Fault that says so. `places` are where the work writes."""
    try:
        yield
    except Exception as error:
        full = [place for place in dict.fromkeys(places) if _room(place) < _NO_ROOM_BYTES]
        if not (full or disk_is_full(error)):
            raise
        where = " or ".join(map(str, full or dict.fromkeys(places)))
        raise Fault(
            f"The disk is full, at {where}. The tasks that finished are cached, and no earlier result was "
            "damaged. Free some space and run the same command again."
        ) from error


def _room(place: Path) -> int:
    return shutil.disk_usage(next(path for path in (place, *place.parents) if path.exists())).free
