"""A few rows that a model takes, in each form that gives the kernels other types."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from fastbayes._base.model import Model
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.fields import Roles, embedding_widths, fields_beside_texts
from fastbayes._support.types import FeatureTable, Matrix, SparseMatrix
from fastbayes.text.classifier import TextClassifier

_VALUE_TYPES = np.float32, np.float64, np.int64, np.int32, np.uint8, bool
_MOST_DENSE_COLUMNS = 2**22


def queries_for(model: Model) -> Iterator[FeatureTable | list[str]]:
    if isinstance(model, TextClassifier):
        if not fields_beside_texts(roles := model.state_.roles):
            yield from (["two words"], ["two words", ""])
        if roles:
            yield _records_of(roles)
        return
    columns = model.state_.columns
    inner = _first_clone(model)
    if inner is not None:  # it read the rows, and so it knows their columns
        yield from queries_for(inner)
        return
    takes_nan = model.__sklearn_tags__().input_tags.allow_nan
    if columns.categories:
        yield _table_of(columns)
    if not columns.with_texts():
        ones = sp.eye_array(2, columns.n_features, format="csr")
        yield from matrices_like(ones)
        if takes_nan:
            yield from (X for X in matrices_like(ones * np.nan) if X.dtype.kind == "f")


def _records_of(roles: Roles) -> FeatureTable:
    import pandas as pd

    cells = {name: {"date": "2030-01-01", "tokens": ["a"]}.get(role, "1") for name, role in roles.items()}
    return pd.DataFrame([cells | {name: [1.0] * width for name, width in embedding_widths(roles).items()}] * 2)


def matrices_like(X: SparseMatrix) -> Iterator[Matrix]:
    """Yield a matrix with each type of values: sparse with both types of indices, and dense in both orders."""
    for dtype in _VALUE_TYPES:
        for index_type in np.int32, np.int64:
            typed = sp.csr_array(X.astype(dtype))
            typed.indices = typed.indices.astype(index_type)
            typed.indptr = typed.indptr.astype(index_type)
            yield typed
        if X.shape[1] <= _MOST_DENSE_COLUMNS:
            yield from (typed.toarray(order) for order in "CF")


def _first_clone(model: Model) -> Model | None:
    """Return a fitted model of this package that gets the rows from this one as they are, if there is one."""
    scorer = model.state_.get_parameters(model._workers()).scorer
    scorer = getattr(scorer, "evidence", getattr(scorer, "of_sets", scorer))  # under a calibrator, or a powerset
    scorer = getattr(scorer, "first", scorer)  # a chain's, of which the first sees no labels
    clones = [clone for clone in getattr(scorer, "models", ()) if isinstance(clone, Model)]
    width = scorer.shape[1]
    return next((clone for clone in clones if getattr(clone, "n_features_in_", width) == width), None)


def _table_of(columns: Columns) -> FeatureTable:
    """Return a row of known values, and a row whose nominal ones are missing."""
    import pandas as pd

    nominal = {position: [*values[:1].tolist(), None, None][:2] for position, values in columns.categories.items()}
    return pd.DataFrame({key: nominal.get(position, [1.0, 0.0]) for position, key in enumerate(columns.keys())})
