"""`fastbayes inspect`."""

from argparse import Namespace
from pathlib import Path

from .._core.errors import printable, sample_of
from ..io.model_file import load


def inspect(arguments: Namespace) -> None:
    """Describe a model file."""
    model = load(arguments.model)
    state = model._fitted()
    target, columns, thresholds = state.target, state.columns, state.estimate.thresholds
    facts = {
        "file": f"{arguments.model} ({Path(arguments.model).stat().st_size:,} bytes)",
        "model": type(model).__name__,
    }
    settings = state.settings._all_settings()
    facts["settings"] = ", ".join(f"{name}={value}" for name, value in settings.items() if name != "the class")
    facts["target"] = target.kind
    facts["features"] = f"{columns.count:,}" + ("" if columns.names is None else f": {sample_of(columns.names)}")
    facts["labels"] = f"{target.size:,}: " + "; ".join(map(sample_of, target.classes))
    if not target.exclusive and target.size:
        low, high = thresholds.min(), thresholds.max()
        facts["threshold"] = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
    facts["trainable"] = f"yes, from {state.tally().statistics.rows:,.0f} rows" if state.tallies else "no"
    if "zero_based" in state.reading:
        facts["svmlight"] = f"features count from {0 if state.reading['zero_based'] else 1}"
    for name, fact in facts.items():
        print(f"{name:11}{printable(fact)}")
