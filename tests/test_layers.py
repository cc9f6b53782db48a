"""Imports point down."""

import ast
import importlib
import pkgutil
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
    {"io", "distributed", "plot", "datasets"},
    {"_persistence"},
    {"_precompile"},
    {"cli"},
    {"__init__", "__main__"},
]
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


def test_every_module_can_be_imported():
    """Many are imported only when they are needed, and their annotations are evaluated then."""
    names = [module.name for module in pkgutil.walk_packages(fastbayes.__path__, "fastbayes.")]
    assert "fastbayes.io.tables.cells" in names
    for name in names:
        importlib.import_module(name)
