import csv
import io
import json
import os

import numpy as np
import pandas as pd
import pytest

from holdsup.kernels.errors import InputError
from holdsup.tasks.outputs.folder import check_folder, publish
from holdsup.tasks.outputs.formats import csv_bytes, json_bytes

FIRST = {"report.html": b"1", "bins/a.csv": b"1", "bins/b.csv": b"1", "model/m.json": b"1"}


def contents(out):
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_json_is_strict_and_keeps_every_digit():
    value = {
        "p": np.float64(3.3e-311),
        "third": 1 / 3,
        "odd": np.array([np.nan, np.inf]),
        np.int64(2): np.True_,
    }
    assert json.loads(json_bytes(value)) == {"p": 3.3e-311, "third": 1 / 3, "odd": [None, None], "2": True}


def test_no_cell_header_or_row_label_starts_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1"]
    frame = pd.DataFrame({"=head": pd.Categorical(texts), "n": -1 / 3, "level": "-2"}, index=texts)
    header, *rows = csv.reader(io.StringIO(csv_bytes(frame).decode()))
    assert header == ["index", "'=head", "n", "level"]
    assert rows == [[f"'{text}", f"'{text}", repr(-1 / 3), "-2"] for text in texts]


def run_of(stages=("bins", "models"), failures=(), digest="d", **study):
    document = {
        "study": {"name": "loans", "data": "/loans.csv", "target": "y", **study},
        "data": {"digest": digest},
        "stages": [{"name": name, "skipped": None} for name in stages],
        "run": {"failures": dict.fromkeys(failures, "It failed.")},
    }
    return {"findings.json": json.dumps(document).encode()}


def test_a_later_run_removes_only_its_own_unedited_files(tmp_path):
    publish(tmp_path, FIRST | run_of())
    (tmp_path / "notes.txt").write_bytes(b"mine")
    (tmp_path / "bins/b.csv").write_bytes(b"edited")
    assert publish(tmp_path, {"report.html": b"2"} | run_of(seed=1, digest="fresh")) is None
    found = contents(tmp_path)
    del found[".holdsup-files.json"], found["findings.json"]
    assert found == {"report.html": b"2", "notes.txt": b"mine", "bins/b.csv": b"edited"}
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (run_of(), run_of(name="cards")),
        (run_of(), run_of(data="/other/loans.csv")),
        (run_of(), run_of(target="z")),
        (run_of(data=None), run_of(data=None, digest="another frame")),
        (run_of(), run_of(stages=["bins"])),
        (run_of(), run_of(failures=["models"])),
        (run_of(), {}),
        ({}, {}),
    ],
)
def test_a_run_that_is_not_superseded_moves_aside_whole(tmp_path, first, second):
    publish(tmp_path, FIRST | first)
    before = contents(tmp_path)
    aside = publish(tmp_path, {"report.html": b"2"} | second)
    assert contents(aside) == before
    assert not (tmp_path / "model").exists()
    publish(tmp_path, {"report.html": b"3"} | run_of(name="third"))
    assert contents(aside) == before


def test_a_file_of_the_users_with_an_outputs_name_moves_aside(tmp_path):
    (tmp_path / "report.html").write_bytes(b"mine")
    assert contents(publish(tmp_path, FIRST | run_of())) == {"report.html": b"mine"}
    (tmp_path / "bins/a.csv").write_bytes(b"edited")
    assert contents(publish(tmp_path, FIRST | run_of())) == {"bins/a.csv": b"edited"}


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("failing", range(3))
def test_a_failure_at_any_step_leaves_the_earlier_run_as_it_was(tmp_path, monkeypatch, call, failing):
    publish(tmp_path, FIRST)
    before, real, count = contents(tmp_path), getattr(os, call), iter(range(99))

    def breaking(*arguments):
        if next(count) == failing:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(os, call, breaking)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, {"new.csv": b"2", "report.html": b"2"})
    assert contents(tmp_path) == before


def test_nothing_is_written_outside_the_folder_or_below_a_file(tmp_path):
    with pytest.raises(ValueError, match="no path below"):
        publish(tmp_path / "out", {"../escaped": b""})
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "file" / "out")
