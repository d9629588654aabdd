"""How much of a model's attribution is main effect, and how much is interaction?"""

from .layers import Layers, attribution_layers

__all__ = ["Layers", "attribution_layers"]
