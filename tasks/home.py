"""Where state lives."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


def home() -> Path:
    return (
        Path(os.environ.get("HOLDSUP_HOME") or platformdirs.user_data_dir("holdsup")).expanduser().absolute()
    )


def folder(name: str = "") -> Path:
    """A folder of the home, made if need be. The cache holds the user's rows, so others may not enter.

    A home that was there already may hold other things, so it keeps its mode.
    """
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    (home() / name).mkdir(mode=0o700, exist_ok=True)
    if name and (home() / name).stat().st_mode & 0o077:
        with suppress(PermissionError):  # It is another user's, who shares it.
            (home() / name).chmod(0o700)
    return home() / name


@contextmanager
def migrating(database: Path) -> Iterator[None]:
    """One process at a time sets up a SQLite file. If its creation was cut short, it begins afresh."""
    from filelock import FileLock

    unfinished = database.with_suffix(".unfinished")
    with FileLock(database.with_suffix(".lock")):
        if unfinished.exists():
            for suffix in ("", "-journal", "-shm", "-wal"):
                Path(f"{database}{suffix}").unlink(missing_ok=True)
        if not database.exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


def secret(name: str) -> str:
    """A random word that this home keeps, in a file of that name which only its owner can read."""
    from filelock import FileLock

    path = folder() / name
    with FileLock(folder("locks") / name):
        path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_hex(16))
        return path.read_text().strip()
