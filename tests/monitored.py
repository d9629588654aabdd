"""Loans to develop a model on and to monitor it with."""

import numpy as np
import pandas as pd
from running import run_stages, stage_of
from scipy.special import expit

QUICK = {"only": ["models"], "effort": "quick", "models": {"bootstraps": 100}, "learners": ["lightgbm"]}


def loans(rows, seed, times=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"income": rng.lognormal(10, 0.5, rows).round(2), "age": rng.integers(20, 80, rows)})
    frame["job"] = rng.choice(["clerk", "nurse", "<b>chef</b>"], rows)
    risk = expit(-1.8 - np.log(frame.income / 22_000) + (50 - frame.age) / 25 + (frame.job == "nurse") * 0.8)
    return frame.assign(outcome=np.where(rng.random(rows) < times * risk, "default", "repaid"))


def saved(folder, frame, **settings):
    for name, content in stage_of(run_stages(frame, **QUICK, **settings), "models").files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / "model"
