"""The readable model as a folder: `model.json`, and what makes that folder an MLflow pyfunc model."""

import json
import platform
import warnings
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from pydantic import TypeAdapter, ValidationError

from ..kernels.errors import InputError
from ..kernels.readable.model import ReadableModel
from .tables.files import Source, load
from .tables.raw import RawTable
from .tables.recipe import Recipe
from .tables.replay import replay

FOLDER = "model"
FILE = "model.json"
FLAGS = "flags"


def model_files(model: ReadableModel, recipe: Recipe) -> dict[str, bytes]:
    """By their path below the output folder. There is no input example, which would be a user's row."""
    saved = model.to_json(recipe=TypeAdapter(Recipe).dump_python(recipe.restricted_to(model.inputs)))
    python = platform.python_version()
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
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    # MLflow refuses whole numbers for a double, and codes for a string. The model checks each column itself.
    inputs = [ColSpec(AnyType(), feature.name) for feature in model.inputs]
    outputs = [
        ColSpec("double" if dtype.kind == "f" else "string", str(name))
        for name, dtype in model.example().assign(**{FLAGS: ""}).dtypes.items()
    ]
    params = [ParamSpec(name, "double", value) for name, value in model.link.settings.items()]
    schema: Any = ParamSchema(params) if params else None
    return ModelSignature(Schema([*inputs]) if inputs else None, Schema([*outputs]), schema).to_dict()


def model_file(path: str | Path) -> Path:
    """`path` is an audit's output folder, its `model` folder, or the file in that."""
    path = Path(path).expanduser()
    for place in (path, path / FILE, path / FOLDER / FILE):
        if place.is_file():
            return place
    raise InputError(f"There is no saved model at {path}. Name the `model` folder that an audit wrote.")


def load_model(path: str | Path) -> "SavedModel":
    """Open a saved model.

    Parameters
    ----------
    path
        An audit's output folder, its `model` folder, or the file in that.

    Returns
    -------
    SavedModel
        Its `predict` scores new rows.
    """
    text = model_file(path).read_bytes()
    model = ReadableModel.from_json(text)
    try:
        return SavedModel(model, TypeAdapter(Recipe).validate_python(json.loads(text).get("recipe", {})))
    except ValidationError:
        raise InputError(
            "The saved model is damaged at `recipe`. Take a fresh copy from the audit."
        ) from None


class SavedModel:
    """A readable model, with the recipe by which its audit read each column."""

    def __init__(self, model: ReadableModel, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe

    def at(self, horizon: float | None) -> "SavedModel":
        """With risk at another time within follow-up. None keeps the audit's."""
        return SavedModel(self.model.at(horizon), self.recipe)

    def predict(
        self, model_input: Source, params: Any = None, *, horizon: float | None = None
    ) -> pd.DataFrame:
        """Score rows.

        Parameters
        ----------
        model_input
            A pandas, polars or Arrow table, or a file. Columns are matched by name.
        params
            MLflow's way to pass `horizon`, as `{"horizon": 60}`.
        horizon
            The time by which a survival model gives risk. By default, the audit's.

        Returns
        -------
        DataFrame
            For each row, the outputs and `flags`, which says what did not fit and is otherwise empty.
        """
        raw = load(model_input)
        horizon = (params or {}).get("horizon") if horizon is None else horizon
        outputs = self.at(horizon).score(raw)[0]
        for note in raw.notes if raw.is_file else ():
            warnings.warn(note, stacklevel=2)
        index: Any = getattr(model_input, "index", None)
        return outputs.set_axis(index if isinstance(index, pd.Index) else range(len(outputs)))

    def score(self, raw: RawTable) -> tuple[pd.DataFrame, list[str]]:
        """The outputs, and a sentence for each kind of flag. `raw` may be any chunk of a table."""
        rows = replay(raw, self.model.inputs, self.recipe)
        for name in self.model.link.inputs:
            rows.flag(rows.values[name].isna(), f"{name}: missing", f"have no {name!r}, so no prediction.")
        outputs = self.model.predict(rows.values) if len(rows.values) else self.model.example().iloc[:0]
        outputs[FLAGS] = pd.array(rows.flags, dtype="str")
        return outputs, rows.notes


def _load_pyfunc(path: str) -> SavedModel:
    """MLflow's way in. Saved models name this module, so it must not move."""
    return load_model(path)
