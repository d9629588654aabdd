"""The output folder. Files appear together or not at all, and only holdsup's own are ever removed."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from ..kernels.errors import InputError
from .home import folder

_MANIFEST = ".holdsup-files.json"
_STAGING = ".holdsup-staging"


def check_folder(out: Path) -> None:
    nearest = next(path for path in (out, *out.parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise InputError(f"The outputs cannot go in {out}, since {nearest} is a file. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"The outputs cannot go in {out}: {nearest} is not writable. Choose another --out.")


def publish(out: Path, files: Mapping[str, bytes]) -> None:
    """Write everything aside, then rename it into place in the order given. A failure undoes the renames."""
    for name in files:
        if not _inside(name):
            raise ValueError(f"{name!r} is no path below the output folder")
    manifest = {name: sha256(content).hexdigest() for name, content in files.items()}
    files = {_MANIFEST: json.dumps(manifest, indent=1).encode(), **files}
    staging = out / _STAGING
    with FileLock(folder("locks") / sha256(os.fsencode(out.resolve())).hexdigest()):
        shutil.rmtree(staging, ignore_errors=True)
        try:
            for name, content in files.items():
                _write(staging / "new" / name, content)
            stale = [name for name in _untouched(out) if name not in files]
            for name in [*stale, *files]:
                if (out / name).is_dir():
                    raise InputError(f"{out / name} is a folder, where an output goes. Choose another --out.")
                if (out / name).exists():
                    _write(staging / "old" / name, (out / name).read_bytes())
            _swap(out, staging, [*stale, *files])
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        for name in stale:
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # It still holds something.
                    (out / parent).rmdir()


def _swap(out: Path, staging: Path, names: list[str]) -> None:
    begun = []
    try:
        for name in names:
            begun.append(name)
            _move(staging / "new" / name, out / name)
    except BaseException:
        for name in begun:
            with suppress(OSError):
                _move(staging / "old" / name, out / name)
        raise


def _move(source: Path, target: Path) -> None:
    """Make the target what the source is, absent included."""
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)
    else:
        target.unlink(missing_ok=True)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _untouched(out: Path) -> list[str]:
    """The last run's files that are still as it wrote them."""
    try:
        manifest = json.loads((out / _MANIFEST).read_text())
    except (FileNotFoundError, ValueError):
        return []
    present = [name for name in manifest if _inside(name) and (out / name).is_file()]
    return [name for name in present if sha256((out / name).read_bytes()).hexdigest() == manifest[name]]


def _inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
