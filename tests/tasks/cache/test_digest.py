import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from holdsup.flows.study import Study
from holdsup.tasks.cache.digest import digest
from holdsup.tasks.cache.store import Handle


@dataclass
class Model:
    size: int

    @cached_property
    def double(self):
        return 2 * self.size


def test_equal_values_built_in_two_ways_have_one_digest():
    grid = np.arange(6.0).reshape(2, 3)
    assert digest(grid) == digest(np.asfortranarray(grid))
    by_column = pd.DataFrame({"a": [1.0, 2.0]}).assign(b=["x", "y"], c=[3.0, 4.0])
    by_row = pd.DataFrame([(1.0, "x", 3.0), (2.0, "y", 4.0)], columns=list("abc"))
    assert digest(by_column) == digest(by_row)
    assert digest(Study(target="y")) == digest(Study(target="y", seed=0))
    assert digest(Handle("abc", "here")) == digest(Handle("abc", "there"))


def test_values_that_differ_have_different_digests():
    values = [
        1,
        1.0,
        True,
        "1",
        b"1",
        None,
        [1],
        (1,),
        [[1], 2],
        [[1, 2]],
        ["ab", "c"],
        ["a", "bc"],
        {1},
        {1: 1},
    ]
    values += [np.zeros(2), np.zeros(2, int), np.zeros((2, 1)), np.zeros(0), np.array(["a", None]), Model(1)]
    values += [
        pd.DataFrame({name: [cell]}, index=[row]) for name in "ab" for cell in (1, 2) for row in (0, 1)
    ]
    values += [pd.Categorical(["a"], categories=list(levels)) for levels in ("ab", "ba")]
    values += [
        Study(target="y"),
        Study(target="y", interactions={"bootstraps": 3}),
        Handle("a", ""),
        Handle("b", ""),
    ]
    assert len({digest(value) for value in values}) == len(values)


def test_one_cell_of_a_large_array_counts():
    grid = np.zeros((300_000, 8))
    before = digest(grid)
    grid[-1, -1] = 1e-300
    assert digest(grid) != before


def test_a_fitted_attribute_counts_and_a_remembered_property_does_not():
    model = Model(2)
    assert model.double == 4
    assert digest(model) == digest(Model(2))
    model.coef_ = 0.5
    assert digest(model) != digest(Model(2))


def test_another_process_finds_the_same_digest():
    value = "[{'a', 'b', 'c', 'd'}, pd.DataFrame({'x': ['u', None]})]"
    code = f"import pandas as pd; from holdsup.tasks.cache.digest import digest; print(digest({value}))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == digest(eval(value))
