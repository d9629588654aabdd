"""The bytes of the model that a study names: a file, or the booster inside an MLflow model."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import yaml

from ..kernels.errors import InputError
from .mlflow_store import open_client, tracking_uri

_FLAVOURS = ("xgboost", "lightgbm", "catboost")
# All that a scikit-learn wrapper of LightGBM holds beyond what skops itself trusts.
_TRUSTED = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
]

_pinned: ContextVar[Callable[[str], bytes]] = ContextVar("pinned")


@contextmanager
def one_model() -> Iterator[None]:
    """A path or an alias may come to mean another model. Within the block it keeps its first meaning."""
    token = _pinned.set(cache(_read))
    try:
        yield
    finally:
        _pinned.reset(token)


def model_bytes(place: str) -> bytes:
    return _pinned.get(_read)(place)


def _read(place: str) -> bytes:
    path = Path(place).expanduser()
    try:
        if ":/" in place and not path.drive:
            with tempfile.TemporaryDirectory() as folder:
                return _in_folder(_download(place, folder))
        return _in_folder(path) if path.is_dir() else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {place}: {error.strerror}. Check --model.") from None


def _download(uri: str, folder: str) -> Path:
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException
    from mlflow.tracking._tracking_service.utils import _use_tracking_uri

    store = open_client(tracking_uri()).tracking_uri
    try:
        # MLflow looks a model's name up at its global address, whatever address it is passed.
        # Putting that address back would unset MLFLOW_TRACKING_URI, which needs no help anyway.
        with nullcontext() if os.environ.get("MLFLOW_TRACKING_URI") else _use_tracking_uri(store):
            return Path(download_artifacts(uri, dst_path=folder))
    except MlflowException as error:
        cause = error.message.strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"MLflow cannot find the model: {cause}. Check --model and MLFLOW_TRACKING_URI."
        ) from None


def _in_folder(folder: Path) -> bytes:
    """MLflow's own loaders would import the code that was logged with the model, so they are not used."""
    if folder.is_file():
        return folder.read_bytes()
    if not (folder / "MLmodel").is_file():
        raise InputError("--model names a folder with no MLmodel file. Name the saved booster itself.")
    flavours = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]
    flavour = next((flavours[name] for name in _FLAVOURS if name in flavours), None)
    if flavour is None:
        raise InputError(
            "The MLflow model is no booster. Log it with mlflow.xgboost, mlflow.lightgbm or mlflow.catboost."
        )
    path = folder / flavour["data"]
    if path.suffix != ".skops":
        return path.read_bytes()
    import skops.io

    try:
        return skops.io.load(path, trusted=_TRUSTED).booster_.model_to_string().encode()
    except TypeError as error:
        raise InputError(
            f"The MLflow model holds more than a booster. Log its booster_ alone. {error}"
        ) from None
