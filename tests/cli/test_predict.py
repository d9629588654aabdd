import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from holdsup.cli.predict import command
from holdsup.kernels import InputError
from holdsup.tasks import predicting

SAVED = Path(__file__).parents[1] / "fixtures" / "format1"
MODEL, DATA, OUT = Path("audit"), Path("new.csv"), Path("scores.csv")


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (MODEL / "model").mkdir(parents=True)
    shutil.copy(SAVED / "binary.json", MODEL / "model" / "model.json")
    shutil.copy(SAVED / "rows.csv", DATA)
    return pd.read_csv(DATA)


def test_the_rows_come_back_as_they_were_with_scores_beside_them_and_no_formula(rows, capsys, monkeypatch):
    monkeypatch.setattr(predicting, "_CELLS", 30)
    given = rows.iloc[:, ::-1].assign(id=[f"00{at}" for at in rows.index], note="=1+1", probability="mine")
    given.to_csv(DATA, index=False, sep=";", decimal=",")
    command(MODEL, DATA, OUT)
    scored = pd.read_csv(OUT, dtype={"id": str})
    assert list(scored) == [*given, "holdsup_probability", "holdsup_log_odds", "holdsup_flags"]
    np.testing.assert_allclose(scored.holdsup_probability, pd.read_csv(SAVED / "binary.csv").probability)
    assert (scored.id == given.id).all()
    assert (scored.note == "'=1+1").all()
    assert "1 of the rows have a level of 'town'" in capsys.readouterr().out


def test_a_missing_column_is_named_and_nothing_is_written(rows):
    rows.drop(columns="dose").to_csv(DATA, index=False)
    with pytest.raises(InputError, match="no column 'dose'"):
        command(MODEL, DATA, OUT)
    assert not OUT.exists()


def test_neither_the_rows_nor_the_model_are_overwritten_under_any_name():
    before = DATA.read_bytes()
    Path("link.csv").symlink_to(DATA)
    for out in (DATA, Path("link.csv"), MODEL / ".." / DATA, MODEL / "model" / "model.json"):
        with pytest.raises(InputError, match="would be overwritten"):
            command(MODEL, DATA, out)
    assert DATA.read_bytes() == before


@pytest.mark.parametrize(
    ("model", "out", "message"),
    [
        (Path("absent"), OUT, "no saved model at absent"),
        (DATA, OUT, "no saved holdsup model"),
        (MODEL, MODEL, "is a folder"),
        (MODEL, Path("scores.xlsx"), "written as CSV or Parquet"),
        (MODEL, DATA / "scores.csv", "Cannot write"),
    ],
)
def test_a_bad_path_is_named(model, out, message):
    with pytest.raises(InputError, match=message):
        command(model, DATA, out)


def test_scoring_imports_no_server_and_no_learner():
    script = """
import sys, typer
from holdsup.cli.predict import command
app = typer.Typer()
app.command()(command)
app(["audit/model", "new.csv", "--out", "scores.csv"], standalone_mode=False)
assert not {"prefect", "mlflow", "lightgbm", "xgboost"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(pd.read_csv(OUT)) == 8
