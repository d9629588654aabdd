"""The mathematics of holdsup. Nothing here needs Prefect, MLflow or a file.

Names load on first use, so that checking a table does not import the learners.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "CyclicalBinner": "cyclical.binner",
    "InputError": "errors",
    "OrdinalDecomposition": "ordinal.decomposition",
    "ReadableClassifier": "readable.estimators",
    "ReadableRegressor": "readable.estimators",
    "RecommendedTerms": "readable.transformer",
    "SubsetMixtureRegressor": "mixture.estimator",
    "attribution_layers": "attribution.layers",
    "compare_configurations": "seeds.contest",
    "find_regions": "regions.find",
    "screen_representations": "representations.standalone",
    "seed_stability": "seeds.stability",
    "interaction_strength": "attribution.explain",
    "iv_uplift": "uplift.screen",
    "screen_interactions": "pairs.screen",
    "shap_explanation": "attribution.explain",
    "shap_interactions": "attribution.explain",
    "shap_values": "attribution.explain",
}
__all__ = sorted(_HOMES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
