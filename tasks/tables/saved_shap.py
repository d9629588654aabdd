"""SHAP values, feature values and outcomes that were saved as files whose first column is the row index."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ...kernels.errors import InputError, unknown_name
from ..outputs.formats import csv_bytes
from .files import load
from .names import within
from .reading import Rules, read

_FEWEST_ROWS = 20


def read_indexed(path: Path, lenient: Sequence[str] = ()) -> pd.DataFrame:
    """Typed columns, indexed by the text of the first. 7 and 7.0 are one row."""
    cells = load(path).cells
    cells = cells[cells.notna().any(axis=1)]
    if cells.shape[1] < 2 or cells.empty:
        raise InputError(f"{path} needs rows, with the row index in its first column and values after it.")
    labels = cells.iloc[:, 0]
    if labels.isna().any():
        raise InputError(f"Line {labels.index[labels.isna()][0]} of {path} has no row index. Fill it in.")
    index = pd.Index(labels.astype(str).str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True))
    if index.has_duplicates:
        raise InputError(
            f"Line {labels.index[index.duplicated()][0]} of {path} repeats an earlier row's index. "
            "The first column must be an index that tells the rows apart."
        )
    try:
        table = read(cells.iloc[:, 1:], Rules(lenient))
        table.refuse_limits(table.limits)
    except InputError as error:
        raise within(path, error) from None
    return table.frame.set_axis(index.rename("row"))


def rows_of(table: pd.DataFrame, index: pd.Index, path: Path) -> pd.DataFrame:
    if len(absent := index.difference(table.index, sort=False)):
        cause = f"{path} lacks {len(absent):,} of the rows that have SHAP values"
        mend = "Save the files with the same row index in their first column."
        raise InputError(f"{cause}, such as {absent[0]!r}. {mend}", public=f"{cause}. {mend}")
    return table.loc[index]


def read_subcohort(folder: Path, tag: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The SHAP values, and the feature values in the same order of rows and columns."""
    values_file, data_file = folder / f"shap_values_{tag}.tsv", folder / f"sel_data_{tag}.tsv"
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Name the one with the SHAP files in --res-dir.")
    if not values_file.exists():
        if tags := [
            path.stem.removeprefix("shap_values_") for path in sorted(folder.glob("shap_values_*.tsv"))
        ]:
            raise unknown_name(f"SHAP file in {folder} with the tag", tag, tags)
        raise InputError(
            f"{folder} has no {values_file.name}. Name the folder with the SHAP files in --res-dir."
        )
    if not data_file.exists():
        raise InputError(f"{folder} has no {data_file.name}. Save the feature values beside the SHAP values.")
    phi, X = read_indexed(values_file), read_indexed(data_file)
    if len(phi) < _FEWEST_ROWS:
        raise InputError(
            f"{values_file} has {len(phi)} rows, and the screen needs {_FEWEST_ROWS}. Save more."
        )
    for name in phi.columns:
        if name not in X.columns:
            raise unknown_name(f"column in {data_file} for the SHAP values of", name, X.columns)
        if not types.is_float_dtype(phi[name]) or not np.isfinite(phi[name]).all():
            raise InputError(f"Column {name!r} of {values_file} needs a SHAP value, a number, in every row.")
    return phi, rows_of(X, phi.index, data_file)[phi.columns]


def read_cutpoints(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f'Cannot read the cut points {path}: {cause}. Write them as {{"age": 65}}.'
        ) from error


def tsv_bytes(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run stays inert, as in the CSV files."""
    rows, text = csv.reader(io.StringIO(csv_bytes(table).decode(), newline="")), io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
