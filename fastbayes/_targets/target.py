"""What a model predicts: the kind of target, and the class or label behind each column of its scores."""

from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from operator import is_
from typing import Any, Self

import numpy as np

from fastbayes._kernels.support.types import CSR, Array
from fastbayes._support.csr import offsets_of, to_scipy
from fastbayes._support.errors import list_first
from fastbayes._support.limits import MAX_LABELS, check_size
from fastbayes._support.lookup import all_composed, composed, decomposed_among, find_in_sorted, find_named
from fastbayes._support.records import Record, record, require
from fastbayes._support.types import Label, Matrix

KINDS = ("tags", "single", "indicator", "multidimensional")


@record("Target")
class Target(Record):
    """The columns of the scores. A multi-dimensional target has a run of them for each of its dimensions."""

    kind: str
    classes: tuple[Array, ...]  # one array a dimension; sorted, but for an indicator's column names
    names: Array | None = None  # of a multi-dimensional target's columns
    dtype: str = "int64"  # of 0/1 predictions
    sparse: bool = True  # whether 0/1 predictions are

    @property
    def is_exclusive(self) -> bool:
        """Whether a row has one class in each dimension, rather than any number of labels."""
        return self.kind in ("single", "multidimensional")

    @property
    def n_labels(self) -> int:
        return sum(map(len, self.classes))

    @property
    def class_offsets(self) -> Array:
        return offsets_of(np.array([len(classes) for classes in self.classes]))

    @property
    def is_named(self) -> bool:
        """Whether an indicator's columns have names of their own."""
        return self.classes[0].dtype.kind != "i" or not np.array_equal(self.classes[0], np.arange(self.n_labels))

    @property
    def column_names(self) -> Array | None:
        """The names of the columns of Y, if it was a table with such."""
        return self.classes[0] if self.kind == "indicator" else self.names

    @cached_property
    def decomposed(self) -> tuple[list[str], ...]:
        """The labels of each dimension that are not in Unicode's form NFC."""
        return tuple(map(decomposed_among, self.classes))

    def is_matched_by_name(self, known: Self) -> bool:
        """Whether this indicator's columns are found among the known ones by name, rather than by position."""
        return self.is_named and (known.is_named or self.classes[0].dtype.kind == "i")

    def merged(self, other: Self) -> Self:
        """Return the target that holds the classes of both."""
        if other.kind != self.kind:
            raise ValueError(f"target_type is {self.kind!r} in one part of the data and {other.kind!r} in another")
        if self.kind == "indicator":
            self._check_same_columns(
                other.n_labels,
                self.n_labels,
                other.classes[0] if other.is_matched_by_name(self) else None,
                self.classes[0],
            )
            return replace(self, classes=other.classes) if other.is_named else self
        self._check_same_columns(len(other.classes), len(self.classes), other.names, self.names)
        classes = tuple(map(_union, self.classes, other.classes))
        if all(map(is_, classes, self.classes)):
            return self  # with what it has cached
        merged = replace(self, classes=classes)
        check_size(merged.n_labels, MAX_LABELS, "labels")
        return merged

    def positions_in(self, wider: Self) -> Array:
        """Return where each column lies in a target that this one was merged into."""
        if self.n_labels == wider.n_labels:
            return np.arange(self.n_labels)
        runs = zip(wider.class_offsets, wider.classes, self.classes, strict=False)
        return np.concatenate([start + find_in_sorted(some, among) for start, among, some in runs])

    def decoded(self, decided: CSR) -> Matrix:
        """Return predicted columns in the form that Y had: a 0/1 matrix, or classes."""
        if not self.is_exclusive:
            matrix = to_scipy(decided._replace(values=decided.values.astype(self.dtype)), hand_over=True)
            return matrix if self.sparse else matrix.toarray()
        positions = decided.indices.reshape(-1, len(self.classes)) - self.class_offsets[:-1]
        columns = [classes[chosen] for classes, chosen in zip(self.classes, positions.T, strict=True)]
        return columns[0] if self.kind == "single" else np.column_stack(columns)

    def column_of(self, label: Label) -> int:
        """Return the column of a label or class; for a multi-dimensional target, of (column name or number, class)."""
        dimension = 0
        value = label
        if self.kind == "multidimensional":
            names = [] if self.names is None else self.names.tolist()
            if not (isinstance(label, tuple) and len(label) == 2 and label[0] in [*names, *range(len(self.classes))]):
                raise ValueError(f"label must be (column of Y, class) for a multi-dimensional target, not {label!r}")
            dimension = names.index(label[0]) if label[0] in names else label[0]
            value = label[1]
        position = position_among(value, self.classes[dimension])
        if position < 0:
            raise ValueError(f"label {label!r} is not among {list_first(self.classes[dimension])}")
        return int(self.class_offsets[dimension]) + position

    def labels(self) -> list[Label]:
        """Return the class or label of each column."""
        return list(chain.from_iterable(classes.tolist() for classes in self.classes))

    def labels_in(self, rows: CSR) -> list[list[Label]]:
        """Return a list of classes or labels for each row of columns."""
        every = self.classes[0] if len(self.classes) == 1 else np.fromiter(self.labels(), object)
        labels = every[rows.indices].tolist()
        return [labels[start:stop] for start, stop in pairwise(rows.indptr.tolist())]

    def nodes(self) -> list[Label]:
        """Return what a chain links: the labels, or the names or numbers of a target's dimensions."""
        if not self.is_exclusive:
            return self.classes[0].tolist()
        return list(range(len(self.classes))) if self.names is None else self.names.tolist()

    def check(self) -> None:
        require(self.kind in KINDS and isinstance(self.classes, tuple), "kind of target")
        require(len(self.classes) == 1 or self.kind == "multidimensional", "number of targets")
        require(all(classes.ndim == 1 for classes in self.classes), "shape of classes")
        require(np.dtype(self.dtype).kind in "biuf", "type of predictions")
        require(self.names is None or self.names.shape == (len(self.classes),), "number of target names")
        if self.kind != "indicator":
            require(all((classes[:-1] < classes[1:]).all() for classes in self.classes), "order of classes")

    def _check_same_columns(self, width: int, known_width: int, names: Array | None, known: Array | None) -> None:
        if width != known_width:
            raise ValueError(f"Y has {width} columns, but had {known_width} before (target_type is {self.kind!r})")
        if names is not None and known is not None and not np.array_equal(names, known):
            differs = names.astype(object) != known.astype(object)
            raise ValueError(
                f"Y has the columns {list_first(names[differs])} where it had {list_first(known[differs])}"
            )


