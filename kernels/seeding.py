"""Seeds that follow from a study's seed and a purpose, never from the order in which work is done."""

from zlib import crc32

import numpy as np


def seed_for(seed: int, purpose: str, replicate: int = 0) -> int:
    """A seed below 2**31, which every learner accepts."""
    return int(np.random.SeedSequence([seed, crc32(purpose.encode()), replicate]).generate_state(1)[0] >> 1)
