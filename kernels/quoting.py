"""A library's own words in an error."""

from .errors import InputError


def quoting(cause: str, words: Exception | str) -> InputError:
    """The words may quote a cell, so only the cause is public."""
    return InputError(f"{cause}: {str(words).strip()}", public=f"{cause}.")