def position_among(label: Any, classes: Array) -> int:
    """Return the position of one label, or -1."""
    return int(find_named(np.array([label], object), classes)[0]) if np.isscalar(label) else -1


def sorted_like(names: Array, classes: Array) -> tuple[Array, Array]:
    """Return the distinct new names of some classes, in order and of their kind of type, and each class's position."""
    distinct, positions = np.unique(names, return_inverse=True)
    return distinct if classes.dtype == object else np.array(distinct.tolist()), positions


def refuse_other_order(name: str, values: Any, classes: Array) -> None:
    """Refuse a pandas index that has the classes in another order, because the values are taken by position."""
    for axis in getattr(values, "axes", ()):
        given, wanted = list(map(composed, axis)), all_composed(classes).tolist()
        if set(given) == set(wanted) and given != wanted:
            raise ValueError(f"{name} must list the classes in the order {list_first(classes)}, not {list_first(axis)}")


def _union(known: Array, new: Array) -> Array:
    if not len(known) or not len(new) or np.array_equal(known, new):
        return known if len(known) else new
    if isinstance(known[0], str) != isinstance(new[0], str):
        raise ValueError(f"the labels mix text and numbers: {list_first(known, 2)} and {list_first(new, 2)}")
    unseen = new[find_in_sorted(new, known) < 0]
    if not len(unseen):
        return known
    return np.insert(known.astype(np.result_type(known, unseen)), np.searchsorted(known, unseen), unseen)
