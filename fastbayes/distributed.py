"""Train and score on Dask collections, with whichever scheduler or client is current.

Each task runs on one thread, since Dask gives a worker as many tasks at once as it has threads.
"""

import pickle
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from operator import getitem
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from sklearn.base import clone

from fastbayes._base.cluster import estimated_on_cluster
from fastbayes._base.model import Model, is_trainable, merge, require_additive
from fastbayes._base.predictions import Predictions, as_arrow
from fastbayes._base.selection import PredictOptions
from fastbayes._inputs.vectors import SPELLED_VECTOR, as_vectors
from fastbayes._support.csr import to_scipy
from fastbayes._support.dask_collections import shuffles_in
from fastbayes._support.errors import RowError
from fastbayes._support.params import check_number
from fastbayes._support.types import Matrix
from fastbayes._targets.list_cells import PLAINLY_A_LIST, parsed_lists

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd
    from dask.delayed import Delayed

__all__ = ["fit", "predict"]

Collection: TypeAlias = Union["da.Array", "dd.DataFrame", "dd.Series"]

_MERGED_AT_ONCE = 4
_OF_NUMBERS = r"\[[-\d,\s]*\]|\([-\d,\s]*\)|\{[-\d,\s]*\}|(frozen)?set\(\)"
_SPELLINGS_OF_NUMBERS = {
    r"np\.\w+\(([^()]*)\)": r"\1",
    r"^frozenset\((.+)\)$": r"\1",
    r"(np\.)?True_?": "1",
    r"(np\.)?False_?": "0",
    r"(\d)\.0?([\s,\])}])": r"\1\2",
}


def fit(estimator: Any, X: Any, Y: Any, *, ids: Any = None, times: Any = None) -> Any:
    """Return a fitted copy of `estimator`: the one that `fit` on all rows would give.

    Partitions are counted on the workers and merged there in a tree. With a client, the weights are estimated and
    refined on the workers too. Under `sample_budget=None` the rows then stay there, unless the model is trainable.

    Parameters
    ----------
    estimator : an estimator of this package that has `partial_fit`
    X : Dask array of sparse or dense blocks, dataframe, or column of texts
    Y : Dask array, dataframe or column, partitioned as X is. Arrays are rechunked to match.
    ids, times : Dask column or array, optional
        As in the estimator's `fit`, and partitioned as X is. The rows of one id may lie in any partitions.
    """
    dask = _dask()
    require_additive(_check_model(estimator), "distributed.fit")
    given = {"X": X, "Y": Y} | {name: keys for name, keys in (("ids", ids), ("times", times)) if keys is not None}
    X = _by_rows(X, "X")
    partitions = _paired_partitions({name: _chunked_as(X, _by_rows(part, name), name) for name, part in given.items()})
    blank = dask.delayed(clone(estimator).set_params(n_jobs=1, verbose=False), traverse=False)
    parts = [
        dask.delayed(_count)(blank, number, **dict(zip(given, part, strict=True)))
        for number, part in enumerate(zip(*partitions, strict=True))
    ]
    while len(parts) > 1:
        parts = [dask.delayed(_merge)(parts[i : i + _MERGED_AT_ONCE]) for i in range(0, len(parts), _MERGED_AT_ONCE)]
    model = clone(estimator)
    if _is_on_cluster():
        state, messages = dask.delayed(estimated_on_cluster)(parts[0], model.n_jobs, is_trainable(model)).compute()
        for message in messages:
            warnings.warn(message, stacklevel=2)
    else:
        state = parts[0].compute()._state
    if state is None:
        raise ValueError(f"{type(estimator).__name__} cannot be fitted on 0 rows")
    # The shards came here as checkpoints, but the result is that of a fit.
    model._state = replace(state, was_stored_whole=False, is_checkpoint=False)
    model.state_.check_has_words()
    model.state_.get_parameters(model._workers())
    return model


def predict(model: Any, X: Any, *, k: int | None = None, at_least: int = 0, at_most: int | None = None) -> Any:
    """Score lazily. Each worker gets the model once, without its counts.

    Parameters
    ----------
    model : a fitted estimator of this package
    X : Dask array of sparse or dense blocks, dataframe, or column of texts
    k : int, optional
        Give each row's k best labels, not those that the model predicts.
    at_least, at_most : int, optional
        Bounds on the number of labels in a row, as in `predict_labels`.

    Returns
    -------
    For a dataframe or column, a Dask dataframe with the same index, of two columns of lists: "labels" and
    "probabilities", best first. For an array, `predict`'s result as a Dask array or, with `k`, `predict_top_k`'s two.
    With bounds, that array is sparse, with a 0 or 1 for each of `classes_`.
    """
    dask = _dask()
    state = _check_model(model).state_
    if k is not None:
        check_number("k", k, 1, whole=True)
    parameters = state.get_parameters(model._workers())
    bounds = PredictOptions(k, at_least=at_least, at_most=at_most).bounds(parameters, state.target)
    light = copy(model).set_params(n_jobs=1, verbose=False)
    light._state = replace(state, summaries=(), parameters=parameters)
    # One task, which all others depend on. Most of a text model is empty columns, which shrink to nothing.
    shared = dask.delayed(_unpacked)(dask.delayed(zlib.compress(pickle.dumps(light), 1), traverse=False))
    X = _by_rows(X, "X")
    if not hasattr(X, "chunks"):
        meta = _as_frame(Predictions.of_no_rows(), model, X._meta.index)
        return X.map_partitions(_frame_of, shared, k, at_least, at_most, meta=meta)
    if bounds:
        nothing = to_scipy(Predictions.of_no_rows().as_rows(state.target.n_labels))
        return _by_blocks(X, shared, (_bounded, at_least, at_most), nothing, nothing.shape[1:])
    return _predicted_array(model, shared, X) if k is None else _top_k_arrays(model, shared, X, k)


