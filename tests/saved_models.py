"""Saved models with every coding and link, and awkward rows for them. Their coefficients are random."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from holdsup.kernels.export.table import lookup_table
from holdsup.kernels.model.basis import Basis
from holdsup.kernels.model.codings import Bins, Leaves, Levels, Ramps, by_name
from holdsup.kernels.model.term import Term
from holdsup.kernels.ordinal.questions import DECOMPOSITIONS
from holdsup.kernels.readable.model import FittedTerm, ReadableModel
from holdsup.kernels.regions.rules import Condition
from holdsup.kernels.sample.features import Feature, encode
from holdsup.kernels.targets.amount import Mean
from holdsup.kernels.targets.binary import Chance
from holdsup.kernels.targets.continuous import Value
from holdsup.kernels.targets.grades import Grades
from holdsup.kernels.targets.risk import Risk
from holdsup.tasks.model_folder import SavedModel, load_model
from holdsup.tasks.outputs.formats import csv_bytes
from holdsup.tasks.tables.recipe import Reading, Recipe

FORMAT_1 = Path(__file__).parent / "fixtures" / "format1"
AGE, TOWN = 'age "at" entry', "town's name; --"
TOWNS = ("St. John's", 'The "Hill"', "Århus", "a\\b%s", "x'); DROP TABLE loans; --")
FEATURES = (
    Feature(AGE),
    Feature(TOWN, "category", TOWNS),
    Feature("visits", special=(-1.0, 999.0)),
    Feature("hour", period=24),
    Feature("opened", "date"),
    Feature("term", "category", ("012", "36")),
    Feature("owner", "category", ("False", "True")),
    Feature("rating"),
)
_GRADES = ("low", "isn't low", "unused", "high", "top"), (0, 1, 3, 4)
_HAZARDS = (-700.0, -3.0, -3.0, -1.0), (-700.0, -2.0, -1.0, -0.5)
LINKS = {
    "value": (Value(), 1),
    "chance": (Chance(("no", "yes")), 1),
    "mean": (Mean(), 1),
    "rate": (Mean("years"), 1),
    "risk": (Risk(5.0, -1.0), 1),
    "competing": (Risk(5.0, -1.2, (0.0, 1.0, 3.0, 6.0), _HAZARDS), 2),
    "cumulative": (Grades(*_GRADES, cuts=(-1.0, 0.3, 2.0)), 1),
} | {how: (Grades(*_GRADES, decomposition=how), 3) for how in DECOMPOSITIONS}
NAMES = [*LINKS, "continuous", "binary", "ordinal", "decomposed", "survival"]


def awkward_rows(count=300, seed=0):
    """With gaps, codes, new levels, wild values, and values that lie exactly on knots and cuts."""
    rng = np.random.default_rng(seed)

    def drawn(*options):
        return pd.Series(options, dtype=object).sample(count, replace=True, random_state=rng).to_numpy()

    opened = pd.Timestamp("2019-06-01") + pd.to_timedelta(rng.integers(0, 30_000, count), unit="h")
    rows = pd.DataFrame(
        {
            AGE: drawn(*rng.uniform(0, 100, 20), 18, 30.1, 65, None, -1e6, 1e9).astype(float),
            TOWN: drawn(*TOWNS, None, "O'Hara", " ST. JOHN'S ", "ÅRHUS", "", "n/a"),
            "visits": drawn(0, 0.5, 1, 1.5, 2, 2.5, 3, 40, -1, 999, None).astype(float),
            "hour": drawn(*range(24), 5.5, None).astype(float),
            "opened": pd.Series(opened).mask(rng.random(count) < 0.1),
            "term": drawn(12, 36, 60),
            "owner": drawn(True, False),
            "rating": drawn(1, 1.5, 2, 3, 4, 9, None).astype(float),
            "years": drawn(0, 0.5, 2, None).astype(float),
            "age": drawn(*rng.uniform(0, 100, 20), None).astype(float),
            "dose": drawn(*rng.uniform(-1, 2, 20), 0.5, None).astype(float),
            "town": drawn("Ayr", "Bude", "Cork", "Elgin", None),
        }
    )
    return rows.astype({"term": int, "owner": bool, TOWN: "str", "town": "str"})


def saved_model(name, seed=0):
    if name not in LINKS:
        return load_model(FORMAT_1 / f"{name}.json")
    (link, sums), rng = LINKS[name], np.random.default_rng(seed)
    age = Ramps(AGE, Basis(missing=True), (18.0, 30.1, 44.0, 65.0), (15.0, 90.0))
    town = Levels(TOWN, Basis(levels=(0.0, 1.0, 2.0, 3.0, 4.0), missing=True))
    visits = Ramps("visits", Basis(levels=(999.0,), special=(-1.0, 999.0)), (0.0, 1.0, 3.0), (0.0, 3.0))
    young = (Condition(AGE, high=44.0, missing=True),)
    regions = Leaves((young, (Condition(AGE, low=44.0), Condition(TOWN, levels=(0.0, 2.0)))))
    codings = [
        ("curve", age),
        ("levels", town),
        ("curve", visits),
        ("bins", Bins("hour", Basis(), (6.0, 9.0, 22.0), 24)),
        ("bins", Bins("rating", Basis(missing=True), (1.0, 2.0, 4.0))),
        ("curve", Ramps("opened", Basis(), (18300.0, 18500.0, 19000.0), (18200.0, 19100.0))),
        ("levels", Levels("term", Basis(levels=(0.0, 1.0)))),
        ("levels", Levels("owner", Basis(levels=(0.0, 1.0)))),
        ("pair", age, visits),
        ("pair", town, age),
        ("region", visits, regions),
    ]
    values = by_name(encode(awkward_rows(seed=seed), FEATURES), FEATURES)
    terms = []
    for form, *own in codings:
        term = Term.of(form, values, *own)
        coefficients = rng.normal(0, 0.5, (sums, term.width)).tolist()
        terms.append(FittedTerm(form, term.factors, tuple(map(tuple, coefficients))))
    model = ReadableModel("y", FEATURES, link, tuple(rng.normal(size=sums).tolist()), tuple(terms))
    readings = {f.name: Reading("text" if f.categorical else f.kind) for f in model.inputs}
    return SavedModel(model, Recipe(readings))


def published(model):
    text = io.BytesIO(csv_bytes(lookup_table(model)))
    return pd.read_csv(text, dtype=str, keep_default_na=False).to_dict("records")


def by_hand(table, rows, which="1"):
    """One sum for each row, by the manual's rule and with none of holdsup's code."""
    total, done = np.zeros(len(rows)), {}
    for line in table:
        if line["term"] == "link" or line.get("sum", "1") != which:
            continue
        matches, distances = ~done.setdefault(line["term"], np.zeros(len(rows), dtype=bool)), {}
        for letter, end in zip("xyz", ["", "_2", "_3"], strict=True):
            if not line.get(f"feature{end}"):
                continue
            x, when = rows[line[f"feature{end}"]], line[f"when{end}"]
            if x.dtype.kind == "M":
                x = (x - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
            if when == "missing":
                matches &= x.isna()
            elif when == "equals":
                matches &= x == (float if x.dtype.kind == "f" else str)(line[f"value{end}"])
            elif when == "range":
                low, high = line.get(f"from{end}") or "-inf", line.get(f"to{end}") or "inf"
                matches &= (x >= float(low)) & (x < float(high))
                distances[letter] = x - float(line.get(f"origin{end}") or 0)
        effect = float(line.get("effect") or line["points"])
        for name in (name for name in line if name.startswith("per_") and line[name]):
            effect += float(line[name]) * np.prod([distances[letter] for letter in name[4:]], axis=0)
        total += np.where(matches, effect, 0)
        done[line["term"]] |= np.asarray(matches)
    assert all(covered.all() for covered in done.values())
    return total
