"""Exact SHAP values of tree models, on one flat form. No learner library is imported here."""

from .forest import Forest
from .read import own_margin, read_model, reader_of

__all__ = ["Forest", "own_margin", "read_model", "reader_of"]
