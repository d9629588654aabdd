"""Standard errors of any combinations of a readable fit's coefficients, a few columns at a time."""

import numpy as np

from ..inference.influence import Influence, Uncertainty
from ..model.design import strips
from ..model.fit import Fit

# Of the columns that are followed together.
_MOST_CELLS = 40_000_000
_FEW_COLUMNS = 32


class Errors:
    """Of (any, k) combinations, the intercept apart. 1.96 of them either side make a 95% interval."""

    def __init__(self, fit: Fit) -> None:
        self._influence, self._rows = Influence(fit, many=True), len(fit.sample)
        self._known: dict[bytes, Uncertainty] = {}

    def __call__(self, contrasts: np.ndarray) -> np.ndarray:
        """From the coefficients that they use, which a term's other tables use too, unless those are many."""
        used = contrasts.any(axis=0) & (np.arange(contrasts.shape[1]) > 0)
        if not used.any():
            return np.zeros(len(contrasts))
        if used.sum() <= min(max(_FEW_COLUMNS, len(contrasts)), _MOST_CELLS / self._rows):
            if (key := used.tobytes()) not in self._known:
                self._known[key] = self._influence.uncertainty(used)
            return self._known[key].errors(contrasts[:, used])
        parts = (contrasts[span] * used for span in strips(self._rows, len(contrasts)))
        return np.concatenate([self._influence.along(own).errors(np.eye(len(own))) for own in parts])
