"""Which formula captures a pair?"""

from .criteria import Hsic, Ols, Outcome
from .protocol import Refutation
from .standalone import screen_representations

__all__ = ["Hsic", "Ols", "Outcome", "Refutation", "screen_representations"]
