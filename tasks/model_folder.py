"""The readable model as a folder: `model.json`, and what makes that folder an MLflow pyfunc model."""

import json
import platform
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from importlib import metadata
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pydantic import TypeAdapter, ValidationError

from ..kernels.errors import InputError
from ..kernels.readable.coverage import FLAGS, Doubt, doubts
from ..kernels.readable.model import ReadableModel
from ..kernels.readable.reasons import explanation
from ..kernels.validation.development import Development
from .tables.files import Source, load
from .tables.raw import TEXT, RawTable
from .tables.recipe import Recipe
from .tables.replay import Outline, Replay

FOLDER = "model"
FILE = "model.json"
_MOST_REASONS = 100


def model_files(
    model: ReadableModel,
    recipe: Recipe,
    wording: Mapping[str, str] | None = None,
    *,
    development: Development | None = None,
    audit: Mapping[str, str | None] | None = None,
) -> dict[str, bytes]:
    """By their path below the output folder. There is no input example, which would be a user's row."""
    saved = model.to_json(
        recipe=TypeAdapter(Recipe).dump_python(recipe.restricted_to(model.inputs)),
        reasons={f.name: wording[f.name] for f in model.features if wording and f.name in wording},
        **{"development": TypeAdapter(Development).dump_python(development)} if development else {},
    )
    python = platform.python_version()
    environments = {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}
    flavour = {"loader_module": __name__, "data": FILE, "env": environments, "python_version": python}
    description = {
        "artifact_path": FOLDER,
        "flavors": {"python_function": flavour},
        "mlflow_version": metadata.version("mlflow"),
        "model_uuid": sha256(saved.encode()).hexdigest()[:32],
        "signature": _signature(model),
        # Not in model.json, which is the same whenever the study and its table are.
        "metadata": {"audit": dict(audit or {})},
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
        ColSpec({"f": "double", "i": "long"}.get(dtype.kind, "string"), str(name))
        for name, dtype in model.example().assign(**{FLAGS: ""}).dtypes.items()
    ]
    params = [ParamSpec(name, "double", value) for name, value in model.link.settings.items()]
    params += [ParamSpec("reasons", "long", 0), ParamSpec("contributions", "boolean", False)]
    schema: Any = ParamSchema(params)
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
    model, saved = ReadableModel.from_json(text), json.loads(text)

    def part(key: str, kind: Any) -> Any:
        try:
            return TypeAdapter(kind).validate_python(saved.get(key, {}))
        except ValidationError:
            raise InputError(
                f"The saved model is damaged at `{key}`. Take a fresh copy from the audit."
            ) from None

    development = part("development", Development) if "development" in saved else None
    return SavedModel(model, part("recipe", Recipe), part("reasons", dict[str, str]), development)


def audit_of(path: str | Path) -> dict[str, str | None]:
    """The `name` and the MLflow `run_id` of the audit that saved a model, as far as its folder tells."""
    try:
        return dict(yaml.safe_load(model_file(path).with_name("MLmodel").read_bytes())["metadata"]["audit"])
    except (OSError, yaml.YAMLError, LookupError, TypeError):
        return {}


@dataclass(frozen=True)
class SavedModel:
    """A readable model, how its audit read each column, its reasons' wording, and its rows' summaries."""

    model: ReadableModel
    recipe: Recipe
    wording: Mapping[str, str] = field(default_factory=dict)
    development: Development | None = None

    def at(self, horizon: float | None) -> "SavedModel":
        """With risk at another time within follow-up. None keeps the audit's."""
        model = self.model.at(horizon)
        return self if model.link == self.model.link else replace(self, model=model)

    def get_raw_model(self) -> "SavedModel":
        """What MLflow's method of this name gives. Its `predict` skips MLflow's own look at each cell."""
        return self

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.model.inputs, self.recipe, self.model.pooling)

    @cached_property
    def _doubts(self) -> list[Doubt]:
        return list(doubts(self.model))

    def predict(
        self,
        model_input: Source,
        params: Any = None,
        *,
        horizon: float | None = None,
        reasons: int = 0,
        contributions: bool = False,
    ) -> pd.DataFrame:
        """Score rows.

        Parameters
        ----------
        model_input
            A pandas, polars or Arrow table, or a file. Columns are matched by name.
        params
            MLflow's way to pass the arguments below, as `{"reasons": 4}`.
        horizon
            The time by which a survival model gives risk. By default, the audit's.
        reasons
            Adds `reason_1` and so on: the features that raise each row's risk most, against their average.
        contributions
            Adds `baseline` and `contribution_<feature>`, which add up to the row's score.

        Returns
        -------
        DataFrame
            For each row, the outputs and `flags`, which says what did not fit and is otherwise empty.
        """
        raw = load(model_input)
        params = params or {}
        outputs = self.at(params.get("horizon") if horizon is None else horizon).score(
            raw, reasons or params.get("reasons", 0), contributions or params.get("contributions", False)
        )[0]
        for note in raw.notes if raw.is_file else ():
            warnings.warn(note, stacklevel=2)
        index: Any = getattr(model_input, "index", None)
        outputs.index = index if isinstance(index, pd.Index) else pd.RangeIndex(len(outputs))
        return outputs

    def score(
        self, raw: RawTable, reasons: int = 0, contributions: bool = False, outline: Outline | None = None
    ) -> tuple[pd.DataFrame, Counter[str]]:
        """The outputs, and the number of rows with each kind of flag. A chunk needs its table's `outline`."""
        if not isinstance(reasons, Integral) or not 0 <= reasons <= _MOST_REASONS:
            raise InputError(f"The number of reasons must be from 0 to {_MOST_REASONS}, not {reasons!r}.")
        model, rows = self.model, self.replay.rows(raw, outline)
        values, count = rows.encoded, len(rows.index)
        for name in model.link.inputs:
            rows.flag(rows.missing(name), f"{name}: missing", f"have no {name!r}, so no prediction.")
        for doubt in self._doubts:
            name = doubt.feature.name
            if np.count_nonzero(met := doubt.met(values[name])):
                rows.flag(
                    met & rows.missing(name) if doubt.feature.categorical else met, doubt.flag, doubt.note
                )
        outputs: dict[str, Any] = model.outputs(values, count)
        if reasons or contributions:
            outputs |= explanation(model, values, count, reasons, contributions, self.wording)
        columns = {
            name: pd.array(own, dtype=TEXT) if own.dtype.kind in "OU" else own.copy()
            for name, own in outputs.items()
        }
        columns[FLAGS] = pd.arrays.ArrowStringArray(rows.flags, dtype=TEXT)
        return pd.DataFrame(columns, index=rows.index, copy=False), rows.counts


def _load_pyfunc(path: str) -> SavedModel:
    """MLflow's way in. Saved models name this module, so it must not move."""
    return load_model(path)
