"""The cache's size cap, and clearing it. Nothing is removed that a running audit has used."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import fsspec
from filelock import FileLock, Timeout

from ...kernels.errors import InputError
from .store import SUFFIX, local_path

DEFAULT_GB = 10.0
# The storage may be a folder that holds other things too.
_OURS = re.compile(rf"[0-9a-f]{{64}}({re.escape(SUFFIX)}\.[0-9a-f]{{32}})?{re.escape(SUFFIX)}")


def cap() -> float:
    """In bytes."""
    text = os.environ.get("HOLDSUP_CACHE_GB") or str(DEFAULT_GB)
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise InputError(f"HOLDSUP_CACHE_GB is {text!r}. Set it to a number of gigabytes, such as 10.")
    return float(text) * 1e9


def files(where: str) -> dict[str, int]:
    """The size of each cached file, by its path."""
    filesystem, root = fsspec.url_to_fs(where)
    listed = filesystem.ls(root, detail=True) if filesystem.exists(root) else []
    return {file["name"]: file["size"] for file in listed if _OURS.fullmatch(file["name"].rpartition("/")[2])}


def shrink(where: str, limit: float) -> int:
    """Remove the files used longest ago until the rest fit. Returns the bytes freed."""
    filesystem, _ = fsspec.url_to_fs(where)
    sizes = files(where)
    excess, freed = sum(sizes.values()) - limit, 0
    if excess <= 0 and limit > 0:
        return 0
    used = {}
    for path in sizes:
        with suppress(FileNotFoundError):
            used[path] = filesystem.modified(path).timestamp()
    in_use_since = _first_running(where)
    for path in sorted(used, key=used.__getitem__):
        if used[path] >= in_use_since or (freed >= excess and limit > 0):
            break
        with suppress(FileNotFoundError):
            filesystem.rm_file(path)
            freed += sizes[path]
    return freed


@contextmanager
def in_use(where: str) -> Iterator[None]:
    """Shield a run's files while it lasts, then apply the cap. Only a folder can show who is running."""
    root = local_path(where)
    if root is None:
        yield
        return
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    lease = root / f"holdsup-{time.time():.0f}-{uuid4().hex}.lock"
    try:
        with FileLock(lease):
            yield
    finally:
        lease.unlink(missing_ok=True)
        shrink(where, cap())


def _first_running(where: str) -> float:
    """When the oldest audit that still holds its lease began."""
    root = local_path(where)
    leases: list[Path] = [] if root is None else list(root.glob("holdsup-[0-9]*-*.lock"))
    starts = []
    for lease in leases:
        start = float(lease.name.split("-")[1]) - 2  # File times are coarser than the clock.
        try:
            with FileLock(lease, timeout=0):
                pass
        except Timeout:
            starts.append(start)
        else:
            if start < time.time() - 60:
                lease.unlink(missing_ok=True)
    return min(starts, default=float("inf"))
