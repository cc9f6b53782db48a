"""Find the rows that may deserve a label which only some examples have: learning from positive and unlabelled rows.

The rows are ranked by how much they resemble the examples, in their features and their other labels. Recall squared,
over the number of rows taken, rises and falls with F1, and needs no row that is known to lack the label (Lee and Liu
2003). Some of the rows above its best cut get the label, chosen by hash, so that the model learns a modest probability.
Their share grows with the cut's recall, and falls with its size. If so many have the label already, no more get it.
"""

import numpy as np
import scipy.sparse as sp

from fastbayes._inputs.known_features import ColumnTable, distinct
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._statistics.sample import BottomKSample, label_hashes
from fastbayes._support.csr import from_scipy, take_rows, to_scipy
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.threads import Workers
from fastbayes._support.types import SparseMatrix
from fastbayes._targets.target import Target

_CAUTION = 0.85  # the share of the rows above the cut that are to have the label, if the cut is perfect
_LEAST_RECALL = 0.3  # at the cut, so that a few lucky examples do not set it
_PSEUDO_COUNT = 0.5
_POWER = 2.5  # of a feature's log ratio: a few clear words tell more than many faint ones
_WEIGHT_OF_LABELS = 0.25
_CELLS_AT_ONCE = 2**22


def imputed_labels(sample: BottomKSample, is_undercounted: Array, target: Target) -> CSR:
    """Return the labels (rows x all labels) that the sample's rows are to get beside their own."""
    labels = to_scipy(sample.labels)
    # Only the examples' features count. At the width of a hash, each of scipy's products would take a gigabyte.
    used = distinct(take_rows(sample.rows, np.flatnonzero(labels @ is_undercounted)).indices)
    X = to_scipy(ColumnTable(used).renumbered(sample.rows, Workers(1)))
    others = labels[:, ~is_undercounted].astype(np.float64)
    others = sp.diags_array(np.maximum(others.sum(axis=1), 1) ** -0.5) @ others
    undercounted = np.flatnonzero(is_undercounted)
    salts = label_hashes(target)
    found = []
    step = max(_CELLS_AT_ONCE // max(labels.shape[0], 1), 1)
    for some in np.split(undercounted, np.arange(step, len(undercounted), step)):
        examples = labels[:, some].T.tocsr()
        scores = _resemblance(X, examples) + _WEIGHT_OF_LABELS * _resemblance(others, examples)
        draws = (scramble_all(sample.hashes + salts[some, None]) >> np.uint64(11)) / 2.0**53
        which, rows = np.nonzero(draws < _chances(scores, examples.toarray() > 0))
        found.append([rows, some[which]])
    places = tuple(np.hstack(found))
    return from_scipy(sp.csr_array((np.ones(len(places[0]), np.float32), places), labels.shape).sorted_indices())


def _resemblance(X: SparseMatrix, examples: SparseMatrix) -> Array:
    """Score each row for each label (labels x rows). An example is scored by the label's other examples."""
    X = X[:, np.unique((examples @ X).indices)].astype(np.float64)
    means = X.sum(axis=0) / X.shape[0]
    n_examples = np.diff(examples.indptr)
    sums = sp.csr_array(examples @ X)
    counted = sums.tocoo()
    weights = _weights(counted.data, means[counted.col] * n_examples[counted.row])
    scores = (sp.csr_array((weights, counted.coords), sums.shape) @ X.T).toarray()

    labels, rows = examples.tocoo().coords
    own = X[rows].tocoo()
    if own.nnz:
        of_others = sums[labels[own.row], own.col] - own.data
        weights = _weights(of_others, means[own.col] * (n_examples[labels[own.row]] - 1))
        scores[labels, rows] = np.bincount(own.row, own.data * weights, len(rows))
    return scores


def _weights(counted: Array, expected: Array) -> Array:
    return np.log(np.maximum((counted + _PSEUDO_COUNT) / (expected + _PSEUDO_COUNT), 1)) ** _POWER


def _chances(scores: Array, is_example: Array) -> Array:
    """Return each row's chance to get each label. It fades out around the best cut."""
    order = np.argsort(-scores.astype(np.float32), axis=1, kind="stable")
    ranks = np.arange(1, scores.shape[1] + 1)
    has_evidence = np.take_along_axis(scores, order, 1) > 0
    hits = np.cumsum(np.take_along_axis(is_example, order, 1), axis=1)
    n_examples = hits[:, -1:]
    merits = hits**2 / (ranks + n_examples) * (has_evidence & (hits >= _LEAST_RECALL * n_examples))
    cuts = merits.argmax(axis=1, keepdims=True) + 1
    found = np.take_along_axis(hits, cuts - 1, 1) * merits.any(axis=1, keepdims=True)
    wanted = _CAUTION * cuts * (found / np.maximum(n_examples, 1) - cuts / len(ranks))
    chance = np.maximum(wanted - found, 0) / np.maximum(cuts - found, 1)
    chances = np.empty(scores.shape)
    np.put_along_axis(chances, order, has_evidence * chance / (1 + (ranks / cuts) ** 4), 1)
    return chances * ~is_example
