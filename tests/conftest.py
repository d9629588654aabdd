"""Every test process gets a scratch home, and no address of a real Prefect or MLflow."""

import os
import shutil
import tempfile

import pytest

for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_", "HOLDSUP_"))]:
    del os.environ[name]
HOME = os.environ["HOLDSUP_HOME"] = tempfile.mkdtemp(prefix="holdsup-tests-")

import holdsup.tasks  # noqa: E402, F401  (turns telemetry off, and must see the scratch home)


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)
