"""What the manual shows of the results, where that is not a whole JSON file.

Several benchmarks time the same work, each beside its own peer, and noise gives each a different time. A view keeps one
of those times, and the ratios of the others. Views choose, arrange and subtract; every figure comes from the JSON.
"""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from comparisons.results import FOLDER


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    n_left: int = 1  # columns that are aligned left


class Comparison(NamedTuple):
    """A row of a table that `compare.py` wrote."""

    work: str
    against: str
    ours: str
    theirs: str
    result: str


def results_of(name: str) -> dict[str, Any]:
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def whole_table(name: str) -> Table:
    results = results_of(name)
    return Table(results["columns"], [row["cells"] for row in results["rows"]], results["n_left"])


def _comparisons(name: str) -> list[Comparison]:
    return [Comparison(*cells) for cells in whole_table(name).rows]


def _find(name: str, work: str, against: str = "") -> Comparison:
    """Return the first row whose work and peer start with these words."""
    for row in _comparisons(name):
        if row.work.startswith(work) and row.against.startswith(against):
            return row
    raise LookupError(f"{name}.json has no row {work!r} against {against or 'any peer'!r}: was that benchmark skipped?")


def _first(cell: str) -> str:
    """Return the first of a cell's figures, which are joined by '; ' or ' / '."""
    return cell.replace(" / ", "; ").split("; ")[0]


def headline() -> Table:
    small = whole_table("small_sets")
    linear = small.columns.index("LinearSVC")
    n_sets = [row[0] for row in small.rows].index("**mean of the eight**")
    *sets, mean = [(float(_first(row[-1])), float(_first(row[linear]))) for row in small.rows[: n_sets + 1]]
    n_ahead = sum(ours > theirs for ours, theirs in sets)

    cooking = next(row for row in whole_table("beside_fasttext").rows if row[0] == "cooking")
    (our_precision, their_precision), (our_speed, their_speed) = cooking[2].split(" / "), cooking[-1].split(" / ")
    one_title = _find("starting", "One title", "fastText, `loss=hs`")
    memory = _find("memory", "Default model")
    rows = [
        [
            f"Default model, mean P@1 on {n_sets} small public sets",
            f"untuned `LinearSVC`: {mean[1]}",
            f"{mean[0]}, ahead on {n_ahead} sets",
        ],
        [
            "Cooking titles to five tags each, tuned, on one thread",
            f"tuned fastText: {their_speed} rows/s, P@1 {their_precision}",
            f"{our_speed} rows/s, P@1 {our_precision}",
        ],
        ["One title of tate to five tags", f"fastText: {_first(one_title.theirs)}", _first(one_title.ours)],
        _two_steps("Multinomial naive Bayes, {} labels", "textbook", "MultinomialNB", "top-5"),
        _two_steps("Chain of `BernoulliNB`, {} labels", "chains", "ClassifierChain(BernoulliNB())", "predict"),
        [
            "scikit-learn's five naive Bayes classes: fit; `predict_proba`",
            "scikit-learn",
            f"{_range_of_the_five('fit')}; {_range_of_the_five('predict_proba')} as fast",
        ],
        _two_steps("`TAN`", "augmented", "TAN", "predict"),
        ["Reading svmlight", "`load_svmlight_file`", f"{_find('reading', 'read svmlight').result} as fast"],
        [f"Growth of peak memory in fit and top-5, {_size(memory)} (rows x features x labels)", "", memory.result],
    ]
    return Table(["Other work", "Against", "fastbayes"], rows, n_left=2)


def _size(row: Comparison) -> str:
    return row.work.rpartition(", ")[2]


def _two_steps(title: str, name: str, model: str, step: str) -> list[str]:
    """Join a model's rows for fitting and for scoring. The title may have a place for the number of labels."""
    fit, scoring = _find(name, f"{model} fit"), _find(name, f"{model} {step}")
    n_labels = _size(fit).split(" x ")[-1]
    return [f"{title.format(n_labels)}: fit; {step}", fit.against, f"{fit.result}; {scoring.result} as fast"]


def _range_of_the_five(step: str) -> str:
    models = "Multinomial", "Complement", "Bernoulli", "Gaussian", "Categorical"
    ratios = [_find("one_target", f"{model}NB {step}").result.removesuffix(" x") for model in models]
    ratios.sort(key=lambda ratio: float(ratio.replace(",", "")))
    return f"{ratios[0]} to {ratios[-1]} x"


TABLES: dict[str, Callable[[], Table]] = {
    "headline": headline,
}

PHRASES: dict[str, Callable[[], str]] = {
    "first_run": lambda: _find("starting", "First `fit`").ours,
    "warm_predict": lambda: _find("starting", "Warm `predict`").ours,
}
