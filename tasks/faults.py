"""Failures of the machine or of a service, as opposed to bad input."""

import errno
import re


class Fault(RuntimeError):
    """The message says what failed, what was kept and what to do. It exits with status 1."""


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
