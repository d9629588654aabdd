"""What a user can say about a scorecard."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..cyclical.circle import Rules
from ..targets.binary import Scaling


@dataclass(frozen=True)
class CardSettings:
    """How a scorecard is classed and scaled.

    Attributes
    ----------
    cuts
        For a feature, the encoded values at which its classes start.
    min_share
        The least share of the rows in a class that optbinning chooses.
    monotone
        For a feature, whether the event's chance may only go `up` or `down` with it, or either (`auto`).
    keep, max_features
        Features that stay however little they add, and the most that the card may have.
    arcs, alpha, seed
        For the bins of cyclical features.
    """

    scaling: Scaling = field(default_factory=Scaling)
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    min_share: float = 0.05
    monotone: Mapping[str, str] = field(default_factory=dict)
    keep: Collection[str] = ()
    max_features: int | None = None
    arcs: Rules = field(default_factory=Rules)
    alpha: float = 0.05
    seed: int = 0
