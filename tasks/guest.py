"""The environment and the logging that holdsup's work needs, held only for as long as the work lasts."""

import atexit
import gc
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from urllib.request import getproxies

from ..kernels.sharing import shared
from .home import home

# The libraries read these at each use.
_NO_CLIENT_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_CLIENT_DEFAULTS = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own defaults wait minutes for a server that is not there.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
# Prefect keeps what it reads on import, so the last two are only for processes that are holdsup's own.
NO_TELEMETRY = _NO_CLIENT_TELEMETRY | {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
_NOISY = ("prefect", "mlflow", "alembic", "httpx")


def past_the_proxy() -> dict[str, str]:
    """Variables that keep calls to loopback, which carry a password, from going to a proxy."""
    proxies = getproxies()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    hosts = dict.fromkeys(filter(None, [*exempt.split(","), "127.0.0.1", "localhost"]))
    return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(hosts))


@shared
@contextmanager
def borrowed_environment() -> Iterator[None]:
    """No telemetry, no proxy for loopback, and no long wait for MLflow."""
    with _variables(_unless_set(_CLIENT_DEFAULTS) | _NO_CLIENT_TELEMETRY | past_the_proxy()):
        yield


@shared
@contextmanager
def no_full_collections() -> Iterator[None]:
    """Each would stop every thread for half a second, to walk the libraries' objects, which all stay."""
    before = gc.get_threshold()
    gc.set_threshold(before[0], before[1], 2**30)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def process_variables() -> dict[str, str]:
    """For a process that runs nothing but holdsup. Logs stay off its terminal, and reach Prefect's UI."""
    defaults = {
        "PREFECT_HOME": str(home() / "prefect"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    }
    return _unless_set(defaults) | NO_TELEMETRY


@contextmanager
def own_process() -> Iterator[None]:
    atexit.register(gc.freeze)  # Python would walk them all several times more on its way out.
    with _variables(process_variables()), borrowed_environment(), no_full_collections():
        yield


def _unless_set(defaults: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in defaults.items() if name not in os.environ}


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@shared
@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Load Prefect and MLflow, and keep their chatter from the terminal and from the program's own logs."""
    with borrowed_environment(), ExitStack() as stack:
        _load()
        for logger in map(logging.getLogger, _NOISY):
            stack.callback(_restore, logger, _state(logger))
            logger.handlers, logger.propagate = [logging.NullHandler()], False
        # With no handler at all, Python prints every library's warnings.
        logging.root.addHandler(sink := logging.NullHandler())
        stack.callback(logging.root.removeHandler, sink)
        yield


def _load() -> None:
    """On import Prefect closes every handler and takes the root logger, and both reset other loggers."""
    named = [
        logger for logger in logging.root.manager.loggerDict.values() if isinstance(logger, logging.Logger)
    ]
    theirs = {
        logger: _state(logger)
        for logger in (logging.root, *named)
        if logger.name.partition(".")[0] not in ("prefect", "mlflow")
    }
    # `dictConfig` closes the handlers in this list, and the standard library has no public way to spare one.
    registry: Any = logging
    handlers, by_name = registry._handlerList[:], dict(registry._handlers)
    registry._handlerList.clear()
    try:
        import_module("mlflow")
        import_module("prefect").get_client  # noqa: B018  (Prefect loads on first use)
    finally:
        registry._handlerList[:0] = handlers
        registry._handlers.update(by_name)
        # The program's own flows still get the console that Prefect gave them.
        for handler in logging.root.handlers:
            if handler not in theirs[logging.root]["handlers"]:
                logging.getLogger("prefect").addHandler(handler)
        for logger, state in theirs.items():
            _restore(logger, state)


def _state(logger: logging.Logger) -> dict[str, Any]:
    plain = {name: getattr(logger, name) for name in ("level", "propagate", "disabled")}
    return plain | {"handlers": logger.handlers[:]}


def _restore(logger: logging.Logger, state: dict[str, Any]) -> None:
    vars(logger).update(state)
    logger.setLevel(state["level"])  # Loggers remember which levels are on.
