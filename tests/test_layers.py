"""Imports point down."""

import ast
from pathlib import Path

import pytest

import fastbayes

PACKAGE = Path(fastbayes.__file__).parent
LAYERS = [
    {"_kernels"},
    {"_core"},
    {"information", "_calibration", "metrics"},
    {"naive"},
    {"augmented"},
    {"multilabel", "decision"},
    {"text"},
    {"io", "distributed", "plot", "datasets"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


@pytest.mark.parametrize("part", sorted({path.stem for path in PACKAGE.glob("[!.]*")} - {"py", "__pycache__"}))
def test_a_part_imports_only_lower_ones(part):
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/*.py")]:
        depth = len(path.relative_to(PACKAGE).parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                for name in [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]:
                    assert LEVEL[name] < LEVEL[part], f"{path} imports {name}"