def _dask() -> ModuleType:
    try:
        import dask
    except ImportError as error:
        raise ImportError("this needs Dask: pip install 'dask[array,dataframe,distributed]'") from error
    return dask


def _is_on_cluster() -> bool:
    """A client's scheduler is a method of the client."""
    return hasattr(getattr(_dask().base.get_scheduler(), "__self__", None), "scatter")


def _check_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise ValueError(f"fastbayes.distributed takes this package's estimators, not {type(model).__name__}")
    return model


def _by_rows(collection: Any, name: str) -> Collection:
    """Return an array whose blocks are whole rows, or a dataframe as it is."""
    if hasattr(collection, "chunks") and hasattr(collection, "dask"):
        return collection.rechunk({1: -1}) if collection.numblocks[1:] > (1,) else collection
    if not hasattr(collection, "map_partitions"):
        raise ValueError(f"{name} must be a Dask array, dataframe or column, not {type(collection).__name__}")
    return collection


def _chunked_as(X: Collection, other: Collection, name: str) -> Collection:
    if not (hasattr(X, "chunks") and hasattr(other, "chunks") and np.isfinite(X.shape[0] + other.shape[0])):
        return other
    if X.shape[0] != other.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows, but {name} has {other.shape[0]}")
    return other.rechunk({0: X.chunks[0]})


def _paired_partitions(given: dict[str, Collection]) -> list[list["Delayed"]]:
    """Return the partitions of X, Y and any ids and times, such that all steps that they have in common run once.

    Dask optimises each collection by itself. Each would get a shuffle of its own, whose order is left to chance, and
    its own grouping of files. So they are optimised as one collection and, if even that parts them, not at all.
    """
    parts = _optimised_together(list(given.values()))
    if any(part.npartitions != parts[0].npartitions or shuffles_in(part) != shuffles_in(parts[0]) for part in parts):
        parts = list(given.values())
    for name, part in zip(given, parts, strict=True):
        if shuffles_in(part) != shuffles_in(parts[0]):
            cause = f"X and {name} come from separate shuffles, so their rows are not in the same order"
            raise ValueError(f"{cause}: take both from one dataframe, and persist that rather than X or {name}")
        if part.npartitions != parts[0].npartitions:
            cause = f"X has {parts[0].npartitions} partitions, but {name} has {part.npartitions}"
            raise ValueError(f"{cause}: they must hold the same rows")
    return list(map(_partitions, parts))


def _optimised_together(given: list[Collection]) -> list[Collection]:
    """An array that was made of a dataframe has been optimised already, so a dataframe beside it is too."""
    if any(hasattr(part, "chunks") for part in given):
        return [part if hasattr(part, "chunks") else part.optimize() for part in given]
    X = given[0]
    tasks = X.__dask_graph__().keys()
    if any(part.npartitions != X.npartitions or tasks.isdisjoint(part.__dask_graph__()) for part in given):
        return given
    import dask.dataframe as dd

    whole = dd.map_partitions(_never_run, *given, meta=X._meta, align_dataframes=False, enforce_metadata=False)
    parts = whole.optimize(fuse=False).expr.dependencies()
    return [type(old)(new) for old, new in zip(given, parts, strict=True)] if len(parts) == len(given) else given


def _never_run(*parts: object) -> None:
    """Stands in a graph, so that the optimiser sees all collections as the inputs of one step."""


def _partitions(collection: Collection) -> list["Delayed"]:
    parts = collection.to_delayed(optimize_graph=False)
    return parts if isinstance(parts, list) else parts.ravel().tolist()


def _refuse_other_rows(X: Any, Y: Any, name: str) -> None:
    """Rows are paired by position. Indexes that differ show that to be wrong, unless one only counts the rows."""
    if not (hasattr(X, "iloc") and hasattr(Y, "iloc")) or len(X) != len(Y) or X.index.equals(Y.index):
        return
    only_counts = any(part.index.dtype.kind == "i" and (np.diff(part.index) == 1).all() for part in (X, Y))
    if not only_counts or X.index.isin(Y.index).all():
        row = int(np.argmax(X.index.to_numpy() != Y.index.to_numpy()))
        cause = f"its index is {Y.index[row]}, and that of X {X.index[row]}"
        raise RowError(name, row, f"{cause}: take both from one dataframe or, to pair them by position, reset_index")


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise RowError(f"{error.argument}, partition {number}", error.row, error.cause) from None


