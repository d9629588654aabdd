"""The units of work of a validation. `rows` is a stored Batch."""

from ...kernels.findings import ModelScore
from ...kernels.readable.model import ReadableModel
from ...kernels.targets.link import Link
from ...kernels.validation import calibration, groups, replication, rival, stability
from ...kernels.validation.checks import Part
from ...kernels.validation.development import Development
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def summarise_development(data: Handle, model: ReadableModel, held_out: ModelScore) -> Development:
    """What a saved model remembers of the sample that it was fitted to."""
    return Development.of(model, load(data), held_out)


@cached
def check_stability(rows: Handle, model: ReadableModel, development: Development | None) -> Part:
    """Compare the score and each feature with development."""
    return stability.stability(model, development, load(rows))


@cached
def check_performance(
    rows: Handle, link: Link, development: Development | None, cutoff: float | None
) -> Part:
    """Measure discrimination and calibration."""
    return calibration.performance(link, development, load(rows), cutoff)


@cached
def check_terms(rows: Handle, model: ReadableModel, development: Development | None, alpha: float) -> Part:
    """Test whether each pair and curve replicates."""
    return replication.replication(model, development, load(rows), alpha)


@cached
def check_groups(
    rows: Handle, link: Link, development: Development | None, split: Handle, cutoff: float | None
) -> Part:
    """Repeat the checks in each group."""
    return groups.by_group(link, development, load(rows), load(split), cutoff)


@cached
def check_rival(rows: Handle, link: Link, scores: Handle) -> Part:
    """Compare the model with a rival on the same rows."""
    return rival.against_rival(link, load(rows), load(scores))
