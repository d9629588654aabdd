"""The unit of work of the `representations` stage."""

from ...kernels.representations import audit
from ...kernels.representations.protocol import Protocol
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def examine_formulas(
    outcome: Handle, plan: audit.FormulaPlan, protocol: Protocol
) -> dict[audit.Names, audit.Examined]:
    """Test and refute each formula, and measure its share of the pair's gain."""
    return audit.examine(load(outcome), plan, protocol)
