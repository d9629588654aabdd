"""The wild bootstrap's reference for a sandwich statistic, by saddlepoint and with no draws.

A sum in units of its own squares has lighter tails than the normal, the more so the fewer terms carry it.
Under random signs its tail follows from the terms themselves (Jing, Shao and Zhou, 2004).
"""

import numpy as np

# Nearer to the largest sum that signs can give, the distribution is too coarse for the approximation.
_MOST_REACH = 0.9


def normal_equivalent(statistic: float, terms: np.ndarray) -> float:
    """The chi-square that is as rare as `statistic`, the squared and standardised sum of the terms."""
    sizes = np.abs(terms) / np.sqrt(terms @ terms + 1e-300)
    reach = min(np.sqrt(statistic), _MOST_REACH * sizes.sum())
    if reach < 1:
        return statistic
    tilt, spread = reach, 1.0
    for _ in range(30):
        leaning = np.tanh(tilt * sizes)
        spread = sizes**2 @ (1 - leaning**2)
        tilt += (step := (reach - sizes @ leaning) / spread)
        if abs(step) < 1e-6 * tilt:
            break
    root = np.sqrt(2 * (tilt * reach - (np.logaddexp(tilt * sizes, -tilt * sizes) - np.log(2)).sum()))
    return max(float(root + np.log(tilt * np.sqrt(spread) / root) / root) ** 2, statistic)