def _count(blank: Model, number: int, X: Any, Y: Any, **keys: Any) -> Model:
    with _in_partition(number):
        for name, part in {"Y": Y, **keys}.items():
            _refuse_other_rows(X, part, name)
        if blank.__sklearn_tags__().classifier_tags.multi_label and blank._learner().target_type != "single":
            Y = _with_lists_restored(Y)
        return clone(blank).partial_fit(_with_vectors_restored(X), Y, **keys)


def _with_vectors_restored(X: Any) -> Any:
    """Dask turns a column of vectors into their texts. A fitted model reads those by itself."""
    import pandas as pd
    import pyarrow as pa

    for name in getattr(X, "columns", ()):
        if X[name].dtype == "string" and X[name].dropna()[:1].str.match(SPELLED_VECTOR).any():
            vectors = as_vectors(pa.table({"cells": X[name]})["cells"].combine_chunks(), name)
            X = X.assign(**{name: pd.Series(pd.arrays.ArrowExtensionArray(vectors), X.index)})
    return X


def _with_lists_restored(Y: Any) -> Any:
    """Dask turns a column of lists into their texts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    column = Y.iloc[:, 0] if hasattr(Y, "iloc") and Y.shape[1:] == (1,) else Y
    if getattr(column, "dtype", None) != "string":
        return Y
    texts = numbers = pa.table({"tags": column})["tags"].combine_chunks()
    for spelling, plain in _SPELLINGS_OF_NUMBERS.items():
        numbers = pc.replace_substring_regex(numbers, spelling, plain)
    for cells, pattern, kind in (numbers, _OF_NUMBERS, pa.int64()), (texts, PLAINLY_A_LIST, pa.large_string()):
        if pc.all(pc.match_substring_regex(cells, f"^(?:{pattern})$"), min_count=0).as_py():
            return parsed_lists(cells).cast(pa.large_list(kind))
    return Y


def _merge(models: list[Model]) -> Model:
    if not any(model.__sklearn_is_fitted__() for model in models):
        return models[0]
    model = merge(models)
    model.state_.summary()  # added up here, rather than all in the end
    return model


def _unpacked(packed: bytes) -> Model:
    return pickle.loads(zlib.decompress(packed))


def _frame_of(
    X: Any,
    model: Model,
    k: int | None,
    at_least: int,
    at_most: int | None,
    partition_info: dict[str, int] | None = None,
) -> "pd.DataFrame":
    assert partition_info is not None  # Dask passes it
    with _in_partition(partition_info["number"]):
        return _as_frame(model.select(X, k, at_least=at_least, at_most=at_most), model, X.index)


def _as_frame(predictions: Predictions, model: Model, index: "pd.Index") -> "pd.DataFrame":
    import pandas as pd

    columns = predictions.as_lists(as_arrow(model.outcomes_))
    return pd.DataFrame({name: pd.arrays.ArrowExtensionArray(lists) for name, lists in columns.items()}, index)


def _called(
    X: Any, model: Model, method: Callable[..., object], *arguments: object, block_id: tuple[int, ...] = ()
) -> object:
    with _in_partition(block_id[0]):
        return method(model, X, *arguments)


def _bounded(model: Model, X: Any, at_least: int, at_most: int | None) -> Matrix:
    found = model.select(X, at_least=at_least, at_most=at_most)
    return to_scipy(found.as_rows(model.state_.target.n_labels), hand_over=True)


def _by_blocks(
    X: "da.Array", shared: "Delayed", call: tuple[object, ...], meta: Matrix, widths: tuple[int, ...]
) -> "da.Array":
    """Call a method on each block; it gives an array like `meta`, with rows of these `widths`."""
    axes = {"drop_axis": [1] * (X.ndim > len(widths) + 1), "new_axis": [1] * (X.ndim < len(widths) + 1) or None}
    return X.map_blocks(
        _called, shared, *call, chunks=(X.chunks[0], *((width,) for width in widths)), meta=meta, **axes
    )


def _predicted_array(model: Model, shared: "Delayed", X: "da.Array") -> "da.Array":
    nothing = model.predict(np.empty((0, *X.shape[1:]), X.dtype))
    return _by_blocks(X, shared, (type(model).predict,), nothing, nothing.shape[1:])


def _top_k_arrays(model: Model, shared: "Delayed", X: "da.Array", k: int) -> tuple["da.Array", "da.Array"]:
    width = min(k, model.state_.target.n_labels)
    pairs = _by_blocks(X, shared, (type(model).predict_top_k, k), np.empty((0, 0)), (width,))
    positions, probabilities = (
        pairs.map_blocks(getitem, i, meta=np.empty((0, 0), kind)) for i, kind in enumerate((np.int64, np.float64))
    )
    return positions, probabilities
