"""The vote: each learner's magnitudes against its own additive null, with their spread and AUC."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels.learners import Learner, labels
from ..kernels.model.term import Pair
from ..kernels.pairs.magnitude import bootstrap_spread
from ..kernels.pairs.result import Ballot
from ..kernels.pairs.vote import Vote, settled, vote
from ..kernels.sample.splits import Folds
from ..tasks.cache.store import Handle
from ..tasks.fanout import batches, run, started
from ..tasks.stages import interactions as tasks

_BATCH = 20


@dataclass(frozen=True)
class Election:
    data: Handle
    learners: list[Learner]
    surrogate: Learner | None
    pairs: list[Pair]
    folds: Folds
    null_draws: int
    bootstraps: int
    early_stop: bool
    alpha: float
    seed: int

    def hold(self) -> list[Ballot]:
        """The bootstraps need no other step, so they keep the workers busy while the null is fitted."""
        looks = [self._call(learner, folds=self.folds) for learner in self.learners]
        resamples = batches(range(self.bootstraps), _BATCH)
        refits = [self._call(learner, draws=draws) for learner in self.learners for draws in resamples]
        with (
            started(tasks.observe, looks, "folds", share=0.05) as observed,
            started(tasks.bootstrap_batch, refits, "bootstraps", share=0.15) as resampled,
        ):
            seen = observed()
            noise = {"rows": seen[0].rows, "held_out": seen[0].held_out, "seed": self.seed}
            null = run(
                tasks.additive_null, "additive null", data=self.data, surrogate=self.surrogate, **noise
            )
            nulls = self._null_draws(null, [own.magnitudes for own in seen])
            spreads = [bootstrap_spread(np.concatenate(own)) for own in batches(resampled(), len(resamples))]
        return [
            Ballot(name, own.magnitudes, drawn, spread, own.term_auc, self._votes(own.magnitudes, drawn))
            for name, own, drawn, spread in zip(labels(self.learners), seen, nulls, spreads, strict=True)
        ]

    def _null_draws(self, null: Handle, observed: Sequence[np.ndarray]) -> list[np.ndarray]:
        """(draws, pairs) for each learner, in rounds that double until its votes are settled.

        A learner's next round is queued behind the others' rounds, so no worker waits for a round to end.
        """
        most, names = self.null_draws, labels(self.learners)
        drawn = [np.empty((0, len(self.pairs))) for _ in self.learners]
        with ExitStack() as stack:

            def next_round(k: int) -> tuple[int, Callable[[], list[np.ndarray]]]:
                done = len(drawn[k])
                end = min(2 * done + _BATCH, most) if self.early_stop else most
                parts = batches(range(done, end), _BATCH)
                calls = [self._call(self.learners[k], null=null, draws=draws) for draws in parts]
                label, share = f"{names[k]} null draws {done + 1} to {end}", (end - done) / most / len(names)
                return k, stack.enter_context(started(tasks.null_batch, calls, label, share=0.55 * share))

            rounds = deque(map(next_round, range(len(names))))
            while rounds:
                k, results = rounds.popleft()
                drawn[k] = np.concatenate([drawn[k], *results()])
                if not settled(observed[k], drawn[k], most, self.alpha):
                    rounds.append(next_round(k))
        return drawn

    def _votes(self, observed: np.ndarray, null: np.ndarray) -> list[Vote]:
        return [
            vote(seen, drawn, self.null_draws, self.alpha, early_stop=self.early_stop)
            for seen, drawn in zip(observed, null.T, strict=True)
        ]

    def _call(self, learner: Learner, **others: Any) -> dict[str, Any]:
        return {"data": self.data, "learner": learner, "pairs": self.pairs, "seed": self.seed, **others}
