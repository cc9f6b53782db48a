"""What the manual shows of the results, where that is not a whole JSON file.

Several benchmarks time the same work, each beside its own peer, and noise gives each a different time. A view keeps one
of those times, and the ratios of the others. Views choose, arrange and subtract; every figure comes from the JSON.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from comparisons.results import PUBLISHED

FOLDERS = [PUBLISHED]  # a table comes from the first that has it
_SHOWN_ABOVE = "[see above](#generated-corpus)"  # in place of a time that the first table of that section has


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
    paths = [folder / f"{name}.json" for folder in FOLDERS]
    return json.loads(next(filter(Path.exists, paths), paths[-1]).read_text("utf-8"))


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
    title = _find("starting", "One title", "fastText, `loss=hs`")
    largest = _find("memory", "Default model")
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
        ["One title of tate to five tags", f"fastText: {_first(title.theirs)}", _first(title.ours)],
        _two_steps("Multinomial naive Bayes, {} labels", "textbook", "MultinomialNB", "top-5"),
        _two_steps("Chain of `BernoulliNB`, {} labels", "chains", "ClassifierChain(BernoulliNB())", "predict"),
        [
            "scikit-learn's five naive Bayes classes: fit; `predict_proba`",
            "scikit-learn",
            f"{_range_of_the_five('fit')}; {_range_of_the_five('predict_proba')} as fast",
        ],
        _two_steps("`TAN`", "augmented", "TAN", "predict"),
        ["Reading svmlight", "`load_svmlight_file`", f"{_find('reading', 'read svmlight').result} as fast"],
        [f"Growth of peak memory in fit and top-5, {_size(largest)} (rows x features x labels)", "", largest.result],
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


def real_sets() -> Table:
    """Our P@1 and Omikuji's stand in `large_sets`. PECOS's is shown, because its beam is narrower here."""
    rows = []
    for row in _comparisons("real_sets"):
        if row.work.startswith("**"):
            rows.append([row.work, "", row.result, ""])
        elif row.against.startswith("PECOS"):
            omikuji = _find("real_sets", row.work, "Omikuji")
            time, *precision = row.theirs.split("; ")
            pecos = "; ".join([*precision, f"{time} ({row.result})"])
            rows.append([row.work, _first(row.ours), pecos, f"{_first(omikuji.theirs)} ({omikuji.result})"])
    return Table(["Work", "fastbayes", "PECOS", "Omikuji"], rows)


def fit_command() -> str:
    time, memory, file, _ = _find("real_sets", "tibsid: `fastbayes fit`").ours.split("; ")
    return f"takes {time}, peaks at {memory}, and writes a file of {file}"


def _by_set(rows: list[Comparison], cell: Callable[[Comparison], str]) -> Table:
    """Give each set a column. The rows' work is named 'set: work'."""
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        name, work = row.work.split(": ")
        cells.setdefault((work, row.against), {})[name] = cell(row)
    names = list(dict.fromkeys(name for of_work in cells.values() for name in of_work))
    table = [[*key, *(of_work.get(name, "") for name in names)] for key, of_work in cells.items()]
    return Table(["Work", "Against", *names], table, n_left=2)


def real_kernels() -> Table:
    def cell(row: Comparison) -> str:
        return row.result if "default fit" in row.work else f"{row.ours} ({row.result})"

    return _by_set(_comparisons("real_kernels"), cell)


def allowed_tags() -> Table:
    return _by_set([row for row in _comparisons("service") if "top-5" in row.work], lambda row: row.result)


def update() -> str:
    row = _find("service", "tibsid: add", "PECOS")
    return f"takes {row.ours}, which is {row.result} as fast as training PECOS again"


