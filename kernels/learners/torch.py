"""A small neural network in PyTorch, trained on the same derivatives as the boosters.

Each epoch takes the loss's derivatives over all rows, which Cox's likelihood needs, and descends their
quadratic in batches. A fifth of the rows choose the epoch that is kept.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..sample import Sample
from ..sample.splits import holdout
from ..targets import Target
from . import Trainer
from .design import Design
from .probed import Probed, background_of

DEFAULTS = {
    "hidden_layer_sizes": (32, 32),
    "epochs": 60,
    "patience": 8,
    "batch_size": None,
    "learning_rate": 0.01,
    "weight_decay": 0.1,
}
_BATCHES = 8
_LARGEST_BATCH = 1024
_FAR = 5.0


@dataclass(frozen=True, eq=False)
class _Network:
    """The trained weights, which predict without PyTorch and in double precision."""

    design: Design
    layers: list[tuple[np.ndarray, np.ndarray]]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return _forward(self.layers, _inputs(self.design, X), lambda z: z / 2 * (1 + np.tanh(z / 2)))


def unknown(params: dict[str, Any]) -> list[str]:
    return [name for name in params if name not in DEFAULTS]


def bind(sample: Sample, params: dict[str, Any]) -> Trainer:
    settings = DEFAULTS | params
    if min(settings["epochs"], settings["patience"], *settings["hidden_layer_sizes"]) < 1:
        raise InputError("The learner torch needs epochs, patience and hidden_layer_sizes of at least 1.")
    design, background = Design.of(sample), background_of(sample.X, sample.weights)
    inputs = torch.from_numpy(_inputs(design, sample.X).astype(np.float32))

    def train(target: Target, seed: int) -> Probed:
        start, unit = target.start(sample.weights), target.unit(sample.weights)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            layers = _descend(sample.with_target(target), inputs, start, unit, settings, seed)
        finally:
            torch.set_num_threads(threads)
        return Probed(_Network(design, layers), background, start, unit)

    return train


def _inputs(design: Design, X: np.ndarray) -> np.ndarray:
    """An outlier would otherwise carry its batch."""
    return np.clip(design.matrix(X), -_FAR, _FAR)


def _forward(layers: list[Any], values: Any, activation: Any) -> Any:
    for weight, bias in layers[:-1]:
        values = activation(values @ weight + bias)
    return (values @ layers[-1][0] + layers[-1][1])[:, 0]


def _descend(
    sample: Sample, inputs: torch.Tensor, start: float, unit: float, settings: dict[str, Any], seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    # PyTorch's own generator is shared between threads, so every draw comes from this one.
    rng = np.random.default_rng(seed)
    widths = [inputs.shape[1], *settings["hidden_layer_sizes"], 1]
    starts = [(rng.normal(0, a**-0.5, (a, b)), np.zeros(b)) for a, b in pairwise(widths)]
    starts[-1][0][:] *= 0.1
    layers = [[torch.tensor(x, dtype=torch.float32, requires_grad=True) for x in layer] for layer in starts]
    optimiser = torch.optim.AdamW(
        [x for layer in layers for x in layer],
        settings["learning_rate"],
        weight_decay=settings["weight_decay"],
    )
    split = holdout(sample, seed, 5)
    (fitted, own), (judge, held) = ((sample.take(rows), inputs[rows]) for rows in split)
    slopes = fitted.target.boosting(fitted.weights)
    size = settings["batch_size"] or min(len(own) // _BATCHES + 1, _LARGEST_BATCH)

    def output(rows: torch.Tensor) -> torch.Tensor:
        return _forward(layers, rows, torch.nn.functional.silu)

    def eta(values: torch.Tensor) -> np.ndarray:
        return start + unit * values.detach().numpy().astype(float)

    best, least, waited = starts, np.inf, 0
    for _ in range(settings["epochs"]):
        before = output(own).detach()
        first, second = slopes(eta(before))
        # The floor keeps a row that is nearly certain from pulling without limit.
        second = np.maximum(second, fitted.weights * second.mean() / 2)
        first, second = (torch.tensor(x / second.mean(), dtype=torch.float32) for x in (first / unit, second))
        for batch in torch.from_numpy(rng.permutation(len(own))).split(size):
            move = output(own[batch]) - before[batch]
            optimiser.zero_grad()
            ((move * (first[batch] + second[batch] * move / 2)).sum() / size).backward()
            optimiser.step()
        loss = judge.weights @ judge.target.loss(eta(output(held)), judge.weights)
        waited += 1
        if loss < least:
            best = [(w.detach().numpy().astype(float), b.detach().numpy().astype(float)) for w, b in layers]
            least, waited = loss, 0
        if waited == settings["patience"]:
            break
    return best
