import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from holdsup.flows.prepare import prepare
from holdsup.flows.study import Study
from holdsup.kernels.errors import InputError
from holdsup.kernels.portfolio import credit_portfolio
from holdsup.kernels.sample.estimator_input import fitted_input, new_input
from holdsup.kernels.sample.features import as_frame, decode, describe, encode
from holdsup.tasks.tables import read_table
from holdsup.tasks.tables.sources import fetch

LONG = [*range(10**17, 10**17 + 200), None]


def from_text(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "strays",
    [
        {1001: '1,2,"late payer'},
        {1001: '1,"2,late payer'},
        {1001: '1,2,"late payer', 1500: '1,2,a pipe of 5"'},
        {1001: '1,2,"late payer', 1500: '1,2,"on time"'},
        {1001: '1,2,"late payer', 1002: '1,2,"late payer'},
        {3: '1,2,"late payer'},
        {1: 'a,b,"c'},
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stray_quote_is_refused_with_its_line(tmp_path, strays, end):
    lines = ["a,b,c", *["1,2,fine"] * 4000]
    with pytest.raises(InputError, match=f"Line {min(strays)} opens a quote"):
        from_text(tmp_path, end.join(strays.get(at, line) for at, line in enumerate(lines, 1)) + end)


def test_a_cell_of_several_lines_is_one_cell_and_later_rows_keep_their_line(tmp_path):
    table = from_text(tmp_path, 'a,b\n1,"High St, 4\n\nAyr"\n2,5" pipe\n\n3,"say ""no"""\n')
    assert table.b.to_dict() == {2: "High St, 4 Ayr", 5: '5" pipe', 7: 'say "no"'}


def test_columns_separated_by_spaces_and_a_tiny_file_with_tabs_are_read(tmp_path):
    table = from_text(tmp_path, 'x   town\n  1.5 "New York"\n 20   Ayr \n')
    assert table.to_numpy().tolist() == [[1.5, "New York"], [20, "Ayr"]]
    assert from_text(tmp_path, "x\tz\n3+\t41\n").to_numpy().tolist() == [["3+", 41]]


def test_long_identifiers_keep_every_digit_from_each_typed_source(tmp_path, monkeypatch):
    pq.write_table(pa.table({"id": LONG}), tmp_path / "t.parquet")
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("create table t (id numeric)")
        connection.executemany("insert into t values (?)", zip(LONG))
    database = f"sqlite:///{tmp_path / 't.db'}"
    monkeypatch.setitem(sqlite3.converters, "EXACT", lambda text: Decimal(text.decode() + ".00"))
    as_decimals = {"query": 'select id as "id [exact]" from t', "database": f"{database}?detect_types=2"}
    for source in (
        tmp_path / "t.parquet",
        pl.DataFrame({"id": LONG}),
        pa.table({"id": pa.array(LONG, pa.decimal128(20, 0))}),
        pd.DataFrame({"id": [*(str(-n) for n in LONG[:-1]), None]}),
        fetch(Study(target="y", query="select id from t", database=database)),
        fetch(Study(target="y", **as_decimals)),
    ):
        assert [abs(int(level)) for level in read_table(source).id.dropna()] == LONG[:-1]


def test_sparks_last_date_and_its_partition_columns_are_read_as_written(tmp_path):
    table = pa.table({"ends": [datetime(9999, 12, 31), datetime(2024, 1, 31)], "zip": ["01234", "98765"]})
    pq.write_to_dataset(
        table, tmp_path / "t", ["zip"], use_deprecated_int96_timestamps=True, store_schema=False
    )
    (tmp_path / "t" / "_SUCCESS").touch()
    for source in (tmp_path / "t", fetch(Study(target="y", data=str(tmp_path / "t" / "*" / "*.parquet")))):
        frame = read_table(source)
        assert frame.to_dict("list") == table.to_pydict()
    ends = describe("ends", frame.ends)
    assert ends.label(encode(frame, [ends])[0, 0]) == "9999-12-31"
    assert decode(encode(frame, [ends]), [ends]).ends.tolist() == frame.ends.tolist()


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return book


def test_a_hidden_sheet_is_never_the_table_and_a_far_cell_is_refused(tmp_path):
    book = workbook(path := tmp_path / "t.xlsx", [["a", "b"], [1, 2]])
    hidden = book.create_sheet("lookup")
    hidden.sheet_state = "hidden"
    for _ in range(9):
        hidden.append(["p", "q", "r"])
    book.save(path)
    assert list(read_table(path)) == ["a", "b"]
    book.active["Z1048576"] = "x"
    book.save(path)
    with pytest.raises(InputError, match="reaches to Z1048576"):
        read_table(path)


def test_text_beside_numbers_in_a_sheet_takes_the_proven_mark_or_is_refused(tmp_path):
    workbook(path := tmp_path / "t.xlsx", [["a", "b"], ["9.252", "0,5"], [980, 1.25], [1.125, 2]])
    assert read_table(path).to_dict("list") == {"a": [9252, 980, 1.125], "b": [0.5, 1.25, 2]}
    workbook(path, [["a", "b"], ["9.252", 0.5], [980, 1.25]])
    with pytest.raises(InputError, match=r"row 2: '9\.252' may have a decimal mark"):
        read_table(path)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_stata_and_spss_files_give_their_labels_and_missing_codes(tmp_path, suffix):
    code, declared = ("a", {"missing_user_values": {"age": ["a"]}})
    if suffix == "sav":
        code, declared = (999, {"missing_ranges": {"age": [999]}})
    frame = pd.DataFrame(
        {"age": [41, code, 60], "arm": [1, 2, 3], "pain": [0, 4, 10], "seen": date(1955, 3, 15)}
    )
    labels = {"arm": {1: "NA", 2: "Drug", 3: "drug"}, "pain": {0: "none", 10: "worst"}}
    path = tmp_path / f"t.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels, **declared)
    table = read_table(path)
    np.testing.assert_array_equal(table[["age", "pain"]].T, [[41, np.nan, 60], [0, 4, 10]])
    assert table.arm.tolist() == ["NA", "Drug", "drug"]
    assert table.seen.iloc[0] == pd.Timestamp("1955-03-15")
    assert table.attrs["notes"] == ["The codes are read as numbers, without their value labels, in 'pain'."]


@pytest.mark.parametrize(("suffix", "writer"), [("xpt", "write_xport"), ("sas7bdat", "write_sas7bdat")])
def test_sas_files_are_read_and_a_damaged_one_is_bad_input(tmp_path, suffix, writer):
    frame = pd.DataFrame({"age": [41.5, np.nan], "arm": ["a", ""]})
    getattr(pyreadstat, writer)(frame, path := tmp_path / f"t.{suffix}")
    assert read_table(path).astype(object).fillna("gap").to_numpy().tolist() == [[41.5, "a"], ["gap", "gap"]]
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="Cannot read"):
        read_table(path)


def test_of_labelled_codes_0_and_1_the_event_is_1_even_where_it_is_the_commoner(tmp_path):
    loans = credit_portfolio(400)
    labels = {"default": {0: "Alive", 1: "Dead"}}
    pyreadstat.write_sav(
        loans.assign(default=1 - loans.default), tmp_path / "t.sav", variable_value_labels=labels
    )
    assert prepare(tmp_path / "t.sav", Study(target="default")).study.positive == "Dead"
    assert prepare(tmp_path / "t.sav", Study(target="default", positive="0")).study.positive == "Alive"


def test_polars_and_arrow_tables_are_read_by_name_with_their_types():
    from sklearn.linear_model import Ridge

    frame = pl.DataFrame(
        {
            "n": [1, None],
            "cost": [Decimal("1.50"), None],
            "day": [date(1970, 1, 3), None],
            "town": ["Ayr", None],
        }
    ).with_columns(grade=pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])))
    for table in (frame, frame.lazy(), frame.to_arrow(), frame.to_arrow().to_batches()[0]):
        estimator = Ridge()
        X, estimator.features_ = fitted_input(estimator, table)
        np.testing.assert_array_equal(X, [[1, 1.5, 2, 0, 0], [*[np.nan] * 4, 1]])
        np.testing.assert_array_equal(new_input(estimator, frame[:, ::-1].lazy()), X)
        assert list(as_frame(table)) == frame.columns
    loans = credit_portfolio(400)
    tables = (loans, pl.from_pandas(loans).lazy(), pa.table(loans))
    assert len({prepare(table, Study(target="default")).summary.digest for table in tables}) == 1
