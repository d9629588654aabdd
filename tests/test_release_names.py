"""A program that follows the first release's manual keeps working."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parent.parent
# By module, what that manual imports or names. Nothing is ever taken out of this.
SHOWN = {
    "deployments.worker": "main",
    "flows": """Study audit attribution bins interactions mixture models recommend regions representations
        seeds""",
    "flows.options.saved_shap": "SavedShap",
    "flows.prepare": "prepare",
    "flows.saved_shap": "recommend_from_files",
    "kernels": """CyclicalBinner OrdinalDecomposition RecommendedTerms SubsetMixtureRegressor find_regions
        interaction_strength screen_interactions seed_stability shap_explanation shap_interactions
        shap_values""",
    "kernels.attribution": "attribution_layers",
    "kernels.learners": "Learner",
    "kernels.ordinal.metrics": "ordinal_metrics",
    "kernels.portfolio": "credit_portfolio",
    "kernels.proportionality": "proportionality",
    "kernels.recommend.classical": "riley_budget",
    "kernels.recommend.confirm": "confirm entered_pairs",
    "kernels.recommend.simulation": "null_simulation",
    "kernels.regions.find": "Partition feature_effect",
    "kernels.representations": "screen_representations",
    "kernels.sample": "Sample",
    "kernels.seeds.contest": "compare_configurations",
    "kernels.targets": "Survival",
    "kernels.trees": "read_model",
    "kernels.uplift.screen": "iv_uplift",
    "report.bin_figures": "clock",
    "report.seed_figures": "diagnostics",
    "tasks.model_folder": "load_model",
    "tasks.tables": "read_table",
}


def examples(text):
    return re.findall(r"^```python\n(.*?)^```", text, flags=re.M | re.S)


_, *_SECTIONS = (ROOT / "tests/fixtures/format1/examples.md").read_text(encoding="utf-8").split("\n## ")
RELEASED = {section.partition("\n")[0]: examples(section) for section in _SECTIONS}


@pytest.mark.parametrize("module", SHOWN)
def test_every_name_is_where_it_was(module):
    assert all(callable(resolve_name(f"holdsup.{module}:{name}")) for name in SHOWN[module].split())


@pytest.mark.parametrize("page", RELEASED)
def test_the_examples_still_run(page, tmp_path, monkeypatch, request):
    assert RELEASED[page]
    if (ROOT / page).exists() and examples((ROOT / page).read_text(encoding="utf-8")) == RELEASED[page]:
        pytest.skip("Today's manual has the same examples, and test_docs.py runs them.")
    code = "\n".join(RELEASED[page])
    if "holdsup.flows" in code:
        request.getfixturevalue("prefect_server")
    monkeypatch.chdir(tmp_path)
    exec(compile(code, page, "exec"), {"__name__": "example"})
