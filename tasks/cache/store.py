"""Objects by digest, in a folder or at an fsspec URL. Samples and fitted models travel as Handles.

A file is a checksum, then the Handles that its value refers to, then the value. One that is cut short,
damaged, or refers to such a file counts as absent.
"""

import hashlib
import io
import os
import pickle
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import fsspec
from fsspec.implementations.local import LocalFileSystem

from ...kernels.errors import InputError
from ..faults import Fault
from ..home import folder
from ..scoping import scoped
from .digest import code_digest, digest

SUFFIX = ".holdsup"
_MEMO_BYTES = 2**31
_LARGE_BYTES = 2**26
_CHECKSUM_BYTES = 32

_storage: ContextVar[str | None] = ContextVar("storage", default=None)
_memo: OrderedDict[str, tuple[Any, int]] = OrderedDict()
_memo_lock = threading.RLock()


@dataclass(frozen=True)
class Handle:
    """A stored object. Two handles are equal when the content is, wherever it lies."""

    digest: str
    where: str = field(compare=False)

    def __digest__(self) -> str:
        return self.digest


def storage() -> str:
    """Where this run keeps objects and results."""
    return _storage.get() or str(folder("cache"))


def local_path(where: str) -> Path | None:
    """The folder that a storage is, unless it is remote."""
    filesystem, path = fsspec.url_to_fs(where)
    return Path(path) if isinstance(filesystem, LocalFileSystem) else None


def check_storage(where: str | None) -> None:
    try:
        root = local_path(where) if where else None
    except (ImportError, ValueError) as error:
        raise InputError(f"`storage` cannot be used: {error}. Mend the URL or install its package.") from None
    if root is not None and root.is_file():
        raise InputError(f"`storage` is the file {root}. Name a folder.")


def stored_at(where: str | None) -> AbstractContextManager[object]:
    return scoped(_storage, where and str(local_path(where) or where))


def put(value: Any, *, shared: bool = False) -> Handle:
    """Store a value as it is now. One that is `shared` never changes, and `load` gives it with no copy."""
    handle = Handle(digest([code_digest(), value]), storage())
    if not _is_whole(handle):
        write(handle, value)
    return share(handle, value) if shared else handle


def share(handle: Handle, value: Any) -> Handle:
    """Have `load` give this very object for a handle that has been written."""
    filesystem, path = _locate(handle)
    with _memo_lock:
        _memo.setdefault(handle.digest, (value, filesystem.size(path)))
        _memo.move_to_end(handle.digest)
        # The two latest always stay, or a large table and its model would evict each other.
        while len(_memo) > 2 and sum(size for _, size in _memo.values()) > _MEMO_BYTES:
            _memo.popitem(last=False)
    return handle


def load(handle: Handle) -> Any:
    """The value, read once a process and shared between its tasks, which must not change it."""
    with _memo_lock:
        if handle.digest not in _memo:
            whole, value = read(handle)
            if not whole:
                raise Fault(f"A file of this run has gone from the cache at {handle.where}. Run it again.")
            share(handle, value)
        _memo.move_to_end(handle.digest)
        return _memo[handle.digest][0]


def read(handle: Handle) -> tuple[bool, Any]:
    """(whether it is there and whole, the value)."""
    with _opened(handle) as file:
        return (False, None) if file is None else (True, pickle.load(file))


def write(handle: Handle, value: Any) -> None:
    pickled = _Pieces()
    pickler = _Pickler(pickled)
    pickler.dump(value)
    pieces, checksum = [pickle.dumps(pickler.handles), *pickled], hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)

    filesystem, path = _locate(handle)
    local = isinstance(filesystem, LocalFileSystem)
    filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
    # An object store publishes a file only when it is whole. A folder needs a rename.
    partial = f"{path}.{uuid4().hex}{SUFFIX}" if local else path
    try:
        with filesystem.open(partial, "wb") as file:
            for piece in (checksum.digest(), *pieces):
                file.write(piece)
        if local:
            os.replace(partial, path)
    finally:
        if local:
            Path(partial).unlink(missing_ok=True)


class _Pieces(list[bytes | memoryview]):
    """A pickle in memory. Its large arrays are views, and not copies."""

    def write(self, piece: Any) -> None:
        self.append(piece.raw() if isinstance(piece, pickle.PickleBuffer) else bytes(piece))


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: _Pieces) -> None:
        super().__init__(file, protocol=5)
        self.handles: list[Handle] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Handle):
            self.handles.append(obj)
        return super().reducer_override(obj)


def _locate(handle: Handle) -> tuple[Any, str]:
    filesystem, root = fsspec.url_to_fs(handle.where)
    return filesystem, f"{root.rstrip('/')}/{handle.digest}{SUFFIX}"


def _is_whole(handle: Handle) -> bool:
    """A large file whose value this process holds is not read again."""
    filesystem, path = _locate(handle)
    if (size := _memo.get(handle.digest, (None, 0))[1]) > _LARGE_BYTES and filesystem.exists(path):
        return filesystem.size(path) == size
    with _opened(handle) as file:
        return file is not None


@contextmanager
def _opened(handle: Handle) -> Iterator[Any | None]:
    """The file, at the start of its value."""
    filesystem, path = _locate(handle)
    local = isinstance(filesystem, LocalFileSystem)
    try:
        file = filesystem.open(path, "rb") if local else io.BytesIO(filesystem.cat_file(path))
    except FileNotFoundError:
        yield None
        return
    with file:
        stated, checksum = file.read(_CHECKSUM_BYTES), hashlib.sha256()
        while piece := file.read(2**20):
            checksum.update(piece)
        whole = stated == checksum.digest()
        if whole and local:
            with suppress(OSError):  # The size cap removes what was used longest ago.
                os.utime(path)
        file.seek(_CHECKSUM_BYTES)
        yield file if whole and all(map(_is_whole, set(pickle.load(file)))) else None
