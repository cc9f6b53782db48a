"""Imports point down."""

import ast
import graphlib
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import fastbayes

PACKAGE = Path(fastbayes.__file__).parent
LAYERS = [
    {"_kernels"},
    {"_support"},
    {"_inputs"},
    {"_targets"},
    {"_statistics"},
    {"_scoring"},
    {"information", "_calibration", "metrics"},
    {"_base"},
    {"naive"},
    {"augmented"},
    {"multilabel", "decision"},
    {"text"},
    {"io", "distributed", "plot", "datasets", "model_selection"},
    {"_persistence"},
    {"_precompile"},
    {"cli"},
    {"__init__", "__main__"},
]
OF_NAMED_TUPLES = "_replace", "_asdict", "_fields"
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fastbayes"):
            for alias in node.names:
                part = f"{node.module}.{alias.name}".split(".")[1]
                if part != "__version__":
                    yield part


@pytest.mark.parametrize("part", sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}))
def test_a_part_imports_only_lower_ones(part):
    name = part.removesuffix(".py")
    for path in [*PACKAGE.glob(f"{name}.py"), *PACKAGE.glob(f"{name}/**/*.py")]:
        for imported in imported_parts(path):
            assert imported == name or LEVEL[imported] < LEVEL[name], f"{path} imports {imported}"


def test_there_is_no_import_cycle():
    """Imports inside functions, and those only for types, count too."""
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    graph = {}
    for name, path in modules.items():
        nodes = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
        graph[name] = {node.module for node in nodes} | {f"{n.module}.{a.name}" for n in nodes for a in n.names}
    assert "fastbayes._base.state" in graph["fastbayes._base.model"]
    graphlib.TopologicalSorter(graph).prepare()  # raises CycleError, which names the modules


def test_the_command_line_uses_no_private_member():
    for path in PACKAGE.glob("cli/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr) and node.attr not in OF_NAMED_TUPLES:
                assert ast.unparse(node.value) == "self", f"{path.name} uses {ast.unparse(node)}"


def test_every_module_can_be_imported():
    """Many are imported only when they are needed, and their annotations are evaluated then."""
    names = [module.name for module in pkgutil.walk_packages(fastbayes.__path__, "fastbayes.")]
    assert "fastbayes.io.tables.cells" in names
    for name in names:
        importlib.import_module(name)
