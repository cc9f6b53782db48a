"""Sphinx settings. The source folder is the repository's root, so that links work both here and on a code host."""

from typing import Any

project = "fastbayes"
root_doc = "index"
include_patterns = ["index.md", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/*.rst"]
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
html_theme = "furo"
myst_heading_anchors = 4

default_role = "literal"  # docstrings mark code with single backticks
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
numpydoc_show_class_members = False


def skip_metadata_routing(app: Any, what: str, name: str, *rest: Any) -> bool | None:
    """scikit-learn gives every estimator these methods, which would crowd out ours."""
    return name.endswith(("_request", "_metadata_routing")) or None


def unlink_inherited_reference(app: Any, environment: Any, node: Any, text: Any) -> Any:
    """Inherited docstrings refer to scikit-learn's own manual. Show those references as text."""
    return text if "docstring of sklearn" in str(node.source or node.parent.source) else None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", skip_metadata_routing)
    app.connect("missing-reference", unlink_inherited_reference)
