"""The vote: each learner's magnitudes against its own additive null, with their spread and AUC."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
from ..tasks.fanout import batches, stacked, started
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
        """The bootstraps need no other step, so they keep the workers busy while the null is fitted."""
        data, pairs, seed = self.data, self.pairs, self.seed
        fits = [{"data": data, "learner": learner, "seed": seed} for learner in self.learners]
        each_fold = [{"fold": k} for k in range(tasks.FOLDS)]
        with (
            self._for_each(tasks.cross_fit, self.learners, each_fold, "folds", 0.03) as folds,
            started(fit_learner, fits, "full fits", share=0.01) as models,
        ):
            rows, etas, terms = zip(*map(stacked, folds()), strict=True)
            looks = [
                {"data": data, "model": model, "pairs": pairs, "rows": rows[0], "held_out": held_out}
                for model, held_out in zip(models(), terms, strict=True)
            ]
        noise = {
            "data": data,
            "surrogate": self.surrogate,
            "rows": rows[0],
            "held_out": etas[0],
            "seed": seed,
        }
        resamples = _draws(0, self.bootstraps)
        with (
            started(tasks.additive_null, [noise], "additive null", share=0.01) as null,
            started(tasks.observe, looks, "magnitudes", share=0.01) as sizes,
            self._for_each(tasks.bootstrap_batch, self.learners, resamples, "bootstraps", 0.15) as resampled,
        ):
            observed, aucs = zip(*sizes(), strict=True)
            nulls = self._null_draws(null()[0], observed)
            spreads = [bootstrap_spread(np.concatenate(parts)) for parts in resampled()]
        return [
            Ballot(name, seen, drawn, spread, auc, self._votes(seen, drawn))
            for name, seen, drawn, spread, auc in zip(
                labels(self.learners), observed, nulls, spreads, aucs, strict=True
            )
        ]

    def _null_draws(self, null: Handle, observed: Sequence[np.ndarray]) -> list[np.ndarray]:
        """(draws, pairs) for each learner, in rounds that double until its votes are settled."""
        most, done = self.null_draws, 0
        drawn = [np.empty((0, len(self.pairs))) for _ in self.learners]
        unsettled = list(range(len(self.learners)))
        while unsettled:
            end = min(2 * done + 2 * _BATCH, most) if self.early_stop else most
            calls = [batch | {"null": null} for batch in _draws(done, end)]
            learners, label = [self.learners[k] for k in unsettled], f"null draws {done + 1} to {end}"
            with self._for_each(
                tasks.null_batch, learners, calls, label, 0.55 * (end - done) / most
            ) as found:
                for k, parts in zip(unsettled, found(), strict=True):
                    drawn[k] = np.concatenate([drawn[k], *parts])
            unsettled = [k for k in unsettled if not settled(observed[k], drawn[k], most, self.alpha)]
            done = end
        return drawn

    def _votes(self, observed: np.ndarray, null: np.ndarray) -> list[Vote]:
        return [
            vote(seen, drawn, self.null_draws, self.alpha, early_stop=self.early_stop)
            for seen, drawn in zip(observed, null.T, strict=True)
        ]

    @contextmanager
    def _for_each(
        self,
        task: Cached[..., Any],
        learners: list[Learner],
        calls: list[dict[str, Any]],
        label: str,
        share: float,
    ) -> Iterator[Callable[[], list[list[Any]]]]:
        """As `started`, with each learner's results for the calls."""
        shared = {"data": self.data, "pairs": self.pairs, "seed": self.seed}
        every = [shared | call | {"learner": learner} for learner in learners for call in calls]
        with started(task, every, label, share=share) as results:
            yield lambda: batches(results(), len(calls))


def _draws(start: int, end: int) -> list[dict[str, Any]]:
    return [{"draws": draws} for draws in batches(range(start, end), _BATCH)]
