"""The unit of work of the `attribution` stage."""

import pandas as pd

from ...kernels.attribution.groups import completed, correlated
from ...kernels.attribution.layers import Layers, in_blocks
from ...kernels.learners.probed import Probed
from ...kernels.sample.splits import thin
from ..cache.caching import cached
from ..cache.store import Handle, load


@cached
def layer_tables(
    data: Handle, model: Handle, groups: dict[str, list[str]], correlation: float
) -> tuple[dict[str, pd.DataFrame], int, bool]:
    """The layers by group and by feature, the rows that they average over, and whether they are exact."""
    sample, fitted = load(data), load(model)
    chosen = completed(groups, sample.names) if groups else correlated(sample.X, sample.features, correlation)
    probed = isinstance(fitted, Probed)
    rows = thin(sample, fitted.affordable_rows(), 0) if probed else sample
    like = pd.DataFrame(rows.X, columns=rows.names)
    layers = Layers.of(in_blocks(fitted.shap_interactions, rows.X), chosen, like, rows.weights)
    by_group = layers.compare()
    by_feature = layers.summary(3).rename(columns={"importance": "layer_3"})
    owners = {name: group for group, names in chosen.items() for name in names}
    by_group.insert(1, "features", [len(chosen[group]) for group in by_group.group])
    by_feature.insert(1, "group", by_feature.feature.map(owners))
    return {"groups": by_group, "features": by_feature}, len(rows), not probed
