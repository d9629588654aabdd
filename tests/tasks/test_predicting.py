"""Scoring a file gives the same rows, notes and errors however it is cut into chunks."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from saved_models import AGE, TOWN, awkward_rows, saved_model

from holdsup.kernels import InputError
from holdsup.tasks import predicting
from holdsup.tasks.model_folder import load_model
from holdsup.tasks.outputs.formats import csv_bytes
from holdsup.tasks.tables import delimited, replay
from holdsup.tasks.tables.writing import write_csv

MODEL, DATA, OUT = Path("model"), Path("new.csv"), Path("scores.csv")
SIZES = (1, 170, 10**6)


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # So that most of a short file lies below its first rows, and below the sample of its encoding.
    monkeypatch.setattr(predicting, "FIRST_ROWS", 4)
    monkeypatch.setattr(replay, "FIRST_ROWS", 4)
    monkeypatch.setattr(delimited, "_SAMPLE", 1000)
    MODEL.mkdir()
    saved = saved_model("rate")
    Path("model/model.json").write_text(saved.model.to_json(recipe=asdict(saved.recipe)))
    return awkward_rows(16).drop(columns=["age", "dose", "town"])


def in_any_chunks(monkeypatch, data=DATA, out=OUT, **asked):
    """The one outcome: what was told, or else the error."""
    outcomes = []
    for size in SIZES:
        monkeypatch.setattr(predicting, "_CELLS", size)
        out.write_bytes(b"earlier scores")
        try:
            told = predicting.score_file(MODEL, data, out, **asked)
            outcomes.append(
                (told, pq.read_table(out).to_pylist() if out.suffix != ".csv" else out.read_bytes())
            )
        except InputError as error:
            outcomes.append((str(error), None))
            assert out.read_bytes() == b"earlier scores"
        assert not list(Path().glob(".holdsup*"))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    return outcomes[0][0]


def assert_scores(written, expected):
    np.testing.assert_array_equal(written.prediction, expected.prediction)
    assert written["flags"].fillna("").tolist() == expected["flags"].tolist()


def read_scores():
    return pd.read_csv(
        OUT, converters={"prediction": lambda cell: float(cell or "nan")}, dtype={"flags": str}
    )


@pytest.mark.parametrize(
    ("style", "encoding"),
    [
        ({"na_rep": "NA"}, "utf_8"),
        ({"sep": ";", "decimal": ",", "lineterminator": "\r\n"}, "cp1252"),
        ({"sep": "\t", "lineterminator": "\r", "quoting": 1}, "utf_16"),
    ],
)
def test_a_padded_file_scores_as_its_rows_do_in_memory(rows, monkeypatch, style, encoding):
    rows = rows.assign(
        note=['two\nlines, "quoted"', '5" pipe', "=1+1", ""] * 4, **{" ": [""] * 15 + ["late"]}
    )
    end = style.get("lineterminator", "\n")
    body = rows[:9].to_csv(index=False, **style), rows[9:].to_csv(index=False, header=False, **style)
    DATA.write_bytes(end.join(["Our loans", body[0], "Page two", body[1], "The end"]).encode(encoding))
    told = in_any_chunks(monkeypatch, reasons=2)
    assert told.notes[1].startswith("Lines that hold one cell were skipped: 2")
    assert_scores(read_scores(), load_model(MODEL).predict(rows))
    assert read_scores().note[:3].tolist() == ['two\nlines, "quoted"', '5" pipe', "'=1+1"]
    assert read_scores()["column 11"].count() == 1


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({15: "50,Ayr,many"}, "'visits', line 15: 'many' is not a number"),
        ({9: "50,Ayr,many", 15: "old,Ayr,1"}, "'visits', line 9"),
        ({9: "50,Ayr,many", 10: "50,Ayr,1,1"}, "'visits', line 9"),
        ({9: "50,Ayr,1,1", 10: "50,Ayr,many"}, "Line 9 has 10 cells"),
        ({9: '50,"Ayr,1', 12: "50,Ayr,many"}, "Line 9 opens a quote"),
        ({9: "50,Ayr,1e31", 12: '50,"Ayr,1'}, "line 9: '1e31' is beyond"),
        ({3: "1.250,Ayr,1", 15: '"0,5",Ayr,1'}, "line 15: '0,5' has another decimal mark"),
        ({3: '"0,5",Ayr,1', 15: "1.250,Ayr,1"}, "line 15: '1.250' may have a decimal mark"),
        ({2: "50,Århus,1", 16: "50,\udcc5rhus,1"}, "Line 16 is not in the encoding"),
    ],
)
def test_the_first_bad_line_is_named_and_earlier_scores_are_kept(rows, monkeypatch, faults, message):
    rest = f",3,2020-01-01,36,True,2,1.{'0' * 100}\n"
    lines = [faults.get(line, "50,Ayr,1") + rest for line in range(2, 18)]
    DATA.write_bytes((rows[:0].to_csv(index=False) + "".join(lines)).encode(errors="surrogateescape"))
    assert message in in_any_chunks(monkeypatch)


@pytest.mark.parametrize(
    ("labels", "flagged"), [({15: "Total"}, [15]), ({2: "Total", 15: "Total"}, []), ({7: "Sum"}, [])]
)
def test_only_a_last_row_with_a_label_of_its_own_may_be_totals(rows, monkeypatch, labels, flagged):
    rows.insert(0, "id", [labels.get(at, f"L{at}") for at in rows.index])
    rows.to_csv(DATA, index=False)
    in_any_chunks(monkeypatch)
    assert np.flatnonzero(read_scores()["flags"].str.contains("totals")).tolist() == flagged


def test_the_label_of_totals_is_no_bad_number(rows):
    rows.astype({AGE: object}).assign(**{AGE: [*rows[AGE][:-1], "Total"]}).to_csv(DATA, index=False)
    predicting.score_file(MODEL, DATA, OUT)
    assert "perhaps totals" in read_scores()["flags"].iloc[-1]


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(5, 37, 2, name="id"), pd.Index(np.arange(16) ** 2, name="id")]
)
def test_parquet_keeps_its_types_and_a_named_index(rows, monkeypatch, index):
    rows = rows.assign(key=pd.array([10**17 + 1] * 15 + [None]), note=[None] * 15 + ["=1"]).set_axis(index)
    rows.astype({TOWN: "category"}).to_parquet(data := Path("new.parquet"), row_group_size=7)
    in_any_chunks(monkeypatch, data, out := Path("scores.parquet"))
    written, given = pq.read_table(out), pq.read_table(data)
    assert written["id"].to_pylist() == list(index)
    assert written.select(list(rows)).to_pylist() == given.select(list(rows)).to_pylist()
    assert_scores(written.to_pandas(), expected := load_model(MODEL).predict(rows))
    in_any_chunks(monkeypatch, data)
    assert_scores(read_scores(), expected)


def test_a_sheet_of_mixed_cells_is_written_to_either_format(rows, monkeypatch):
    rows.assign(note=[1.5, "A1", True, None] * 4).to_excel(data := Path("new.xlsx"), index=False)
    in_any_chunks(monkeypatch, data, out := Path("scores.parquet"))
    predicting.score_file(MODEL, data, OUT)
    assert_scores(read_scores(), pd.read_parquet(out))
    assert read_scores().note[:3].tolist() == ["1.5", "A1", "True"]


def test_memory_holds_one_chunk_however_long_the_file(rows, monkeypatch):
    monkeypatch.setattr(predicting, "_CELLS", 10_000)
    held = []

    def watched(tables, file):
        held.append(max(pa.total_allocated_bytes() for _ in tables) - before)

    monkeypatch.setattr(predicting, "write_csv", watched)
    for copies in (200, 2000):
        DATA.write_text(
            rows[:0].to_csv(index=False) + rows.to_csv(index=False, header=False) * copies, "utf_8"
        )
        before = pa.total_allocated_bytes()
        assert predicting.score_file(MODEL, DATA, OUT).rows == 16 * copies
    assert 0 < held[1] < 1.5 * held[0]


@pytest.mark.skipif(os.name == "nt", reason="There are no named pipes.")
def test_rows_may_come_from_a_pipe_and_go_to_one(rows):
    for path in (DATA, OUT):
        os.mkfifo(path)
    with ThreadPoolExecutor() as pool:
        pool.submit(DATA.write_text, rows.to_csv(index=False), "utf_8")
        written = pool.submit(OUT.read_bytes)
        predicting.score_file(MODEL, DATA, OUT)
    assert len(pd.read_csv(io.BytesIO(written.result()))) == 16


def test_cells_are_escaped_as_in_every_other_csv_file_and_numbers_are_not():
    def written(cells):
        write_csv([pa.table({"=name": cells})], file := io.BytesIO())
        return file.getvalue()

    cells = [
        "=1",
        "+A1",
        "-1-2",
        "@x",
        " =1",
        "\u00a0\u2003-x",
        "\tx",
        "\r",
        "-1.5",
        "+2e-3",
        "a=b",
        "é",
        "1-2",
        "",
    ]
    for own in (cells, ["-1", "", "-1-2"], ["-1", "-1/2"]):
        assert written(own) == csv_bytes(pd.DataFrame({"=name": own}))
    assert b"'-" not in written(["-0,5", "-1.234,5"]) + written(["-0,5", "n/a"])
