"""What a stage is given."""

from dataclasses import dataclass, field

from ..kernels.findings import DataSummary, StageResult
from ..kernels.sample import Sample
from ..tasks.store import Handle, load
from ..tasks.tables.recipe import Recipe
from .study import Study


@dataclass(frozen=True)
class Context:
    """Tasks take `train`, or other Handles, and the settings that they use: never the whole context."""

    study: Study
    train: Handle
    holdout: Handle
    summary: DataSummary
    results: dict[str, StageResult] = field(default_factory=dict, repr=False)
    recipe: Recipe = field(default_factory=Recipe)

    def sample(self) -> Sample:
        """The training rows."""
        return load(self.train)

    def earlier(self, stage: str) -> StageResult | None:
        """What a stage found, if it has run in this audit."""
        return self.results.get(stage)
