"""Settings of the whole process, which several threads may need at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps

Setting = Callable[[], AbstractContextManager[None]]


def shared(setting: Setting) -> Setting:
    """Make a context manager that its first user enters and its last user leaves."""
    lock, held, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    @wraps(setting)
    def use() -> Iterator[None]:
        nonlocal users
        with lock:
            if users == 0:
                held.enter_context(setting())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if users == 0:
                    held.close()

    return use
