"""A user's MLflow model. A plain booster is read as data. Loading any other runs the code logged with it."""

import sys
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import urlparse

import cloudpickle
import yaml

from ..kernels.errors import InputError
from .cache.digest import digest
from .guest import quiet_libraries
from .tracking.mlflow_store import open_client, tracking_uri

_BOOSTERS = ("xgboost", "lightgbm", "catboost")
# All that a scikit-learn wrapper of LightGBM holds beyond what skops itself trusts.
_TRUSTED = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
]

# By digest. A model may read its artifacts at any time, so its folder lasts as long as the process.
_loaded: dict[str, tuple[Any, tempfile.TemporaryDirectory[str]]] = {}
_loading = Lock()


@quiet_libraries()  # pyright: ignore[reportCallIssue]
def download(uri: str, folder: str) -> Path:
    """From the MLflow that the user has set, and else from holdsup's own."""
    import mlflow
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException

    try:
        if mlflow.is_tracking_uri_set() or urlparse(uri).scheme not in ("models", "runs"):
            return Path(download_artifacts(uri, dst_path=folder))
        client = open_client(tracking_uri())
        while urlparse(uri).scheme == "models":
            uri = _location(client, uri)
        return Path(download_artifacts(uri, dst_path=folder, tracking_uri=client.tracking_uri))
    except MlflowException as error:
        raise InputError(
            f"MLflow cannot find the model: {_cause(error.message)}. Check --model and MLFLOW_TRACKING_URI."
        ) from None


def _location(client: Any, uri: str) -> str:
    """MLflow's own download looks a name up at the global address, whatever address it is passed."""
    name, _, version = urlparse(uri).path.strip("/").partition("/")
    if "@" in name:
        name, _, alias = name.rpartition("@")
        version = client.get_model_version_by_alias(name, alias).version
    elif not version:
        return client.get_logged_model(name).artifact_location
    elif not version.isdigit():
        latest = client.get_registered_model(name).latest_versions
        staged = [int(v.version) for v in latest if version.lower() in ("latest", v.current_stage.lower())]
        if not staged:
            raise InputError(f"The MLflow model {name!r} has no version {version!r}. Check --model.")
        version = max(staged)
    return client.get_model_version_download_uri(name, str(version))


def opened(folder: Path) -> tuple[Any, dict[str, Any]]:
    """A booster's bytes or a fitted model, and the types of the columns in its signature."""
    if not (folder / "MLmodel").is_file():
        raise InputError("--model names a folder with no MLmodel file. Name the saved booster itself.")
    try:
        flavours = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]
        data = next((folder / flavours[name]["data"] for name in _BOOSTERS if name in flavours), None)
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError("The model's MLmodel file is damaged. Log the model again.") from None
    if data is not None and (content := _booster_bytes(data)) is not None:
        return content, {}
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    logged = _Logged({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})
    model, types = unwrapped(logged.pyfunc())
    return logged if isinstance(model, _Pyfunc) else model, types


def _booster_bytes(path: Path) -> bytes | None:
    """None if the file holds more than a booster."""
    if path.suffix == ".pkl":
        return None
    if path.suffix != ".skops":
        return path.read_bytes()
    import skops.io

    try:
        return skops.io.load(path, trusted=_TRUSTED).booster_.model_to_string().encode()
    except TypeError:
        return None


def unwrapped(model: Any) -> tuple[Any, dict[str, Any]]:
    """A loaded MLflow model as its library's own, whose probabilities `predict` hides, with its types."""
    if not any(kind.__name__ == "PyFuncModel" for kind in type(model).__mro__):
        return model, {}
    wrapped = _Pyfunc(model)
    native = any(name in model.metadata.flavors for name in ("sklearn", *_BOOSTERS))
    return model.get_raw_model() if native else wrapped, wrapped.types()


class _Predicting(ABC):
    """An MLflow model that takes a DataFrame, in the types of its signature."""

    @abstractmethod
    def pyfunc(self) -> Any: ...

    def types(self) -> dict[str, Any]:
        import pandas as pd

        schema = self.pyfunc().metadata.get_input_schema()
        if schema is None or schema.is_tensor_spec() or not schema.has_input_names():
            return {}
        text = pd.StringDtype(na_value=float("nan"))
        plain = [column for column in schema.inputs if hasattr(column.type, "to_pandas")]
        return {str(c.name): text if c.type.name == "string" else c.type.to_pandas() for c in plain}

    @property
    def feature_names_in_(self) -> list[str] | None:
        return list(self.types()) or None

    def predict(self, rows: Any) -> Any:
        schema = self.pyfunc().metadata.get_input_schema()
        if schema is not None and schema.is_tensor_spec() and not schema.has_input_names():
            return self.pyfunc().predict(rows.to_numpy(schema.numpy_types()[0]))
        types = {name: dtype for name, dtype in self.types().items() if name in rows}
        whole = {name: 0 for name, dtype in types.items() if dtype.kind in "iu"}
        return self.pyfunc().predict(rows.round(whole).astype(types))


@dataclass(frozen=True, eq=False)
class _Pyfunc(_Predicting):
    loaded: Any

    def pyfunc(self) -> Any:
        return self.loaded


@dataclass(frozen=True, eq=False)
class _Logged(_Predicting):
    """It travels as its files, since a loaded model may not pickle, and is loaded once a process."""

    files: dict[str, bytes]

    @cached_property
    def _key(self) -> str:
        return digest(self.files)

    def pyfunc(self) -> Any:
        with _loading:
            if self._key not in _loaded:
                with quiet_libraries():
                    _loaded[self._key] = _load(self.files)
            return _loaded[self._key][0]


def _load(files: dict[str, bytes]) -> tuple[Any, tempfile.TemporaryDirectory[str]]:
    import mlflow.pyfunc

    folder = tempfile.TemporaryDirectory(prefix="holdsup-model-")
    for name, content in files.items():
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    try:
        model = mlflow.pyfunc.load_model(folder.name)
    except Exception as error:
        folder.cleanup()
        raise InputError(
            f"MLflow cannot load the model: {_cause(str(error))}. If it needs other packages, install those "
            "in its requirements.txt."
        ) from error
    # A worker on another machine could not import the code that was logged with the model.
    for module in list(sys.modules.values()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder.name):
            cloudpickle.register_pickle_by_value(module)
    return model, folder


def _cause(message: str) -> str:
    return message.strip().partition("\n")[0].rstrip(".")
