"""Errors on their way through Prefect, which logs and stores whatever a flow or a task raises.

Any library's message may quote a cell of the table. So Prefect sees only a stand-in that holds none, and
the error itself comes out again on the other side.
"""

import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..kernels.errors import InputError
from .faults import Fault
from .home import folder

R = TypeVar("R")


class Sealed(Exception):
    """Stands in for `error`, which is neither its cause nor its context. `trace` outlasts pickling."""

    error: Exception
    trace: str


def public_words(error: Exception) -> str:
    """What went wrong, with no cell: holdsup's own words, or else only the error's class."""
    if isinstance(error, InputError):
        return error.public
    return str(error) if isinstance(error, Fault) else f"an unexpected {type(error).__name__}"


def with_traceback(subject: str, error: Exception) -> str:
    """Save the traceback where only its owner can read it, and say so in a sentence fit for any log."""
    prefix = time.strftime("traceback-%Y%m%d-%H%M%S-")
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", suffix=".txt", prefix=prefix, dir=folder("logs"), delete=False
    ) as file:
        file.write("".join(traceback.format_exception(error)).encode(errors="backslashreplace").decode())
    words = " ".join(public_words(error).split()).rstrip(".")
    return f"{subject} failed ({words}), and its traceback is in {Path(file.name)}."


def sealing(work: Callable[[], R], words: Callable[[Exception], str] = public_words) -> R:
    """Do the work, and raise Sealed for any error."""
    try:
        return work()
    except Exception as error:
        sealed = Sealed(words(error))
        sealed.error, sealed.trace = error, "".join(traceback.format_exception(error))
    raise sealed


def unsealing(work: Callable[[], R]) -> R:
    """Do the work, and raise the error that any Sealed stands for."""
    try:
        return work()
    except Sealed as sealed:
        error = sealed.error
        if error.__traceback__ is None:  # It came from another process.
            error.add_note(sealed.trace)
    raise error
