"""Read the user's rows as `fastbayes fit` does, make the peers' features of them, and split them."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from comparisons.linear_peers import tf_idf
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastbayes._calibration.families import families_of
from fastbayes._inputs.dataset import Dataset
from fastbayes._statistics.sample import BottomKSample, hash_rows
from fastbayes._support.csr import from_scipy, to_scipy
from fastbayes._support.string_hashes import scramble_all
from fastbayes._support.threads import Workers
from fastbayes._targets.alignment import align_labels
from fastbayes.cli.evaluation import encoded_labels
from fastbayes.cli.holdout import is_held_out
from fastbayes.cli.inputs import TRAINING_BATCH, Inputs
from fastbayes.cli.keys import checked_keys, one_row_an_id
from fastbayes.cli.training import column_labels, for_training
from fastbayes.io.datasets import has_texts, joined, rows_of


class Job(NamedTuple):
    """The same rows in two forms. Both sides' labels are the columns of `truth`."""

    fit_arguments: dict[str, Any]  # of our model
    queries: Any
    labels: list[Any]
    X: Any  # the rest is for the peers
    Y: Any  # has only the labels that can be learned
    X_test: Any
    learnable: Any  # where those stand among all labels
    Y_train: Any
    truth: Any
    is_by_time: bool
    share_repeated: float  # of the test rows, whose features a training row has too


def split_rows(arguments: Namespace, model: Any, share: float) -> Job:
    """`model` is what `fastbayes fit` made of all the rows. Only its way of reading them is used."""
    target = model.state_.target
    if target.kind == "multidimensional" or target.n_labels < 2:
        raise ValueError("the taggers are judged by each row's best labels, so --labels must give tags or one class")
    inputs = Inputs.for_model(arguments, model)
    data = one_row_an_id(joined(inputs.run(checked_keys, TRAINING_BATCH)), target.kind)
    Y = align_labels(*encoded_labels(data, target), target, {})
    words, measurements = _features(data, model)
    rows = from_scipy(sp.hstack([words, sp.csr_array(np.nan_to_num(measurements, nan=-1e30))], "csr", np.float32))
    hashes = hash_rows(rows, Workers())
    is_test = is_held_out(_hashes_of_families(rows, Y, hashes) if words.nnz else hashes, share, data.times)
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    if not (Y[train].nnz and Y[test].nnz):
        side = "to measure on" if Y[train].nnz else "to train on"
        raise ValueError(f"--test-share {share:g} leaves no labelled row of the {len(hashes):,} {side}")

    training, queries = (for_training(rows_of(data, side), target.kind, inputs) for side in (train, test))
    ours = {"X": training.X, "y": training.Y, "classes": column_labels(training), "times": training.times}
    if names := getattr(model, "label_names_", None):
        ours["label_names"] = names
    of_names, named = _rows_of_names(model, words[train], Y[train])
    Y_peers = sp.vstack([Y[train], sp.eye_array(target.n_labels, format="csr")[named]], "csr")
    sparse_sides = sp.vstack([words[train], of_names], "csr"), words[test]
    X, X_test = _weighted(sparse_sides, (measurements[train], measurements[test]))
    learnable = np.unique(Y_peers.indices)
    return Job(
        fit_arguments=ours,
        queries=queries.X,
        labels=target.labels(),
        X=X,
        Y=Y_peers[:, learnable],
        X_test=X_test,
        learnable=learnable,
        Y_train=Y[train],
        truth=Y[test],
        is_by_time=data.times is not None and np.ptp(data.times) > 0,
        share_repeated=float(np.isin(hashes[test], hashes[train]).mean()),
    )


def _rows_of_names(model: Any, words: Any, Y: Any) -> tuple[Any, Any]:
    """Return a row for each name that our model learns from, and its label. A tag may be its own name."""
    state = model.state_
    if state.hashing is None:
        return words[:0], np.empty(0, int)
    labels = state.target.labels()
    is_given = np.array([label in state.label_names for label in labels])
    rows = _words([state.label_names.get(label, label if isinstance(label, str) else "") for label in labels], model)
    shares_a_word = np.diff(rows[:, np.unique(words.indices)].indptr) > 0
    takes_own = model.own_names and state.learner.is_default_model()
    named = np.flatnonzero(is_given | (takes_own & shares_a_word & (Y.sum(axis=0) > 0)))
    return rows[named], named


def _words(X: Any, model: Any) -> Any:
    return to_scipy(model.state_.text_encoder(Workers()).features(X))


def _features(data: Dataset, model: Any) -> tuple[Any, Any]:
    """Return the sparse features, which are counts or the like, and the dense ones. Either may have no column."""
    n_rows = len(data.lines)
    if has_texts(data):
        vectors = model.state_.text_encoder(Workers()).vectors(data.X)
        return _words(data.X, model), np.empty((n_rows, 0)) if vectors is None else np.asarray(vectors, float)
    if sp.issparse(data.X) and data.X.min() >= 0:
        return sp.csr_array(data.X), np.empty((n_rows, 0))
    table = pd.DataFrame(data.X.toarray() if sp.issparse(data.X) else data.X)
    numbers = table.select_dtypes(["number", "bool"])
    codes = table.drop(columns=numbers.columns).astype("string").fillna("")
    values = OneHotEncoder().fit_transform(codes) if codes.shape[1] else (n_rows, 0)
    return sp.csr_array(values), numbers.to_numpy(float, na_value=np.nan)


def _hashes_of_families(rows: Any, Y: Any, hashes: Any) -> Any:
    """Give a row's copies and near copies one hash, so that they fall on one side."""
    ones = np.ones(len(hashes))
    families = families_of(
        BottomKSample(rows=rows, labels=from_scipy(Y), hashes=hashes, weights=ones, copies=ones), Workers()
    )
    return scramble_all(pd.Series(hashes).groupby(families).transform("min").to_numpy())


def _weighted(words: tuple[Any, Any], measurements: tuple[Any, Any]) -> list[Any]:
    """Weigh words by tf-idf. Standardise measurements, and shrink them so that a row of them has about length 1."""
    parts = []
    if len(used := np.unique(words[0].indices)):
        parts.append(tf_idf(*(side[:, used] for side in words)))
    if width := measurements[0].shape[1]:
        scaling = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit(measurements[0])
        train, test = (sp.csr_array(scaling.transform(side) / np.sqrt(width)) for side in measurements)
        train.resize(words[0].shape[0], width)  # the names have no measurements
        parts.append((train, test))
    return [sp.hstack(side, "csr") for side in zip(*parts, strict=True)]
