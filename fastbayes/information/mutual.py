"""Mutual information between features and targets, and between features given the class."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastbayes._kernels.counting.information import ClassMargins, conditional_information
from fastbayes._kernels.counting.pairs import count_pairs
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import make_csr, offsets_of, row_numbers, to_scipy
from fastbayes._support.limits import check_memory
from fastbayes._support.threads import Workers, split, split_evenly
from fastbayes._support.types import Matrix
from fastbayes.information.joint import in_nats, information_apart, x_log_x
from fastbayes.information.problem import Levels, Problem, as_numbers, counted_in_one_pass, encode_target

_CELLS_IN_A_TABLE = 2**21


def mutual_information(
    X: Any, y: Any, *, discretize: str = "auto", sample_weight: Any = None, n_jobs: int | None = None
) -> Matrix:
    """Return the mutual information between each feature and the target, in nats.

    Parameters
    ----------
    X : sparse matrix, array or dataframe of shape (n_rows, n_features)
        Nominal columns are always categories. A missing value counts as a value of its own.
    y : classes, a 0/1 matrix, lists of tags, or a 2-D array of classes
    discretize : {"auto", "presence", "categories", "bins"}, default "auto"
        "presence" tells zero from the rest. "categories" tells all values apart. "bins" puts the values other than
        zero into n_rows^(1/3) bins, from 2 to 32, of about equal size. "auto" takes a column of at most 256 distinct
        whole numbers as categories, and bins any other.
    sample_weight : array of shape (n_rows,), optional
    n_jobs : int, optional
        Threads. None and -1 mean every core.

    Returns
    -------
    array of shape (n_features,) for one target, else (n_features, n_labels)
        For sparse `y` or tags (in sorted order) it is a `csr_array`, which holds only the pairs that occur together.
    """
    (X, nominal) = as_numbers(X)
    workers = Workers(n_jobs)
    target, labels = encode_target(y, X.shape[0])
    if not target.sparse:
        check_memory(24 * X.shape[1] * target.n_labels, "a dense result (a sparse y gives a sparse one)")
    joint = None
    if sample_weight is None and discretize in ("auto", "categories", "presence"):
        joint = counted_in_one_pass(X, target, labels, workers, presence=discretize == "presence")
    joint = joint or Problem.of(X, nominal, (target, labels), discretize, sample_weight, workers).counted()
    if target.is_exclusive:
        return joint.by_target()[:, 0] if target.kind == "single" else joint.by_target()
    pairs = joint.by_pair()
    if target.sparse:
        return to_scipy(pairs, hand_over=True)
    margins = joint.margins
    apart = information_apart(margins.with_feature[:, None], margins.with_label, margins.total)
    information = in_nats(apart, margins.total)
    information[row_numbers(pairs), pairs.indices] = pairs.values
    return information


def conditional_mutual_information(
    X: Any, y: Any, *, discretize: str = "auto", sample_weight: Any = None, n_jobs: int | None = None
) -> Array:
    """Return I(Xi; Xj | y) for each two features, in nats.

    Parameters
    ----------
    X : sparse matrix, array or dataframe of shape (n_rows, n_features)
    y : array of shape (n_rows,)
        The class of each row.
    discretize, sample_weight, n_jobs
        As in `mutual_information`.

    Returns
    -------
    information : array of shape (n_features, n_features)
        The diagonal holds H(Xi | y).
    """
    X, nominal = as_numbers(X)
    d = X.shape[1]
    check_memory(9 * d * d, f"the {d:,} x {d:,} result (InformationSelector can keep fewer features)")
    problem = Problem.of(X, nominal, encode_target(y, X.shape[0]), discretize, sample_weight, Workers(n_jobs))
    if problem.target.kind != "single":
        raise ValueError(f"y must be one target, a 1-D array of classes, not {problem.target.kind}")
    problem = problem._replace(levels=_without_unused(problem.levels))
    (rows, offsets) = problem.levels
    n_classes = problem.target.n_labels
    workers = problem.workers
    sizes = np.diff(offsets)
    largest = f"the joint counts of column {sizes.argmax()}'s {sizes.max():,} values in {n_classes:,} classes"
    check_memory(8 * (int(sizes.max()) * workers.threads + 4) * n_classes * max(rows.n_columns, d), largest)

    joint = problem.counted()
    totals = joint.margins
    with_level = to_scipy(joint.counts).toarray()
    with_feature = np.ascontiguousarray(
        with_level
        @ sp.csr_array((np.ones(rows.n_columns), (np.arange(rows.n_columns), totals.feature_of)), (rows.n_columns, d))
    )
    margins = ClassMargins(offsets, with_level, with_feature, totals.with_label)
    out = np.zeros((d, d))
    most_levels = _CELLS_IN_A_TABLE // max(n_classes * rows.n_columns, 1)

    def add_up(start: int, stop: int) -> None:
        while start < stop:
            end = min(max(int(np.searchsorted(offsets, offsets[start] + most_levels, "right")) - 1, start + 1), stop)
            table = np.zeros((offsets[end] - offsets[start], n_classes, rows.n_columns))
            count_pairs(rows, problem.labels.indices, problem.weights, int(offsets[start]), table)
            conditional_information(table, margins, start, end, out)
            start = end

    stored = np.diff(offsets_of(np.bincount(rows.indices, minlength=rows.n_columns))[offsets])
    work = stored * (5 + len(rows.indices) / rows.n_rows * np.linspace(1, 0, d))
    work += 10 * n_classes * sizes * (rows.n_columns - offsets[1:])
    workers.map(add_up, split(offsets_of(work.astype(np.int64)), setup=200 * rows.n_rows))  # each reads every row

    zeros = x_log_x(margins.total[:, None] - with_feature).sum(axis=0)
    whole = x_log_x(margins.total).sum()
    alone = whole / 2 - zeros
    for start, stop in split_evenly(d, 10 * d):  # in blocks, as the result may fill half of memory
        out[start:stop] += alone[start:stop, None] + alone
    np.fill_diagonal(out, whole - zeros - np.bincount(totals.feature_of, x_log_x(with_level).sum(axis=0), d))
    return in_nats(out, totals.total)


def _without_unused(levels: Levels) -> Levels:
    rows = levels.rows
    numbers = offsets_of(np.bincount(rows.indices, minlength=rows.n_columns) > 0)
    return Levels(make_csr(rows.indptr, numbers[rows.indices], rows.values, numbers[-1]), numbers[levels.offsets])
