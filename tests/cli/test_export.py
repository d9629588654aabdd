import duckdb
import numpy as np
import pandas as pd
import pytest
from saved_models import FORMAT_1

from holdsup.cli.main import main

MODEL, ROWS = FORMAT_1 / "binary.json", FORMAT_1 / "rows.csv"
SQL = ["--to", "sql", "--dialect", "duckdb", "--table", "loans"]


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


def test_the_exported_file_gives_the_scores_of_the_predict_command(tmp_path):
    assert run("export", MODEL, *SQL, "--keep", "town", "--out", tmp_path / "score.sql") == 0
    assert run("predict", MODEL, ROWS, "--reasons", 2, "--contributions", "--out", tmp_path / "s.csv") == 0
    expected = pd.read_csv(tmp_path / "s.csv")
    with duckdb.connect() as database:
        database.read_csv(ROWS).create("loans")
        found = database.execute((tmp_path / "score.sql").read_text("utf-8")).df()
    assert list(found) == ["town", "probability", "log_odds", "flags"]
    np.testing.assert_allclose(found.probability, expected.probability, atol=1e-9)
    np.testing.assert_allclose(found.log_odds, expected.filter(regex="baseline|contribution_").sum(axis=1))
    assert list(expected.filter(like="reason")) == ["reason_1", "reason_2"]


def test_the_table_is_written_as_csv(tmp_path):
    assert run("export", MODEL, "--to", "table", "--out", tmp_path / "table.csv") == 0
    assert pd.read_csv(tmp_path / "table.csv").term[0] == "intercept"


@pytest.mark.parametrize(
    ("arguments", "out", "cause"),
    [
        (["--to", "pmml"], "out.sql", "no form of export 'pmml'"),
        (SQL[:4], "out.sql", "needs --dialect and --table"),
        ([*SQL[:5], " "], "out.sql", "name is empty"),
        (["--to", "table", *SQL[2:]], "out.csv", "are for --to sql"),
        (["--to", "table"], "out.xlsx", "written as CSV"),
        (SQL, "model.json", "would be overwritten"),
    ],
)
def test_bad_arguments_are_refused_and_nothing_is_written(arguments, out, cause, tmp_path, capsys):
    (model := tmp_path / "model.json").write_bytes(MODEL.read_bytes())
    assert run("export", model, *arguments, "--out", tmp_path / out) == 2
    assert cause in " ".join(capsys.readouterr().err.split())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [MODEL.read_bytes()]
