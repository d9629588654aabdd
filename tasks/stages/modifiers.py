"""The units of work of the `modifiers` stage."""

from ...kernels.inference.status import Evidence
from ...kernels.modifiers.effects import Effects, estimate_effects
from ...kernels.modifiers.screen import screen_modifiers
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def modifier_tests(model: Handle, treatment: int, modifiers: list[int], alpha: float) -> dict[int, Evidence]:
    """Test the treatment's product with each modifier, as one family."""
    return screen_modifiers(load(model), treatment, modifiers, alpha)


@cached
def treatment_effects(model: Handle, treatment: int, modifiers: list[int], horizon: float | None) -> Effects:
    """Estimate the treatment's effect overall, in subgroups and along numbers."""
    return estimate_effects(load(model), treatment, modifiers, horizon)
