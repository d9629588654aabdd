"""Where the rows are too few, or too one-sided, for the readable model to take them at their word."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..labels import FEWEST_NAMED
from ..sample import Sample
from ..sample.features import Feature

_AVERAGE = "too few rows for an effect of their own, so they get the average"


def sparse_cases(sample: Sample, features: Sequence[Feature]) -> pd.DataFrame:
    """A row for each case among a model's `features`. Pooled levels are counted, and not named."""
    rows = [(feature.name, *case) for feature in features for case in _cases(sample, feature)]
    return pd.DataFrame(rows, columns=["feature", "case", "rows", "treatment"])


def _cases(sample: Sample, named: Feature) -> Iterator[tuple[str, int, str]]:
    j, events = sample.index(named.name), sample.target.events
    feature, x = sample.features[j], sample.X[:, j]
    groups = dict(zip(map(feature.label, (np.nan, *feature.special)), feature.gaps(x), strict=True))
    if feature.categorical:
        groups |= {level: x == feature.levels.index(level) for level in named.levels}
        if rare := int((~np.any([*groups.values()], axis=0)).sum()):
            yield "rare levels", rare, _AVERAGE
    elif len(line := x[feature.on_line(x)]):
        values, counts = np.unique(line, return_counts=True)
        if counts.max() > max(len(line) / 2, FEWEST_NAMED) and counts.sum() - counts.max() >= FEWEST_NAMED:
            usual = values[counts.argmax()]
            groups[f"other than {feature.label(usual)}"] = feature.on_line(x) & (x != usual)
    for name, rows in groups.items():
        count, own = int(rows.sum()), np.empty(0) if events is None else events[rows]
        if 0 < count < FEWEST_NAMED:
            yield name, count, _AVERAGE
        # Only where chance would have put a row on the other side.
        elif len(own) and not np.ptp(own) and count * np.mean(events != own[0]) >= 1:
            yield name, count, f"{'all have' if own[0] else 'none has'} the event, and the effect is shrunk"
