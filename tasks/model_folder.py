"""The readable model as a folder: `model.json`, and what makes that folder an MLflow pyfunc model."""

import platform
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from ..kernels.errors import InputError
from ..kernels.readable.model import ReadableModel
from .tables import Source, read_new_rows
from .tables.recipe import Recipe

FOLDER = "model"
FILE = "model.json"


def model_files(model: ReadableModel, recipe: Recipe) -> dict[str, bytes]:
    """By their path below the output folder. There is no input example, which would be a user's row."""
    saved, python = model.to_json(), platform.python_version()
    environments = {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}
    flavour = {"loader_module": __name__, "data": FILE, "env": environments, "python_version": python}
    description = {
        "artifact_path": FOLDER,
        "flavors": {"python_function": flavour},
        "mlflow_version": metadata.version("mlflow"),
        "model_uuid": sha256(saved.encode()).hexdigest()[:32],
        "signature": _signature(model),
    }
    # holdsup is on no package index, so naming it here would install a stranger's package of that name.
    needs = [f"mlflow=={metadata.version('mlflow')}"]
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    conda = {"name": "holdsup", "dependencies": [f"python={python}", "pip", {"pip": needs}]}
    files = {
        FILE: saved,
        "MLmodel": yaml.safe_dump(description),
        "requirements.txt": "".join(f"{need}\n" for need in needs),
        "python_env.yaml": yaml.safe_dump(virtualenv),
        "conda.yaml": yaml.safe_dump(conda),
    }
    return {f"{FOLDER}/{name}": text.encode() for name, text in files.items()}


def _signature(model: ReadableModel) -> dict[str, Any]:
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    # MLflow refuses whole numbers for a double, and codes for a string. The model checks each column itself.
    inputs = [ColSpec(AnyType(), feature.name) for feature in model.features]
    outputs = [
        ColSpec("double" if dtype.kind == "f" else "string", str(name))
        for name, dtype in model.example().dtypes.items()
    ]
    return ModelSignature(Schema([*inputs]) if inputs else None, Schema([*outputs])).to_dict()


def model_file(path: str | Path) -> Path:
    """`path` is an audit's output folder, its `model` folder, or the file in that."""
    path = Path(path).expanduser()
    for place in (path, path / FILE, path / FOLDER / FILE):
        if place.is_file():
            return place
    raise InputError(f"There is no saved model at {path}. Name the `model` folder that an audit wrote.")


def load_model(path: str | Path) -> "SavedModel":
    return SavedModel(ReadableModel.from_json(model_file(path).read_bytes()))


class SavedModel:
    """Reads new rows as the audit read its table: in any order of columns, and any spelling of levels."""

    def __init__(self, model: ReadableModel) -> None:
        self.model = model

    def read(self, source: Source) -> pd.DataFrame:
        return read_new_rows(source, self.model.features)

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        if not len(model_input):
            return self.model.example().iloc[:0]
        rows = self.read(model_input) if self.model.features else model_input
        return self.model.predict(rows).set_axis(model_input.index)

    def new_levels(self, rows: pd.DataFrame) -> dict[str, int]:
        """How many of the rows, as `read` gives them, have a level that the audit did not see."""
        counts = {
            f.name: int((np.isnan(f.encode(rows[f.name])) & rows[f.name].notna()).sum())
            for f in self.model.features
            if f.categorical
        }
        return {name: count for name, count in counts.items() if count}


def _load_pyfunc(path: str) -> SavedModel:
    """MLflow's way in. Saved models name this module, so it must not move."""
    return load_model(path)
