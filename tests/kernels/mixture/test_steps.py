import pytest
from trials.region import by_age

from holdsup.kernels.findings import Finding
from holdsup.kernels.inference.gain import Gain
from holdsup.kernels.mixture.confirm import MixturePlan, examine
from holdsup.kernels.mixture.result import Subsets, summarise
from holdsup.kernels.mixture.steps import steps
from holdsup.kernels.model.outcome import OutcomeModel


@pytest.mark.parametrize(
    ("slope", "verdict", "said"),
    [
        ("a slope that grows with age", "unsupported", "gradual"),
        ("a slope that turns at 60", "holds", "a step"),
    ],
)
def test_the_cells_of_two_numbers_hold_only_with_a_step(slope, verdict, said):
    sample = by_age(slope, "continuous", 0, rows=1000).select([0, 1])
    model, pair = OutcomeModel(sample).with_terms([(0, 1)]), (0, 1)
    pairs = {pair: Finding("interaction", ("a", "b"), "holds", "", p_adjusted=1e-9)}
    evidence = Subsets(
        sample.names,
        examine(model, MixturePlan()),
        pairs,
        {pair: Gain(0.1, 0.01)},
        0.05,
        steps(model, [pair]),
    )
    (finding,) = summarise(evidence).findings
    assert (finding.verdict, finding.details["looked_real"]) == (verdict, False)
    assert said in finding.reason
