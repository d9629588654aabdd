"""The output folder. Files appear together or not at all, and only a study's own are ever removed."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...kernels.errors import InputError
from ..home import folder

_MANIFEST = ".holdsup-files.json"
_STAGING = ".holdsup-staging"
_EARLIER = "earlier"
_RECORDS = ("findings.json", "validation.json")
# Runs that agree in these are of one study.
_IDENTITY = (
    "kind",
    "by",
    "rival",
    "name",
    "data",
    "query",
    "database",
    "target",
    "event",
    "order",
    "positive",
)


def folder_name(study: str) -> str:
    return re.sub(r"[^\w .-]+|^\.+", "_", study)


def check_folder(out: Path) -> None:
    nearest = next(path for path in (out, *out.parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise InputError(f"The outputs cannot go in {out}, since {nearest} is a file. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"The outputs cannot go in {out}: {nearest} is not writable. Choose another --out.")


def publish(out: Path, files: Mapping[str, bytes]) -> Path | None:
    """Write everything aside, then rename it into place in the order given. A failure undoes the renames.

    Files that this run does not supersede move to a folder below `earlier`, which is returned.
    """
    for name in files:
        if not _inside(name):
            raise ValueError(f"{name!r} is no path below the output folder")
    manifest = {name: sha256(content).hexdigest() for name, content in files.items()}
    files = {_MANIFEST: json.dumps(manifest, indent=1).encode(), **files}
    staging = out / _STAGING
    with FileLock(folder("locks") / sha256(os.fsencode(out.resolve())).hexdigest()):
        shutil.rmtree(staging, ignore_errors=True)
        try:
            untouched = _untouched(out)
            aside, kept = _to_keep(out, files, untouched)
            files = {f"{aside}/{name}": (out / name).read_bytes() for name in kept} | files
            for name, content in files.items():
                _write(staging / "new" / name, content)
            stale = [name for name in dict.fromkeys([*untouched, *kept]) if name not in files]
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
    return out / aside if kept else None


def _to_keep(out: Path, files: Mapping[str, bytes], untouched: list[str]) -> tuple[str, list[str]]:
    """A new folder below `out`, and the files that would be lost unless they moved there."""
    old = _document(next(((out / name).read_bytes() for name in _RECORDS if (out / name).is_file()), b""))
    new = _document(next((files[name] for name in _RECORDS if name in files), b""))
    present = [name for name in files if (out / name).is_file()]
    changed = [name for name in present if (out / name).read_bytes() != files[name]]
    if _MANIFEST in changed and not (old and new and _supersedes(new, old)):
        listed = [name for name in _manifest(out) if (out / name).is_file()]
        kept = list(dict.fromkeys([*listed, *changed]))
    else:
        kept = [name for name in changed if name not in (*untouched, _MANIFEST)]
    stem = f"{_EARLIER}/{folder_name(str(old.get('study', {}).get('name') or 'run'))[:60]}"
    names = (f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if not (out / name).exists()), kept


def _document(content: bytes) -> dict[str, Any]:
    """The record of an audit or a validation, or nothing if it is some other file."""
    try:
        document = json.loads(content)
    except ValueError:
        return {}
    return document if isinstance(document, dict) and {"study", "data", "run"} <= document.keys() else {}


def _supersedes(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Whether the new run is of the same study, and did all that the old one did."""
    if any(new["study"].get(name) != old["study"].get(name) for name in _IDENTITY):
        return False
    # A DataFrame has no path to be known by.
    nameless = not (new["study"].get("data") or new["study"].get("query"))
    if nameless and new["data"]["digest"] != old["data"]["digest"]:
        return False
    return _finished(old) <= _finished(new)


def _finished(document: dict[str, Any]) -> set[str]:
    ran = {stage["name"] for stage in document.get("stages", []) if not stage["skipped"]}
    return ran - {"prepare", "change", *document["run"].get("failures", ())}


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


def _manifest(out: Path) -> dict[str, str]:
    """The checksum of each file that the last run wrote."""
    try:
        manifest = json.loads((out / _MANIFEST).read_text())
    except (FileNotFoundError, ValueError):
        return {}
    return {name: checksum for name, checksum in manifest.items() if _inside(name)}


def _untouched(out: Path) -> list[str]:
    """The last run's files that are still as it wrote them."""
    return [
        name
        for name, checksum in _manifest(out).items()
        if (out / name).is_file() and sha256((out / name).read_bytes()).hexdigest() == checksum
    ]


def _inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
