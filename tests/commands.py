"""The `holdsup` command as a process, and a study that is as small as a real audit can be."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

from holdsup.tasks.servers.child import alive, end

BIN = Path(sys.executable).parent
SMALL = {
    "target": "y",
    "only": ["interactions"],
    "effort": "quick",
    "learners": [{"family": "lightgbm"}],
    "interactions": {"null_draws": 20, "bootstraps": 2},
}


def small_table(seed=0, *, planted=0.0, rows=600):
    """a × b is real. `planted` is the size of c × d."""
    random = np.random.default_rng(seed)
    a, b, c, d, noise = random.normal(size=(5, rows))
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": a + c + a * b + planted * c * d + noise})


def write_study(folder, stem="study", /, **settings):
    small_table().to_csv(folder / "table.csv", index=False)
    path = folder / f"{stem}.yaml"
    path.write_text(yaml.safe_dump({**SMALL, "data": str(folder / "table.csv"), **settings}))
    return path


def findings_in(out):
    return json.loads((out / "findings.json").read_text())


class Running:
    """A process whose output goes to a file, and whose descendants and their commands are remembered."""

    def __init__(self, command, folder, environment):
        self.log = folder / f"output-{time.monotonic_ns()}.txt"
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [str(part) for part in command],
                cwd=folder,
                env={**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # A shell's background job ignores Ctrl-C, and its children would inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.family = set()
        self.started = set()

    @property
    def output(self):
        return self.log.read_text()

    def note_family(self):
        if self.process.poll() is None:
            for child in self.process.children(recursive=True):
                self.family.add(child)
                with suppress(psutil.Error):
                    self.started.add(" ".join(child.cmdline()))

    def wait_for(self, condition, pause=0.3):
        def met():
            assert self.process.poll() is None, self.output
            return condition()

        return eventually(met, pause=pause)

    def send(self, number):
        self.note_family()
        self.process.send_signal(number)

    def finish(self):
        eventually(lambda: self.note_family() or self.process.poll() is not None)
        return self.process.returncode

    def survivors(self):
        return [process for process in self.family if alive(process)]


@contextmanager
def started(*command, folder, **environment):
    running = Running(command, folder, {name: str(value) for name, value in environment.items()})
    try:
        yield running
    finally:
        running.note_family()
        end([process for process in (running.process, *running.family) if alive(process)])
        running.process.wait()


def holdsup(*arguments, folder, **environment):
    return started(BIN / "holdsup", *arguments, folder=folder, **environment)


def eventually(condition, seconds=600, pause=0.3):
    """The condition's first true value. The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def ask(api, path, body=None, auth=None):
    """POST to a Prefect server."""
    import httpx

    credentials = auth and tuple(auth.split(":", 1))
    return (
        httpx.post(f"{api}/{path}", json=body or {}, auth=credentials, timeout=60).raise_for_status().json()
    )
