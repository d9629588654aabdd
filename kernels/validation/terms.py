"""What each term adds to the score in some rows, and whether their outcomes bear it out."""

from collections import Counter, defaultdict

import numpy as np

from ..inference.score_test import ScoreTest
from ..model.fit import Fit
from ..model.smooth import WEAK_PRIOR
from ..readable.model import ReadableModel
from .batch import Batch
from .estimates import Estimate, multipliers, varies

MOST_ROWS = 100_000
_MOST_CELLS = 10_000_000


def affordable(model: ReadableModel, batch: Batch) -> Batch:
    """As many rows as keep a column for each term within memory."""
    return batch.thinned(min(MOST_ROWS, _MOST_CELLS // max(len(model.terms), 1)))


def _parts(model: ReadableModel, batch: Batch) -> list[np.ndarray]:
    """(rows,) for each term. Where there are several questions about grades, it is their mean."""
    return [term.effect(batch.values).mean(axis=1) for term in model.without_competing().terms]


def contributions(model: ReadableModel, batch: Batch) -> dict[str, tuple[Estimate, float]]:
    """Each feature's mean contribution and its standard deviation. A pair's is shared equally."""
    found = defaultdict(lambda: np.zeros(len(batch)))
    for term, part in zip(model.terms, _parts(model, batch), strict=True):
        for name in term.features:
            found[name] += part / len(term.features)
    return {
        name: (
            Estimate.of(batch, np.average(own, weights=batch.weights), own),
            float(np.sqrt(np.cov(own, aweights=batch.weights, ddof=0))),
        )
        for name, own in found.items()
    }


class Shapes:
    """The pairs and the curves, apart from the rest of the model. A curve is what it adds to a line.

    `columns` has the (rows,) part of eta for each that varies in these rows, by its kind and title.
    `widths` has the number of coefficients that shaped it.
    """

    def __init__(self, model: ReadableModel, batch: Batch) -> None:
        features, self._batch = {feature.name: feature for feature in model.features}, batch
        self.columns: dict[tuple[str, str], np.ndarray] = {}
        self.widths: Counter[tuple[str, str]] = Counter()
        rest = []
        for term, part in zip(model.terms, _parts(model, batch), strict=True):
            feature = features[term.features[0]]
            shape = part if len(term.features) > 1 else np.zeros(len(part))
            if len(term.features) == 1 and term.form != "line" and not feature.categorical:
                x = batch.values[feature.name]
                if (known := feature.on_line(x)).any() and varies(x[known]):
                    line = (x[known] - x[known].mean()) / x[known].std()
                    slope = 0 if feature.period else line @ part[known] / len(line)
                    shape[known] = part[known] - part[known].mean() - slope * line
            if varies(part) and shape.std() > 1e-6 * part.std():
                key = "pair" if len(term.features) > 1 else "curve", term.title
                self.columns[key], part = self.columns.get(key, 0) + shape, part - shape
                self.widths[key] += term.width
            rest.append(part)
        self._rest = np.column_stack([np.empty((len(batch), 0)), *filter(varies, rest)])

    def multipliers(self) -> dict[tuple[str, str], Estimate]:
        """How much of each the outcomes ask for, with every other term free to change its size too."""
        if not self.columns:
            return {}
        found = multipliers(self._batch.sample, np.column_stack([*self.columns.values(), self._rest]))
        return dict(zip(self.columns, found, strict=False))

    def p_values(self) -> list[float]:
        """One-sided, against each having no effect beside all the others."""
        rest = (self._rest - self._rest.mean(axis=0)) / self._rest.std(axis=0)
        test = ScoreTest(Fit.of(self._batch.sample, {"rest": rest}, WEAK_PRIOR))
        [scores], places = test.scores([np.column_stack([*self.columns.values()])]), range(len(self.columns))
        alone = (scores.beside([at], [other for other in places if other != at]) for at in places)
        return [own.test().p_value / 2 if own.score[0] > 0 else 1.0 for own in alone]
