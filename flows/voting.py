"""The vote: each learner's magnitudes against its own additive null, with their spread and AUC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.learners import Learner, labels
from ..kernels.pairs import Pair
from ..kernels.pairs.magnitude import bootstrap_spread
from ..kernels.pairs.result import Ballot
from ..kernels.pairs.vote import Vote, settled, vote
from ..tasks import interactions as tasks
from ..tasks.caching import Cached
from ..tasks.fanout import fan_out, run
from ..tasks.samples import fit_learner
from ..tasks.store import Handle

_BATCH = 10


@dataclass(frozen=True)
class Election:
    data: Handle
    learners: list[Learner]
    surrogate: Learner | None
    pairs: list[Pair]
    null_draws: int
    bootstraps: int
    early_stop: bool
    alpha: float
    seed: int

    def hold(self) -> list[Ballot]:
        data, pairs, seed = self.data, self.pairs, self.seed
        fits = [{"data": data, "learner": learner, "seed": seed} for learner in self.learners]
        models = fan_out(fit_learner, fits, "full fits", share=0.01)
        folds = self._for_each(
            tasks.cross_fit, self.learners, [{"fold": k} for k in range(tasks.FOLDS)], "folds", 0.03
        )
        rows, etas, terms = zip(*(map(np.concatenate, zip(*own, strict=True)) for own in folds), strict=True)
        looks = [
            {"data": data, "model": model, "pairs": pairs, "rows": rows[0], "held_out": held_out}
            for model, held_out in zip(models, terms, strict=True)
        ]
        observed, aucs = zip(*fan_out(tasks.observe, looks, "magnitudes", share=0.01), strict=True)
        null = run(
            tasks.additive_null,
            "additive null",
            data=data,
            surrogate=self.surrogate,
            rows=rows[0],
            held_out=etas[0],
            seed=seed,
        )
        nulls = self._null_draws(null, observed)
        resamples = self._for_each(
            tasks.bootstrap_batch, self.learners, _batches(0, self.bootstraps), "bootstraps", 0.15
        )
        return [
            Ballot(
                name, seen, drawn, bootstrap_spread(np.concatenate(resampled)), auc, self._votes(seen, drawn)
            )
            for name, seen, drawn, resampled, auc in zip(
                labels(self.learners), observed, nulls, resamples, aucs, strict=True
            )
        ]

    def _null_draws(self, null: Handle, observed: Sequence[np.ndarray]) -> list[np.ndarray]:
        """(draws, pairs) for each learner, in rounds that double until its votes are settled."""
        most, done = self.null_draws, 0
        drawn = [np.empty((0, len(self.pairs))) for _ in self.learners]
        unsettled = list(range(len(self.learners)))
        while unsettled:
            end = min(2 * done + 2 * _BATCH, most) if self.early_stop else most
            calls = [batch | {"null": null} for batch in _batches(done, end)]
            learners, label = [self.learners[k] for k in unsettled], f"null draws {done + 1} to {end}"
            found = self._for_each(tasks.null_batch, learners, calls, label, 0.55 * (end - done) / most)
            for k, batches in zip(unsettled, found, strict=True):
                drawn[k] = np.concatenate([drawn[k], *batches])
            unsettled = [k for k in unsettled if not settled(observed[k], drawn[k], most, self.alpha)]
            done = end
        return drawn

    def _votes(self, observed: np.ndarray, null: np.ndarray) -> list[Vote]:
        return [
            vote(seen, drawn, self.null_draws, self.alpha, early_stop=self.early_stop)
            for seen, drawn in zip(observed, null.T, strict=True)
        ]

    def _for_each(
        self,
        task: Cached[..., Any],
        learners: list[Learner],
        calls: list[dict[str, Any]],
        label: str,
        share: float,
    ) -> list[list[Any]]:
        """Each learner's results for the calls, all in one fan-out."""
        shared = {"data": self.data, "pairs": self.pairs, "seed": self.seed}
        every = [shared | call | {"learner": learner} for learner in learners for call in calls]
        results = fan_out(task, every, label, share=share)
        return [results[start : start + len(calls)] for start in range(0, len(results), len(calls))]


def _batches(start: int, end: int) -> list[dict[str, Any]]:
    return [{"draws": list(range(first, min(first + _BATCH, end)))} for first in range(start, end, _BATCH)]
