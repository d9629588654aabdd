"""An audit's ties to Prefect and MLflow."""

from typing import Any


def current_session() -> Any:
    return None
