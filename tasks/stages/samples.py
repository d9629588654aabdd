"""Tasks that several stages share: smaller samples, and the black box."""

from ...kernels.learners import Learner
from ...kernels.sample.splits import thin
from ..cache.caching import cached
from ..cache.store import Handle, load, put


def thinned(data: Handle, rows: int, seed: int) -> Handle:
    """At most `rows` rows of a stored sample."""
    sample = load(data)
    return data if len(sample) <= rows else put(thin(sample, rows, seed))


def thinned_by_events(data: Handle, rows: int, most: int, seed: int) -> Handle:
    """`rows` rows, or up to `most` where events are so rare that those would hold under one in fifteen."""
    sample = load(data)
    # The effective size counts an event as three rows.
    needed = rows / 5 * len(sample) / max(sample.target.effective_size(), 1)
    return thinned(data, int(min(max(rows, needed), most)), seed)


@cached
def fit_learner(data: Handle, learner: Learner, seed: int) -> Handle:
    """Fit a learner to a sample, and store the model."""
    return put(learner.fit(load(data), seed))
