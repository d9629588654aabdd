"""Tables with counts, delayed entry and competing events, and the saved model that their audit gives."""

import numpy as np
import pandas as pd

from holdsup.kernels.readable.fitting import ReadableFit
from holdsup.kernels.readable.plan import Spec
from holdsup.tasks.model_folder import model_files


def claims(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 3)), columns=list("abc"))
    frame["years"] = rng.uniform(0.2, 3, rows)
    return frame.assign(y=rng.poisson(frame.years * np.exp(0.6 * frame.a + 0.4 * frame.b)))


def competing(rows=2000, seed=0):
    """Cause 1 has the hazard exp(.7a) / 10, and cause 2 has exp(b) / 5."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((rows, 2)), columns=list("ab"))
    times = rng.exponential([np.full(rows, 15), 10 * np.exp(-0.7 * frame.a), 5 * np.exp(-frame.b)])
    return frame.assign(y=times.min(axis=0), status=times.argmin(axis=0))


def true_incidence(frame, horizon):
    own, other = np.exp(0.7 * frame.a) / 10, np.exp(frame.b) / 5
    return own / (own + other) * -np.expm1(-(own + other) * horizon)


def save_lines(prepared, folder):
    """The model with a line or levels for each feature, as a folder."""
    sample = prepared.sample
    specs = [Spec("line", (name,)) for name in sample.names]
    model = ReadableFit.planned(sample, specs).model(prepared.study.target, prepared.study.horizon)
    for name, content in model_files(model, prepared.recipe).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / "model"
