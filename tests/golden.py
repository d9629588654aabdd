"""Whole audits of sixteen small tables, whose findings guard a change that should leave them alone.

After a change that is meant to move them, record them again with: python tests/golden.py
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from running import run_stages

FILE = Path(__file__).parent / "fixtures" / "golden.json"
KINDS = ("binary", "continuous", "ordinal", "survival")
DESIGNS = ("independent", "grouped", "timed", "panel")
CASES = [f"{kind} {design}" for kind, design in product(KINDS, DESIGNS)]
SMALL = {
    "effort": "quick",
    "learners": [{"family": "lightgbm", "params": {"num_iterations": 30}}],
    "interactions": {"null_draws": 20, "bootstraps": 2},
    "regions": {"resamples": 0},
    "only": ["bins", "interactions", "representations", "regions", "mixture", "recommend", "models"],
    "bins": {"uplift_pairs": 0},
    "cyclical": {"hour": 24},
}


def table(kind, design, rows=1800):
    """A product of a and b, a curve in c, a night window, a slope of a that differs by kind, and noise."""
    rng = np.random.default_rng([KINDS.index(kind), DESIGNS.index(design)])
    frame = pd.DataFrame(rng.standard_normal((rows, 4)), columns=["a", "b", "c", "noise"])
    frame["hour"], frame["kind"] = rng.integers(24, size=rows), rng.choice(["x", "y"], rows)
    eta = frame.a * (0.7 * frame.b + 1.2 * (frame.kind == "y")) + 0.5 * frame.c**2 + (frame.hour < 6) - 1
    frame["c"] = frame.c.mask(rng.random(rows) < 0.05)
    settings = {"target": "y"}
    for name, units, designs in [("group", 90, ("grouped", "panel")), ("time", 60, ("timed", "panel"))]:
        if design in designs:
            frame[f"the_{name}"] = codes = rng.integers(units, size=rows)
            eta, settings[name] = eta + 0.4 * rng.standard_normal(units)[codes], f"the_{name}"
    latent = eta + rng.logistic(size=rows)
    if kind == "survival":
        wait, leaves = rng.exponential(np.exp(-eta)), rng.exponential(3, rows)
        frame = frame.assign(y=np.minimum(wait, leaves), ended=1 * (wait <= leaves))
        return frame, settings | {"event": "ended"}
    if kind == "ordinal":
        return frame.assign(y=np.digitize(latent, [-1.5, 0, 1.5])), settings | {"order": list("0123")}
    return frame.assign(y=1 * (latent > 0) if kind == "binary" else latent), settings


def findings(case):
    """[verdict, effect, -log10 p] for each finding, and each model's score."""
    frame, settings = table(*case.split())
    result = run_stages(frame, **settings, **SMALL)
    found = {
        " ".join([f.kind, *f.features, f.details.get("name", "")]).strip(): [
            f.verdict,
            None if f.effect is None else round(f.effect, 3),
            None if f.p_value is None else round(-np.log10(max(f.p_value, 1e-300)), 2) + 0.0,
        ]
        for f in result.findings
    }
    return found | {f"model {m.name}": ["scored", round(m.score, 3), None] for m in result.models}


if __name__ == "__main__":
    lines = [f"{json.dumps(case)}: {json.dumps(findings(case))}" for case in CASES]
    Path(sys.argv[1] if sys.argv[1:] else FILE).write_text("{\n" + ",\n".join(lines) + "\n}\n")
