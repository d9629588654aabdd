"""One person, who is the extreme of three columns and alone in a level, shows in nothing that is written."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from commands import findings_in, holdsup, write_study

from holdsup.flows.study import STAGES

EXTREMES = {"income": 87_654_321.0, "balance": -43_219_876.0, "limit": 65_432_198.0}
LEVEL = "Astronaut"
# With its sign, its separators, and its exponent; and no piece of a digest or a name.
NUMBER = re.compile(r"(?<![\w.])[-−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?(?![\w-])")


def table(rows=1000):
    """The person's columns all have effects, so that each stage has reason to show them."""
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, rows))
    job, hour = random.choice(["clerk", "nurse", "driver"], rows), random.integers(0, 24, rows)
    eta = 2.5 * a * (b > 0) + c**2 - 1 + (job == "nurse") + 1.5 * (hour < 6) - 0.5
    money = pd.DataFrame({"income": 5e4 + 1e4 * a, "balance": 3e3 * b, "limit": 2e4 + 4e3 * c}).round(2)
    frame = money.assign(job=job, hour=hour, arm=random.integers(0, 2, rows), y=random.logistic(eta) > 0)
    frame.loc[3, [*EXTREMES, "job"]] = [*EXTREMES.values(), LEVEL]
    return frame


def traces(content, *, rounded):
    """The level, a value's leading digits and, with `rounded`, any number within 1% of a value."""
    text = content.decode(errors="replace")
    for image in re.findall(r"base64,([\w+/=]+)", text) if rounded else ():
        text += base64.b64decode(image).decode(errors="replace")
    found = [LEVEL] if LEVEL.casefold() in text.casefold() else []
    found += [digits for value in EXTREMES.values() if (digits := f"{abs(value):.0f}") in text]
    for written in NUMBER.findall(text) if rounded else ():
        # In a CSV file a comma may also part two numbers.
        for piece in {written, *written.split(",")}:
            number = float(piece.replace(",", "").replace("−", "-"))
            found += [piece for value in EXTREMES.values() if abs(number / value - 1) < 0.01]
    return found


@pytest.mark.parametrize(
    "shown",
    [b"1,astronaut", b"up to 87,700,000", b"3,-4.32e+07,1", b"base64," + base64.b64encode(b">65400000<")],
)
def test_the_search_finds_a_person_however_written(shown):
    assert traces(shown, rounded=True)
    assert not traces(b"clerk,52000.5,-3100", rounded=True)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The traces in each file of a whole audit, in a home of its own."""
    tmp_path = tmp_path_factory.mktemp("person")
    settings = {"only": [], "cyclical": {"hour": 24}, "treatment": "arm", "seeds": {"n_seeds": 5}}
    study, home, out = write_study(tmp_path, **settings), tmp_path / "home", tmp_path / "out"
    table().to_csv(tmp_path / "table.csv", index=False)
    with holdsup("audit", "--study", study, "--out", out, folder=tmp_path, HOLDSUP_HOME=home) as run:
        assert run.finish() == 0, run.output
    written = findings_in(out)
    assert {stage["name"] for stage in written["stages"] if not stage["skipped"]} >= set(STAGES)
    assert set(EXTREMES) <= {
        name for f in written["findings"] if f["verdict"] == "holds" for name in f["features"]
    }

    # The cache holds the table's rows, as the manual says. Prefect's UI is the same for every table.
    apart = {home / "cache", home / "prefect" / "ui"}
    files = [path for top in (out, home) for path in top.rglob("*") if not apart & set(path.parents)]
    assert {"report.html", "model.json", "mlflow.db", "prefect.db", "prefect.log"} <= {p.name for p in files}
    return {
        str(path.relative_to(tmp_path)): set(traces(path.read_bytes(), rounded=".db" not in path.name))
        for path in [run.log, *files]
        if path.is_file()
    }


def values_in(found, *, models):
    chosen = {name: own for name, own in found.items() if name.endswith("model.json") == models}
    return {name: values for name, own in chosen.items() if (values := own - {LEVEL})}


def test_no_other_file_holds_the_persons_values(found):
    assert values_in(found, models=False) == {}


def test_the_saved_model_holds_none_of_the_persons_values(found):
    assert values_in(found, models=True) == {}


def test_no_file_holds_the_persons_level(found):
    assert [name for name, own in found.items() if LEVEL in own] == []
