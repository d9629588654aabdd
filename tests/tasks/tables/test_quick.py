"""The quick ways of reading new rows, beside the close look at each cell."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from saved_models import awkward_rows, saved_model

from holdsup.kernels.errors import InputError
from holdsup.kernels.sample.features import Feature
from holdsup.tasks.tables.cells import Cells
from holdsup.tasks.tables.closely import CloseReader
from holdsup.tasks.tables.files import load
from holdsup.tasks.tables.new_rows import NewRows
from holdsup.tasks.tables.quick import quick_numbers
from holdsup.tasks.tables.recipe import Reading, Recipe

POINTS = ["1.5", "1.250", "0.250", "1234.567", "1.", ".5", "1.e3", "1.250e2", "-9.0"]
CELLS = [*POINTS, *(cell.replace(".", ",") for cell in POINTS), "7", "+7", " 7 ", "007", "1e5", "-9", None]
CELLS += ["NA", "None", "nan", "-nan", "inf", "1e31", "0x1f", "1_0", "1 000", "1,234.5", ".", " ", "n/a", "-"]


@pytest.mark.parametrize(
    ("mark", "doubted"), [(".", False), (".", True), (",", False), (",", True), (None, False)]
)
def test_whatever_the_quick_way_reads_the_close_look_reads_alike(mark, doubted):
    marks = frozenset([mark] * doubted)
    for whole, missing in product([False, True], [None, ("-9", "n/a")]):
        reading = Reading("number", mark, whole=whole, counts=whole)
        alone = [
            quick_numbers(pd.Series(["3", cell], dtype="str")[1:], reading, missing, marks) for cell in CELLS
        ]
        taken = pd.Series([c for c, x in zip(CELLS, alone, strict=True) if x is not None], dtype="str")
        assert len(taken) > 8
        rows, recipe = NewRows(taken.index), Recipe(missing=missing)
        closely = CloseReader(Cells(taken, ";", missing), Feature("x"), reading, recipe, marks, rows).values()
        np.testing.assert_array_equal(np.concatenate([x for x in alone if x is not None]), closely)


@pytest.mark.parametrize("name", ["rate", "binary"])
def test_a_row_alone_gets_its_outputs_and_flags_in_a_batch_whatever_came_before(name):
    saved, rows = saved_model(name), awkward_rows(40)
    whole = saved_model(name).predict(rows, reasons=2)
    alone = pd.concat([saved.predict(rows[at : at + 1], reasons=2) for at in range(40)])
    pd.testing.assert_frame_equal(alone, whole, check_exact=True)
    pd.testing.assert_frame_equal(saved.predict(rows, reasons=2), whole, check_exact=True)
    read = saved.replay.rows(load(rows))
    for feature, x in saved.model.encoded(read.values).items():
        np.testing.assert_array_equal(read.encoded[feature], x)
    assert list(saved.predict(rows[:0], reasons=2)) == list(whole)


@pytest.mark.parametrize(
    ("column", "cell", "message"), [("hour", 25.0, "outside a cycle"), ("visits", np.inf, "infinite")]
)
def test_a_bad_number_is_refused_in_one_row_as_in_many(column, cell, message):
    rows = awkward_rows(40)
    rows.loc[39, column] = cell
    for part in (rows, rows[39:]):
        with pytest.raises(InputError, match=f"row {len(part)}: .* {message}"):
            saved_model("rate").predict(part)
