import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["kernels", "report", "tasks", "flows", "deployments", "cli"]


def imports(layer):
    for path in (ROOT / layer).rglob("*.py"):
        package = ".".join(["holdsup", *path.relative_to(ROOT).parts[:-1]])
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_layer_imports_only_from_those_below_it(layer):
    above = tuple(f"holdsup.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    found = list(imports(layer))
    assert any(name.startswith("holdsup.") for _, name in found)
    assert [(path, name) for path, name in found if name.startswith(above)] == []


@pytest.mark.parametrize("layer", ["kernels", "report"])
def test_the_mathematics_and_the_report_know_neither_prefect_nor_mlflow(layer):
    assert [(path, name) for path, name in imports(layer) if name.startswith(("prefect", "mlflow"))] == []


def test_the_command_line_leaves_the_services_and_the_learners_to_the_layers_below():
    libraries = {name.partition(".")[0] for _, name in imports("cli")}
    assert "typer" in libraries
    assert libraries & {"prefect", "mlflow", "sklearn", "xgboost", "lightgbm", "shap", "numba"} == set()
