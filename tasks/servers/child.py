"""Helper processes that end with their owner, even if it is killed outright.

`python -m holdsup.tasks.servers.child OWNER MODULE ARGUMENTS` runs a module beside a thread that watches the
owner.
"""

import atexit
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ..faults import Fault
from ..guest import NO_TELEMETRY, past_the_proxy
from ..home import folder

_GRACE_SECONDS = 8
_START_SECONDS = 600


class Child:
    """Its output goes to `logs/<name>.log` in the home."""

    def __init__(
        self,
        name: str,
        command: list[str],
        environment: Mapping[str, str],
        *,
        cwd: Path | None = None,
        owner: int | None = None,
    ) -> None:
        self.name = name
        self.log = folder("logs") / f"{name}.log"
        long = self.log.exists() and self.log.stat().st_size > 2**22
        with self.log.open("wb" if long else "ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(owner or os.getpid()), *command],
                env={**environment, **NO_TELEMETRY, **past_the_proxy()},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C must reach the owner first, which has states to record before a server goes.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        if owner is None:
            atexit.register(self.stop)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def check(self) -> None:
        if not self.running:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Fault(f"The {self.name} process stopped. Its log, {self.log}, ends: {last[:300]}")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise Fault(f"The {self.name} process did not start in {_START_SECONDS} s. See {self.log}.")
            time.sleep(0.1)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if self.running:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
            self.process.kill()
            self.process.wait()
            end(family)


def alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end(processes: list[psutil.Process]) -> None:
    """Ask the processes to stop, and kill those that do not."""
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)


def free_port(port: int = 0) -> int:
    """A loopback port that nothing listens on. Raises OSError if the one asked for is taken."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        return probe.getsockname()[1]


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM run the clean-up that Ctrl-C does, unless the program has its own handler."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _follow(owner: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(owner)
        while alive(process):
            time.sleep(0.25)
    end(psutil.Process().children(recursive=True))
    end([psutil.Process()])


if __name__ == "__main__":
    threading.Thread(target=_follow, args=(int(sys.argv[1]),), daemon=True).start()
    sys.argv = sys.argv[2:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
