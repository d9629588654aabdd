"""The mathematics of holdsup. Nothing here needs Prefect, MLflow or a file.

Names load on first use, so that checking a table does not import the learners.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "CyclicalBinner": "cyclical.binner",
    "InputError": "errors",
    "Learner": "learners",
    "OrdinalDecomposition": "ordinal.decomposition",
    "Partition": "regions.find",
    "ReadableClassifier": "readable.estimators",
    "ReadableRegressor": "readable.estimators",
    "RecommendedTerms": "readable.transformer",
    "Sample": "sample",
    "SubsetMixtureRegressor": "mixture.estimator",
    "Survival": "targets",
    "attribution_layers": "attribution.layers",
    "compare_configurations": "seeds.contest",
    "confirm": "recommend.confirm",
    "credit_portfolio": "portfolio",
    "entered_pairs": "recommend.confirm",
    "feature_effect": "regions.find",
    "find_regions": "regions.find",
    "interaction_strength": "attribution.explain",
    "iv_uplift": "uplift.screen",
    "null_simulation": "recommend.simulation",
    "ordinal_metrics": "ordinal.metrics",
    "read_model": "trees",
    "riley_budget": "recommend.classical",
    "screen_interactions": "pairs.screen",
    "screen_representations": "representations.standalone",
    "seed_stability": "seeds.stability",
    "shap_explanation": "attribution.explain",
    "shap_interactions": "attribution.explain",
    "shap_values": "attribution.explain",
}
__all__ = sorted(_HOMES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
