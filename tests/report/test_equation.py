"""A reader with the printed tables and a calculator gets what `predict` gives."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from saved_models import LINKS, TOWN, TOWNS, awkward_rows, saved_model
from scipy.special import expit, softmax

from holdsup.kernels.model.codings import Levels, Ramps
from holdsup.report.sections.equation import blocks


def number(text):
    return float(text.replace("−", "-"))


def shares(labels, value):
    """How much of each listed entry a value takes, by the printed instructions."""
    for name in (
        "(missing)" if pd.isna(value) else value,
        f"code {value:g}" if isinstance(value, float) else "",
    ):
        if name in labels:
            return np.array([label == name for label in labels], dtype=float)
    if pd.isna(value) or isinstance(value, str):
        return np.zeros(len(labels))
    read = (lambda text: pd.Timestamp(text).toordinal()) if isinstance(value, pd.Timestamp) else float
    line = [at for at, label in enumerate(labels) if not label.startswith(("code", "("))]
    knots = [read(labels[at]) for at in line]
    return np.array([np.interp(read(value), knots, own[line]) for own in np.eye(len(labels))])


def on_paper(fold, row):
    """The totals S, and the constants of the link."""
    opening, _, *grids = fold.blocks
    totals = np.array([number(own) for own in re.findall(r"(?:from|:) (−?\d+\.\d+)", opening.text)])
    constants, seen = {}, []
    for grid in grids:
        names, cells = [name for name, _ in grid.rows], np.vectorize(number)([own for _, own in grid.rows])
        if "↓" in grid.corner:
            down, across = grid.corner.removesuffix(" →").split(" ↓ ")
            added = shares(names, row[down]) @ cells @ shares(grid.heads, row[across])
            totals[seen.count({down, across})] += added
            seen.append({down, across})
        elif grid.corner in row:
            totals += cells @ shares(grid.heads, row[grid.corner])
        else:
            constants = dict(zip(names, cells, strict=True))
    return totals, constants


def incidence(totals, a, b):
    own, other = a * np.exp(totals[0]), b * np.exp(totals[1])
    at_risk = np.exp(-np.cumsum(np.r_[0, own + other]))
    return -np.diff(at_risk) @ (own / (own + other))


def grades(above):
    return -np.diff(np.r_[1, above, 0])


# By link: words that the rule must have, the output, and the rule as arithmetic.
RULES = {
    "value": ("y is S.", "prediction", lambda s: s),
    "chance": ("y is yes is 1 / (1 + exp(−S))", "probability", expit),
    "mean": ("exp(S).", "prediction", np.exp),
    "rate": ("exp(S) times years", "rate", np.exp),
    "risk": ("y = 5 is 1 − exp(−0.3679 × exp(S))", "risk", lambda s: 1 - np.exp(-0.3679 * np.exp(s))),
    "competing": ("A / (A + B)", "risk", incidence),
    "cumulative": ("1 / (1 + exp(cut − S))", "probability_", lambda s, cut: grades(expit(s - cut))),
    "one-vs-following": ("Sort", "probability_", lambda s: grades(np.sort(expit(s))[::-1])),
    "continuation-ratio": ("Multiply", "probability_", lambda s: grades(np.cumprod(expit(s)))),
    "one-vs-next": ("share of the weights", "probability_", lambda s: softmax(np.cumsum(np.r_[0, s]))),
}


@pytest.mark.parametrize("link", LINKS)
def test_the_printed_tables_give_each_rows_forecast(link):
    model = saved_model(link).model
    today = [t for t in model.terms if all(isinstance(f.coding, Ramps | Levels) for f in t.factors)]
    model = replace(model, terms=tuple(term for term in today if term.title not in ("term", "owner")))
    rows = awkward_rows(60)
    rows = rows[rows[TOWN].isin([*TOWNS, "O'Hara"]) | rows[TOWN].isna()]
    rows = rows.assign(opened=rows.opened.dt.floor("D"))
    (fold,), (words, output, rule) = blocks(model), RULES[link]
    expected = model.predict(rows).filter(regex=f"^{output}(?!unused)").to_numpy(float)
    worked = [
        rule(totals, **constants) for totals, constants in (on_paper(fold, r) for _, r in rows.iterrows())
    ]
    assert words in fold.blocks[0].text
    assert np.reshape(worked, expected.shape) == pytest.approx(expected, rel=0.005, abs=0.002)
