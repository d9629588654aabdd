"""The error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the mend; it is never retried and exits with status 2.

    A message that quotes a cell is for the terminal alone. `public` says the same without the cell, and is
    all that a log, a state or a database may hold.
    """

    def __init__(self, message: str, public: str | None = None) -> None:
        super().__init__(message)
        self.public = message if public is None else public


def unknown_name(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a misspelt column, level or choice, with the nearest known one."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    near = get_close_matches(str(name).casefold(), choices, n=1)
    if near:
        return InputError(f"There is no {what} {str(name)!r}. Did you mean {choices[near[0]]!r}?")
    listed = ", ".join(repr(choice) for choice in list(choices.values())[:12])
    more = f" and {len(choices) - 12} more" if len(choices) > 12 else ""
    return InputError(f"There is no {what} {str(name)!r}. Choose from {listed}{more}.")


def quoting(cause: str, words: Exception | str) -> InputError:
    """With a library's own words. They may quote a cell, so only the cause is public."""
    return InputError(f"{cause}: {str(words).strip()}", public=f"{cause}.")
