import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.errors import InputError
from holdsup.tasks.tables import read_table

CLEAN = """amount,rate,town,opened
1200,0.125,Zürich,2024-01-31
45300,0.5,Besançon,2024-02-01
950,,Zürich,2023-12-25
"""
EXPECTED = pd.DataFrame(
    {
        "amount": [1200.0, 45300.0, 950.0],
        "rate": [0.125, 0.5, np.nan],
        "town": pd.Categorical(["Zürich", "Besançon", "Zürich"]),
        "opened": pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-25"]).as_unit("us"),
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("45300", "45.300"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("45300", '"45,300"'),
    "currency": CLEAN.replace("1200", '"$1,200"').replace("950", "$950"),
    "percent": CLEAN.replace("0.125", "12.5%").replace("0.5", "50 %"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Loans, by town\n\n" + CLEAN,
    "padded title": "Loans,,,\nExported,2024-03-01,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "totals": CLEAN + "Total,0.6,,\n",
    "footer": CLEAN + "\nSource: our books\n",
    "padding with NUL": CLEAN.replace("Zürich,2023", "Zürich\0,2023"),
    "case": CLEAN.replace("Zürich,2023", "zürich,2023"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ["NA", "n/a", "NULL", "#N/A", "None", ".", "-"]},
}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def assert_clean(table):
    pd.testing.assert_frame_equal(table.reset_index(drop=True), EXPECTED)


def column(*cells):
    return read_table(pd.DataFrame({"x": list(cells)}))["x"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(file, spelling):
    assert_clean(read_table(file(SPELLINGS[spelling])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
def test_each_usual_encoding_gives_the_same_letters(file, encoding):
    assert_clean(read_table(file(CLEAN, encoding)))


def test_rare_letters_in_utf8_are_not_taken_for_another_encoding(file):
    assert read_table(file("a,b\n" + "1,槽毫舱抱槽毫\n" * 50))["b"].iloc[0] == "槽毫舱抱槽毫"


def test_parquet_excel_and_a_frame_read_as_the_csv_does(tmp_path):
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Loans"]}).to_excel(book, sheet_name="Notes", index=False)
        EXPECTED.to_excel(book, sheet_name="Loans", index=False, startrow=2, startcol=1)
    for source in (
        tmp_path / "t.parquet",
        tmp_path / "t.xlsx",
        EXPECTED.astype(object),
        read_table(EXPECTED),
    ):
        assert_clean(read_table(source))


def test_numbers_stored_as_text_in_a_workbook_take_the_decimal_mark_of_its_other_columns(tmp_path):
    pd.DataFrame({"a": ["44.500", "1.200"], "b": ["0,5", "1,25"]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_table(tmp_path / "t.xlsx").to_numpy().tolist() == [[44500, 0.5], [1200, 1.25]]


@pytest.mark.parametrize(
    "cells",
    [
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024"),
        ("31.01.24", "01.02.24"),
        ("31 Jan 2024", "1 Feb 2024"),
        ("31JAN2024", "01FEB2024"),
        ("January 31, 2024", "2024/02/01"),
        ("2024-01-31T01:00:00+01:00", "2024-02-01T00:00:00Z"),
    ],
)
def test_the_usual_spellings_of_a_date_agree(cells):
    assert column(*cells).tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]


def test_numbers_are_read_as_accountants_and_clinicians_write_them():
    assert column("(1,200.50)", "7-", "−3", "1 234").tolist() == [-1200.5, -7, -3, 1234]
    assert column("36 months", "1 month").tolist() == [36, 1]


def test_levels_merge_across_case_but_genotypes_codes_and_none_survive():
    assert column("yes", "Yes", "YES", "Yes", "no").tolist() == ["Yes"] * 4 + ["no"]
    for cells in [("AA", "Aa", "aa"), ("01234", "90210"), ("None", "mild"), ("9007199254740993", "1")]:
        assert tuple(column(*cells)) == cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n" + "1,2\n" * 9 + "\n1,pending\n", "'b', line 12: 'pending' is not a number"),
        ("a;b\n1;950\n2;1.250\n", "'b', line 3: '1.250' may have a decimal mark"),
        ("a;b\n1;0,5\n2;1,5\n3;0.7\n", "'b', line 4: '0.7' has another decimal mark"),
        ("a,b\n1,5%\n2,0.07\n", "'b', line 3: '0.07' has no percent sign"),
        ("a,b\n1,01/02/2024\n2,03/04/2024\n", "'b', line 2: '01/02/2024' may have the day or the month"),
        ("a,b\n1,31/01/2024\n2,30/01/2024\n3,01/29/2024\n", "'b', line 4: .* another order"),
        ("a,b\n1,2024-01-01\n2,2024-02-31\n", "'b', line 3: '2024-02-31' is not a date"),
        ("a,b\n1,2\n3,inf\n", "'b', line 3: 'inf' is infinite"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells, but the header has 2"),
        ("a,b,a \n1,2,3\n", "Two columns are named 'a'"),
        ("1.5,2\n3,4\n", "Add a header"),
        ("a,b\n", "no rows"),
        ("", "is empty"),
        (",".join(f"c{j}" for j in range(1001)) + "\n" + "1," * 1000 + "1\n", "the limit is 1,000"),
    ],
    ids=lambda value: value[:24],
)
def test_a_doubtful_file_is_refused_with_the_place(file, text, message):
    with pytest.raises(InputError, match=message):
        read_table(file(text))


def test_a_lenient_column_with_stray_words_becomes_categories(file):
    table = read_table(file("a,b\n" + "1,2\n" * 9 + "1,3+\n"), lenient=["B"])
    assert list(table["b"].cat.categories) == ["2", "3+"]


def test_a_file_that_is_absent_or_is_not_a_table_is_bad_input(file, tmp_path):
    with pytest.raises(InputError, match=r"Did you mean .*table\.csv"):
        read_table(file(CLEAN).with_name("tabel.csv"))
    for name in ("t.parquet", "t.xlsx"):
        (tmp_path / name).write_text(CLEAN)
        with pytest.raises(InputError, match="Cannot read"):
            read_table(tmp_path / name)
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path)
