"""What a stage is given."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..kernels.findings import DataSummary, StageResult
from ..kernels.pairs.screen import PairTests
from ..kernels.sample import Sample
from ..kernels.sample.splits import Folds
from ..tasks import fanout
from ..tasks.cache.store import Handle, load
from ..tasks.stages.interactions import fit_outcome
from ..tasks.tables.recipe import Recipe
from .study import Study


class Outcome(NamedTuple):
    """The stored OutcomeModel of all the rows, and its evidence on every pair."""

    model: Handle
    pairs: PairTests


@dataclass(frozen=True)
class Context:
    """Tasks take `train`, or other Handles, and the settings that they use: never the whole context."""

    study: Study
    train: Handle
    summary: DataSummary
    results: dict[str, StageResult] = field(default_factory=dict, repr=False)
    recipe: Recipe = field(default_factory=Recipe)

    def sample(self) -> Sample:
        """All the rows, which `train` stores."""
        return load(self.train)

    @cached_property
    def outcome(self) -> Outcome:
        """Fitted once, for all the stages that need it."""
        return Outcome(*fanout.run(fit_outcome, "outcome model", data=self.train, alpha=self.study.alpha))

    def folds(self, count: int = 5) -> Folds:
        return Folds(count, self.study.seed)

    def earlier(self, stage: str) -> StageResult | None:
        """What a stage found, if this one names it in `NEEDS` or `AFTER` and it has run in this audit."""
        return self.results.get(stage)