def memory() -> Table:
    """`default_model` and `textbook` have some of the same times."""
    rows = []
    for row in _comparisons("memory"):
        model = row.work.partition(" fit; ")[0].rstrip(",")
        fit, speed = row.ours.split("; ")
        if model == "Default model":
            fit = _SHOWN_ABOVE
        if model in ("Default model", "MultinomialNB"):
            speed = _SHOWN_ABOVE
        rows.append([model, fit, speed, row.result])
    return Table([_size(row), "Fit", "Top-5", "Growth of peak memory"], rows)


def _edited(name: str, edit: Callable[[Comparison], Comparison | None]) -> Table:
    """Return a table with its rows changed. `edit` drops a row by returning None."""
    return whole_table(name)._replace(rows=[list(row) for row in map(edit, _comparisons(name)) if row])


def text() -> Table:
    """This fastText is untuned. The tuned one of `beside_fasttext` is both better and faster."""
    return _edited("text", lambda row: None if row.against == "fastText" else row)


def chains() -> Table:
    """`default_model` has the time of the default model's fit."""
    return _edited("chains", lambda row: row._replace(theirs=_SHOWN_ABOVE) if "default, fit" in row.work else row)


def scaling() -> Table:
    """`default_model` has the times at the first size."""
    rows = [
        [row.work, row.against, "" if row.against == "1 thread" else row.ours, row.result]
        for row in _comparisons("scaling")
    ]
    return Table(["Work", "Against", "fastbayes", "Result"], rows, n_left=2)


def starting() -> Table:
    commands = [row for row in _comparisons("starting") if not row.work.startswith("One title")]
    rows = [[row.work, row.ours, row.result] for row in commands]
    return Table(["Command", "Time", f"Against {commands[0].against}"], rows)


def one_title() -> Table:
    peers = [row for row in _comparisons("starting") if row.work.startswith("One title")]
    rows = [[row.against, *row.theirs.split("; "), row.result] for row in peers]
    ours = ["fastbayes", *_find("starting", "One title").ours.split("; "), ""]
    return Table(["One title to five tags", "Median", "99th percentile", "fastbayes is"], [ours, *rows])


def machine() -> Table:
    """Join the rows of one work on several sets."""
    shares: dict[tuple[str, str], list[str]] = {}
    for row in _comparisons("machine"):
        name, _, work = row.work.rpartition(": ")
        shares.setdefault((work, row.against), []).append(f"{name} {row.result}".strip())
    return Table(["Work", "Limit", "Share"], [[*key, ", ".join(each)] for key, each in shares.items()], n_left=2)


def _gains(base: str, figures: list[str]) -> list[str]:
    return [figure and f"{float(figure) - float(base):+.1f}".replace("+0.0", "0.0") for figure in figures]


def hash_widths() -> Table:
    table = whole_table("hash_widths")
    (_, *precisions), *others = table.rows
    change = [f"Change in P@1 from {table.columns[1]}", *_gains(precisions[0], precisions)]
    return table._replace(rows=[change, *others])


def text_settings() -> Table:
    """The tuned P@1 itself stands in `beside_fasttext`."""
    rows = [[name, chosen, *_gains(base, others)] for name, chosen, base, *others in whole_table("text_settings").rows]
    columns = ["Gain in P@1", "`--tune` chose", "Tuned", "Best tokens on the test rows", "Defaults with label names"]
    return Table(columns, rows, n_left=2)


TABLES: dict[str, Callable[[], Table]] = {
    "allowed_tags": allowed_tags,
    "chains": chains,
    "hash_widths": hash_widths,
    "headline": headline,
    "machine": machine,
    "memory": memory,
    "one_title": one_title,
    "real_kernels": real_kernels,
    "real_sets": real_sets,
    "scaling": scaling,
    "starting": starting,
    "text": text,
    "text_settings": text_settings,
}

PHRASES: dict[str, Callable[[], str]] = {
    "first_run": lambda: _find("starting", "First `fit`").ours,
    "fit_command": fit_command,
    "update": update,
    "warm_predict": lambda: _find("starting", "Warm `predict`").ours,
}
