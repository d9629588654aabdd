"""Only the targets know their kinds, and only `kernels/sample` knows which cluster a row is in."""

import ast
from pathlib import Path

import pytest

from holdsup.kernels.targets import Target

ROOT = Path(__file__).parent.parent
LAYERS = ["cli", "deployments", "flows", "kernels", "report", "tasks"]
# The kinds themselves, the reading of a target and of its scale, and the learners, which choose objectives.
KNOW_KINDS = (
    "tasks/tables/outcome.py",
    "kernels/targets/",
    "tasks/tables/targets.py",
    "flows/prepare.py::_on_its_scale",
    "kernels/learners/",
)


def kinds(base=Target):
    for own in base.__subclasses__():
        if own.__module__.startswith("holdsup."):
            yield own
            yield from kinds(own)


def words(node):
    return {getattr(part, "id", None) or getattr(part, "attr", None) for part in ast.walk(node)} - {None}


def is_of(node, attributes, owners):
    """Whether the node is `<owner>.<attribute>`, where the owner's name holds one of `owners`."""
    if not (isinstance(node, ast.Attribute) and node.attr in attributes):
        return False
    return any(owner in word for word in words(node.value) for owner in owners)


def names_a_kind(node):
    return (
        is_of(node, {"kind", "objective", "scale"}, ["target", "link"])
        or getattr(node, "attr", getattr(node, "id", None)) == "target_kind"
    )


def branches_on_kind(tree):
    """The lines that test a target's class, or compare, match or look up by its kind."""
    classes = {own.__name__ for own in kinds()}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass"):
            found = words(node.args[1]) & classes
        elif isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            found = any(names_a_kind(side) or getattr(side, "id", None) in classes for side in sides)
        elif isinstance(node, ast.Match):
            found = names_a_kind(node.subject) or any(words(case.pattern) & classes for case in node.cases)
        elif isinstance(node, ast.Subscript):
            # `Target.kinds` holds every kind, however many there are.
            found = names_a_kind(node.slice) and not is_of(node.value, {"kinds"}, ["Target"])
        else:
            found = isinstance(node, ast.If | ast.IfExp) and names_a_kind(node.test)
        if found:
            yield node.lineno


def reads_clusters(tree):
    """The lines that use a sample's groups or a clustering's codes. Asking if there are any is no use."""
    asked = {
        node.left
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is | ast.IsNot)
    }
    samples = ["sample", "train", "test"]
    clusterings = ["cluster", "unit", "block", "pool", "groups", "dependence"]
    for node in set(ast.walk(tree)) - asked:
        # A Dependence's `groups` is a Clustering, which answers questions without giving its codes.
        own = is_of(node, {"groups"}, samples) and "dependence" not in words(node)
        if own or is_of(node, {"codes"}, clusterings):
            yield node.lineno


def offences(rule, exempt):
    """Where a rule is broken, as `file::function`, but for the places that start with one of `exempt`."""
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    assert ROOT / "flows/stages/seeds.py" in paths
    places = [
        f"{path.relative_to(ROOT).as_posix()}::{getattr(node, 'name', '')}"
        for path in paths
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if any(rule(node))
    ]
    return sorted(place for place in places if not place.startswith(exempt))


def test_no_other_file_branches_on_the_kind_of_target():
    assert offences(branches_on_kind, KNOW_KINDS) == []


def test_no_other_file_reads_cluster_codes():
    # A table's digest hashes the codes, and computes nothing from them.
    assert offences(reads_clusters, ("kernels/sample/", "flows/prepare.py::_digest")) == []


@pytest.mark.parametrize(
    ("rule", "source", "caught"),
    [
        (branches_on_kind, "isinstance(y, Binary | Survival)", True),
        (branches_on_kind, "type(y) is Ordinal", True),
        (branches_on_kind, "sample.target.kind == 'binary'", True),
        (branches_on_kind, "data.target_kind in ('binary', 'ordinal')", True),
        (branches_on_kind, "WORDS[target.kind]", True),
        (branches_on_kind, "1 if target.objective else 2", True),
        (branches_on_kind, "match y:\n case Survival(): pass", True),
        (branches_on_kind, "feature.kind == 'date'", False),
        (branches_on_kind, "f'a {target.kind} target'", False),
        (reads_clusters, "np.bincount(self.sample.groups, residual)", True),
        (reads_clusters, "totals[dependence.units[0].codes]", True),
        (reads_clusters, "sample.groups is None", False),
        (reads_clusters, "column.cat.codes", False),
    ],
)
def test_the_rules_catch_what_they_forbid(rule, source, caught):
    assert any(rule(ast.parse(source))) == caught
